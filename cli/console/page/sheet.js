// Rows as a table, a page at a time.
/** @import { Column, Content, Row, Value } from "./types" */
import { html, show } from "./dom.js";
import { count } from "./format.js";
import { isNumber, label } from "./values.js";
import { table } from "./widgets.js";

const MOST_ROWS = 100;
const MOST_CELLS = 10000;

/**
 * @param {Value} value
 * @param {Column} column
 */
function cell(value, { name, type }) {
  if (value === null || value === "") return html("i", "muted", label(value));
  if (name === "_op") return html("span", value === "delete" ? "bad" : "good", String(value));
  return type === "TIMESTAMP" ? String(value).replace("T", " ").replace("Z", "") : String(value);
}

export class Sheet {
  #page = 0;
  #again = () => {};
  element = html("div", "sheet");

  constructor() {
    this.element.addEventListener("click", ({ target }) => {
      if (!(target instanceof HTMLButtonElement)) return;
      this.#page += Number(target.value);
      this.#again();
    });
  }

  /**
   * @param {Column[]} columns
   * @param {Row[]} rows in the order to show them
   * @param {string[]} omitted the names of columns
   */
  draw(columns, rows, omitted) {
    this.#again = () => this.draw(columns, rows, omitted);
    const length = Math.min(MOST_ROWS, Math.ceil(MOST_CELLS / columns.length));
    const last = Math.ceil(rows.length / length) - 1;
    this.#page = Math.max(0, Math.min(this.#page, last));
    const first = this.#page * length, page = rows.slice(first, first + length);
    /** @type {[string, (row: Row) => Content, string][]} */
    const cells = columns.map((column, i) =>
      [column.name, (row) => cell(row[i], column), isNumber(column) ? "number" : "value"]);
    show(this.element,
      table("Rows", page, cells.filter(([name]) => !omitted.includes(name))),
      last > 0 && html("div", "row pager",
        html("span", "muted", `${count(first + 1)}–${count(first + page.length)}`,
          ` of ${count(rows.length)}`),
        html("button", { value: -1, disabled: this.#page === 0 }, "Previous"),
        html("button", { value: 1, disabled: this.#page === last }, "Next")));
  }
}
