// The rows that a relation holds now, worked out from its changes.
/** @import { Row } from "./types" */

export class Relation {
  /** @type {Map<string, Row[]>} each row's copies, as they were inserted */
  #rows = new Map();
  #size = 0;
  #op;
  #limit;
  /** Whether rows are known to be missing. */
  partial = false;

  /**
   * @param {number} op the column that says "insert" or "delete"; the row's own come after it
   * @param {number} limit the most rows to keep
   */
  constructor(op, limit) {
    this.#op = op;
    this.#limit = limit;
  }

  /** Changes were missed, so any row may have been deleted. Better too few than a false one. */
  forget() {
    this.#rows.clear();
    this.#size = 0;
    this.partial = true;
  }

  /** @param {Row} change */
  apply(change) {
    const id = JSON.stringify(change.slice(this.#op + 1));
    if (change[this.#op] === "delete") {
      this.#remove(id);
      return;
    }
    const copies = this.#rows.get(id);
    if (copies) copies.push(change);
    else this.#rows.set(id, [change]);
    if (++this.#size > this.#limit) {
      const [oldest] = this.#rows.keys();
      this.#remove(oldest);
      this.partial = true;
    }
  }

  contents() {
    return [...this.#rows.values()].flat();
  }

  /** @param {string} id */
  #remove(id) {
    const copies = this.#rows.get(id);
    if (copies?.pop()) this.#size--;
    else this.partial = true; // It was inserted before the first change that came.
    if (!copies?.length) this.#rows.delete(id);
  }
}
