// One stream, live, as a table or a chart, with a line under it that says what is left out.
/** @import { Choice, Content, Overview, Row, Sample, Stream, Wish } from "./types" */
import { bars } from "./bars.js";
import { choose } from "./choice.js";
import { html, show } from "./dom.js";
import { Feed, MOST_ROWS } from "./feed.js";
import { count, plural } from "./format.js";
import { isStepped, lines } from "./lines.js";
import { Plot } from "./plot.js";
import { Sheet } from "./sheet.js";
import { inOrder, isBuiltIn, label } from "./values.js";
import { badge, code, empty } from "./widgets.js";

/** Once it has seen this many rows, the page keeps to the chart that it chose. */
const SETTLED_ROWS = 200;

/**
 * @param {Sample} sample
 * @param {string} find
 * @returns {Sample} with the rows that have that text in one of the query's columns
 */
function narrow(sample, find) {
  if (!find) return sample;
  const wanted = find.toLowerCase(), { columns, rows, contents } = sample;
  const has = (/** @type {Row} */ row) => row.some((value, i) =>
    !isBuiltIn(columns[i]) && label(value).toLowerCase().includes(wanted));
  return { ...sample, rows: rows.filter(has), contents: contents?.filter(has) ?? null };
}

/**
 * A relation's rows by their key, so that they stay in place as they change.
 * @param {Row[]} contents
 * @param {number[]} key
 */
function byKey(contents, key) {
  return contents.map((row) => ({ row, name: key.map((i) => label(row[i])).join(" ") }))
    .sort((a, b) => inOrder(a.name, b.name)).map(({ row }) => row);
}

export class Panel {
  #plot = new Plot();
  #sheet = new Sheet();
  #instead = html("div", "instead");
  #body = html("div", "body");
  #caption = html("div", "caption");
  /** @type {{feed: Feed, wish: Wish, overview: Overview} | null} */
  #task = null;
  #drawn = "";
  #chosenFor = "";
  /** @type {string[]} */
  #notes = [];
  #paused = false;
  #drew;

  /** @type {Sample | null} what is shown, before `find` */
  sample = null;
  /** @type {Choice | null} */
  choice = null;
  element = html("div", "panel", this.#body, this.#caption);

  /** @param {() => void} drew is called when `sample` or `choice` may have changed */
  constructor(drew = () => {}) {
    this.#drew = drew;
  }

  destroy() {
    this.#task?.feed.stop();
    this.#plot.destroy();
  }

  get paused() {
    return this.#paused;
  }

  /** Rows are still taken while it is paused, and shown afterwards. */
  set paused(paused) {
    this.#paused = paused;
    this.#render();
  }

  /**
   * @param {Overview} overview
   * @param {Stream} stream
   * @param {Wish} wish
   */
  update(overview, stream, wish) {
    const limit = Math.min(Math.max(Math.floor(wish.rows || MOST_ROWS), 1), MOST_ROWS);
    let feed = this.#task?.feed;
    if (feed?.limit !== limit || JSON.stringify(feed.stream) !== JSON.stringify(stream)) {
      feed?.stop();
      feed = new Feed(stream, limit, () => this.#render());
      [this.#paused, this.#drawn, this.#chosenFor] = [false, "", ""];
    }
    this.#task = { feed, wish, overview };
    this.#render();
  }

  #render() {
    if (!this.#task) return;
    const { feed, wish, overview } = this.#task;
    const news = this.#paused ? "paused" : [feed.version, feed.ended];
    const state = JSON.stringify([news, wish]);
    if (state !== this.#drawn) {
      this.#drawn = state;
      if (!this.#paused) this.sample = feed.sample();
      this.#choose(feed, wish);
      this.#notes = this.#draw(feed, wish, overview);
    }
    const mood = feed.error ? "stale" : this.#paused ? "paused" : feed.ended ? "ended" : "live";
    const group = overview.groups.find(({ name }) => name === feed.stream.group);
    const halted = mood === "live" && group && group.state !== "running";
    show(this.#caption, halted ? badge(group.state) : badge(mood),
      feed.error && html("span", "warn", feed.error),
      this.#notes.map((note) => html("span", {}, note)));
    this.#drew();
  }

  /**
   * @param {Feed} feed
   * @param {Wish} wish
   */
  #choose(feed, wish) {
    const { sample } = this;
    const grounds = JSON.stringify(
      [wish, sample?.columns, feed.ended, Math.min(feed.seen, SETTLED_ROWS)]);
    if (grounds !== this.#chosenFor) this.choice = sample && choose(sample, wish, feed.ended);
    this.#chosenFor = grounds;
  }

  /**
   * @param {Feed} feed
   * @param {Wish} wish
   * @param {Overview} overview
   * @returns {string[]} what a reader should know of it
   */
  #draw(feed, wish, overview) {
    const { choice } = this, cluster = overview.mode === "cluster";
    if (!this.sample?.rows.length || !choice) {
      return this.#explain(feed.ended ? empty("It has ended, with no rows to show")
        : empty("No rows yet", feed.stream.kind === "periodic"
          ? "They come as each period closes. " : "They appear as the query gives them. ",
        cluster && ["Earlier ones are kept only for an output with ", code("retain"), "."]));
    }
    const sample = narrow(this.sample, wish.find), { columns, rows, contents, key } = sample;
    const kept = this.sample.rows.length, noun = contents ? "change" : "row";
    const stepped = choice.type === "line" && isStepped(sample, choice);
    const present = contents && choice.type !== "changes" && !stepped;
    const notes = [
      present ? `${plural(contents.length, "row")} now`
        : kept < feed.seen ? `The last ${count(kept)} of ${plural(feed.seen, noun)}`
          : plural(kept, noun),
      !present && wish.find && `${count(rows.length)} found`,
      !present && feed.sampled && "Too fast to follow: some between them are missing",
      present && (feed.partial || cluster) && "Rows that have not changed lately may be missing",
    ].filter((note) => typeof note === "string" && note !== "").map(String);

    if (!(present ? contents : rows).length) {
      this.#explain(empty(wish.find ? "No row has that text" : "The relation is empty now"));
    } else if (choice.type === "table" || choice.type === "changes") {
      this.#present(this.#sheet.element);
      if (present) this.#sheet.draw(columns, byKey(contents, key), ["_op"]);
      else this.#sheet.draw(columns, [...rows].reverse(), []);
    } else if (!choice.y.length) {
      this.#explain(empty("There is no number to draw", "A query such as ",
        code("SELECT COUNT(*) FROM … [RANGE 1 MINUTE SLIDE 1 MINUTE]"), " gives one."));
    } else {
      const drawing = choice.type === "line" ? lines(sample, choice) : bars(sample, choice);
      this.#present(this.#plot.element);
      this.#plot.draw(drawing, columns, choice, stepped);
      notes.push(...drawing.notes);
    }
    return notes;
  }

  /** @param {Content} content */
  #explain(content) {
    this.#present(this.#instead);
    show(this.#instead, content);
    return [];
  }

  /** @param {HTMLElement} element */
  #present(element) {
    if (this.#body.firstChild !== element) this.#body.replaceChildren(element);
  }
}
