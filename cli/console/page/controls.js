// The settings of a stream's chart, between the URL and the controls that change it.
/** @import { Choice, Column, Sample, Wish } from "./types" */
import { html } from "./dom.js";
import { MOST_ROWS } from "./feed.js";
import { count } from "./format.js";
import { adjust, href } from "./place.js";
import { isBuiltIn, isMeasure, isNumber, isTime } from "./values.js";
import { findBox, tab, watchFindBox } from "./widgets.js";

/**
 * @param {URLSearchParams} place
 * @returns {Wish}
 */
export function wishAt(place) {
  const list = (/** @type {string} */ name) => (place.has(name) ? place.getAll(name) : null);
  return {
    type: place.get("type"), x: place.get("x"), y: list("y"), by: list("by"),
    rows: Number(place.get("rows")) || null, find: place.get("find") ?? "",
  };
}

/**
 * @param {string} title
 * @param {string} name
 * @param {[string, string, boolean][]} options each a value, its text, and whether it is chosen
 */
function menu(title, name, options) {
  return html("label", {}, html("span", "muted", title), html("select", { name },
    options.map(([value, text, selected]) => html("option", { value, selected }, text))));
}

/**
 * @param {string} title
 * @param {string} name
 * @param {Column[]} offered
 * @param {Column[]} chosen
 */
function ticks(title, name, offered, chosen) {
  return offered.length > 0 && html("div", { class: "ticks", role: "group", "aria-label": title },
    html("span", "muted", title), offered.map((column) => html("label", {},
      html("input",
        { type: "checkbox", name, value: column.name, checked: chosen.includes(column) }),
      html("span", "clip", column.name))));
}

/**
 * @param {Column[]} columns
 * @param {Choice} choice
 */
function axisControls(columns, { type, x, y, by }) {
  const along = columns.filter((column) =>
    column.name !== "_op" && (type === "bar" || isTime(column) || isNumber(column)));
  const others = columns.filter((column, i) => i !== x && !isBuiltIn(column));
  const [drawn, dividing] = [y, by].map((numbers) => numbers.map((i) => columns[i]));
  const sorts = others.filter((column) => dividing.includes(column) ||
    !(drawn.includes(column) || /^(DOUBLE|DECIMAL|INTERVAL|TIMESTAMP)/.test(column.type)));
  return [
    menu(type === "bar" ? "A bar for each" : "Along", "x",
      along.map((column) => [column.name, column.name, column === columns[x]])),
    ticks("Values", "y", others.filter(isMeasure), drawn),
    ticks("Split by", "by", sorts, dividing),
  ];
}

/**
 * @param {Sample} sample
 * @param {Choice} choice
 * @param {URLSearchParams} place
 * @param {boolean} paused
 */
export function controls({ columns, contents }, choice, place, paused) {
  const types = ["Line", "Bar", "Table", ...contents ? ["Changes"] : []];
  const rows = wishAt(place).rows ?? MOST_ROWS;
  const amounts = [...new Set([100, 1000, MOST_ROWS, rows])].sort((a, b) => a - b);
  return [
    html("div", "row wrap",
      html("nav", { class: "switch", "aria-label": "Show as" }, types.map((title) => {
        const type = title.toLowerCase();
        return tab(href({ type, x: null, by: null }, place), type === choice.type, title);
      })),
      html("span", "grow"), findBox("Find rows", place),
      menu("Keep", "rows", amounts.map((n) => [String(n), `${count(n)} rows`, n === rows])),
      html("button", { name: "pause" }, paused ? "Resume" : "Pause")),
    (choice.type === "line" || choice.type === "bar") &&
      html("div", "row wrap axes", axisControls(columns, choice)),
  ];
}

/**
 * @param {HTMLElement} element holds the controls
 * @param {() => void} pause
 */
export function watchControls(element, pause) {
  watchFindBox(element);
  element.addEventListener("click", ({ target }) => {
    if (target instanceof HTMLButtonElement && target.name === "pause") pause();
  });
  element.addEventListener("change", ({ target }) => {
    if (target instanceof HTMLSelectElement) adjust({ [target.name]: target.value });
    if (!(target instanceof HTMLInputElement) || target.type !== "checkbox") return;
    const values = [...element.querySelectorAll("input")]
      .filter((box) => box.name === target.name && box.checked).map((box) => box.value);
    // A chart needs a value. An empty `by` stays in the URL, to say "none" and not "any".
    if (!values.length && target.name === "y") target.checked = true;
    else adjust({ [target.name]: values.length ? values : "" });
  });
}
