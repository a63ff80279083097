// The small parts that every view is made of.
/** @import { Content, Tone, View, World } from "./types" */
import { html, show, svg } from "./dom.js";
import { PRESSED } from "./figures.js";
import { UNKNOWN } from "./format.js";
import { adjust } from "./place.js";

/** @type {Record<string, Tone>} */
const TONES = {
  up: "good", running: "good", live: "good",
  starting: "warn", waiting: "warn", unknown: "warn", stale: "warn",
  down: "bad", failed: "bad", offline: "bad",
};

/** @param {string} state */
export const toneOf = (state) => TONES[state] ?? "idle";

/**
 * @param {string} state
 * @param {Tone} tone
 */
export function badge(state, tone = toneOf(state)) {
  return html("span", `badge ${tone}`, state);
}

/**
 * @param {string} href
 * @param {Content[]} content
 */
export function link(href, ...content) {
  return html("a", { href }, content);
}

/**
 * One of a set of links, of which one leads here.
 * @param {string} href
 * @param {boolean} current
 * @param {Content[]} content
 */
export function tab(href, current, ...content) {
  return html("a", { href, "aria-current": current && "page" }, content);
}

/** @param {string} text */
export const code = (text) => html("code", {}, text);

/**
 * @param {string} title
 * @param {Content[]} content
 */
export function section(title, ...content) {
  return html("section", {}, html("h2", {}, title), content);
}

/**
 * Says why there is nothing to see, and how to get something.
 * @param {string} title
 * @param {Content[]} help
 */
export function empty(title, ...help) {
  return html("div", "empty", html("strong", {}, title), html("div", {}, help));
}

/**
 * @param {Tone} tone
 * @param {Content[]} content
 */
export function notice(tone, ...content) {
  return html("p", `notice ${tone}`, content);
}

/**
 * @template Item
 * @param {string} label
 * @param {Item[]} items
 * @param {[string, (item: Item) => Content, string?][]} columns each a heading, a cell and a class
 * @param {boolean} journal whether a row makes sense without the headings
 */
export function table(label, items, columns, journal = false) {
  const headings = columns.map(([heading, , kind]) => html("th", { class: kind }, heading));
  const rows = items.map((item) =>
    html("tr", {}, columns.map(([, cell, kind]) => html("td", { class: kind }, cell(item)))));
  return html("div", { class: "table", tabindex: 0, role: "region", "aria-label": label },
    html("table", { class: journal ? "journal" : undefined },
      html("thead", {}, html("tr", {}, headings)), html("tbody", {}, rows)));
}

/** @param {number | null} share of the time in which a sender had no room */
export function pressureGauge(share) {
  if (share === null) return UNKNOWN;
  const percent = Math.round(share * 100);
  const title = `Back-pressure: no room to send for ${percent}% of the time`;
  return html("span", { class: share >= PRESSED ? "gauge warn" : "gauge", title },
    svg("svg", { viewBox: "0 0 100 10", preserveAspectRatio: "none", "aria-hidden": "true" },
      svg("rect", { width: percent, height: 10 })),
    `${percent}%`);
}

/**
 * @param {string} label
 * @param {Content} value
 * @param {{href?: string, tone?: Tone | false, beside?: Content}} more
 */
export function tile(label, value, { href, tone, beside } = {}) {
  return html(href ? "a" : "div", { class: `tile ${tone || ""}`, href },
    html("span", "muted", label), html("div", {}, html("strong", {}, value), beside));
}

/**
 * A box for the URL's `find`. It needs `watchFindBox` on an element around it.
 * @param {string} label
 * @param {URLSearchParams} place
 */
export function findBox(label, place) {
  const value = place.get("find") ?? "";
  return html("input",
    { type: "search", name: "find", value, placeholder: label, "aria-label": label });
}

/** @param {HTMLElement} element */
export function watchFindBox(element) {
  element.addEventListener("input", ({ target }) => {
    if (target instanceof HTMLInputElement && target.name === "find") {
      adjust({ find: target.value || null });
    }
  });
}

/**
 * A view that is a function of what is known, and keeps nothing.
 * @param {(world: World, place: URLSearchParams) => Content} render
 * @returns {View}
 */
export function plainView(render) {
  const element = html("div", "stack");
  return { element, update: (world, place) => show(element, render(world, place)) };
}
