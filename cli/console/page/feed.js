// Follows one stream, and keeps its newest rows.
/** @import { Column, Row, Rows, Sample, Stream } from "./types" */
import { Poller } from "./api.js";
import { Relation } from "./relation.js";
import { END, indexOf } from "./values.js";

/** As many as the server keeps. */
export const MOST_ROWS = 10000;
/** Wide rows are fewer: this bounds the characters of those that are kept. */
const MOST_TEXT = 8 << 20;

/** @param {Row} row */
const size = (row) => row.map((value) => (typeof value === "string" ? value.length : 8))
  .reduce((a, b) => a + b, 0);

export class Feed {
  /** @type {Column[] | null} */
  #columns = null;
  /** @type {Row[]} */
  #rows = [];
  /** @type {Relation | null} */
  #relation = null;
  /** @type {string | null} */
  #cursor = null;
  #answers = 0;
  #text = 0;
  #poller;

  /** How many rows have passed, kept or not. */
  seen = 0;
  /** How many had passed when some were last missed between two that came, or else null. */
  missedAt = /** @type {number | null} */ (null);
  ended = false;
  /** @type {string | null} */
  error = null;
  /** Grows whenever the rows change. */
  version = 0;

  /**
   * @param {Stream} stream
   * @param {number} limit how many rows to keep
   * @param {() => void} changed
   */
  constructor(stream, limit, changed) {
    this.stream = stream;
    this.limit = limit;
    this.#poller = new Poller({
      route: () => this.#route(),
      answered: (answer) => {
        this.#take(answer);
        changed();
      },
      refused: (why) => {
        this.error = why.message;
        changed();
      },
      // The first question only starts the server's watch.
      pauseMs: () => (this.ended ? 5000 : this.#answers < 5 && !this.error ? 250 : 1000),
    });
  }

  stop() {
    this.#poller.stop();
  }

  /** Whether rows are missing from among those that are kept. */
  get sampled() {
    return this.missedAt !== null && this.seen - this.missedAt < this.#rows.length;
  }

  /** Whether the relation is known to have more rows than `sample` gives. */
  get partial() {
    return this.#relation?.partial ?? false;
  }

  /** @returns {Sample | null} which later rows do not change */
  sample() {
    const columns = this.#columns ?? this.stream.columns;
    if (!columns) return null;
    const key = (this.stream.key ?? []).map((name) => indexOf(columns, name)).filter((i) => i >= 0);
    const contents = this.#relation?.contents() ?? null;
    const { kind, slide = null } = this.stream;
    return { kind, slide, columns, key, rows: this.#rows, contents, cut: this.#cut };
  }

  /** Whether rows of the last period may have been passed over or let go. */
  get #cut() {
    const whole = Math.min(this.#rows.length, this.seen - (this.missedAt ?? 0));
    const end = (/** @type {number} */ back) => this.#rows.at(-back)?.[END];
    return this.stream.kind === "periodic" && whole > 0 && whole < this.seen &&
      end(whole) === end(1);
  }

  #route() {
    // A relation needs every change, however few of them are shown.
    const limit = this.stream.kind === "changes" ? MOST_ROWS : this.limit;
    const query = new URLSearchParams({ stream: this.stream.name, limit: String(limit) });
    if (this.#cursor !== null) query.set("after", this.#cursor);
    return `api/rows?${query}`;
  }

  /** @param {Column[]} columns */
  #begin(columns) {
    this.#columns = columns;
    this.#relation =
      this.stream.kind === "changes" ? new Relation(indexOf(columns, "_op"), MOST_ROWS) : null;
    this.#rows = [];
    this.#text = this.seen = 0;
    this.missedAt = null;
    this.version++;
  }

  /** @param {Rows} answer */
  #take({ columns, rows, cursor, skipped, gap, reset, ended, error }) {
    this.#answers++;
    [this.ended, this.error] = [ended, error];
    if (!columns) return;
    if (reset || !this.#columns) this.#begin(columns);
    this.#cursor = cursor;
    this.seen += skipped;
    if (skipped || gap) {
      this.#relation?.forget();
      this.missedAt = gap ? this.seen + rows.length : this.seen;
    }
    if (rows.length) this.#append(rows);
  }

  /** @param {Row[]} rows */
  #append(rows) {
    for (const row of rows) {
      this.#relation?.apply(row);
      this.#text += size(row);
    }
    const all = this.#rows.concat(rows);
    let first = 0;
    while (all.length - first > this.limit || this.#text > MOST_TEXT) {
      this.#text -= size(all[first++]);
    }
    this.#rows = all.slice(first);
    this.seen += rows.length;
    this.version++;
  }
}
