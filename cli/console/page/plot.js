// A chart and its legend. The legend is made of buttons, so that a keyboard can hide a series.
/** @import { Chart as Canvas, ChartDataset } from "chart.js" */
/** @import { Choice, Column, Drawing, Point } from "./types" */
import { chartOptions, isSideways, valueFormat } from "./axes.js";
import { html, show } from "./dom.js";
import { MOST_SERIES } from "./series.js";

/** With more points than this, only those that no line reaches are marked. */
const MOST_DOTS = 40;

const darkness = matchMedia("(prefers-color-scheme: dark)");

/**
 * @param {Point[]} points
 * @param {string} colour
 * @param {boolean} stepped
 * @returns {ChartDataset}
 */
function line(points, colour, stepped) {
  const missing = (/** @type {number} */ i) => (points[i]?.y ?? null) === null;
  const alone = points.map((_, i) => (!missing(i) && missing(i - 1) && missing(i + 1) ? 2.5 : 0));
  const dense = alone.includes(2.5) ? alone : 0;
  return {
    // Chart.js breaks a line at a null, though its types allow none.
    data: /** @type {{x: number, y: number}[]} */ (points),
    borderColor: colour, backgroundColor: colour, borderWidth: 1.5, borderJoinStyle: "round",
    pointRadius: points.length <= MOST_DOTS ? 2 : dense, stepped,
  };
}

/**
 * @param {Point[]} points
 * @param {string} colour
 * @param {string[]} labels
 * @returns {ChartDataset}
 */
function bar(points, colour, labels) {
  const data = labels.map((_, x) => points.find((point) => point.x === x)?.y ?? null);
  return { data, backgroundColor: colour, borderRadius: 2, maxBarThickness: 28 };
}

export class Plot {
  #canvas = html("canvas", { role: "img" });
  #legend = html("div", "legend");
  /** @type {Canvas | null} */
  #chart = null;
  #form = "";
  /** @type {Set<string>} */
  #hidden = new Set();
  /** @type {Map<string, number>} a series keeps its colour while it is drawn */
  #shades = new Map();
  #again = () => {};
  #redraw = () => this.#again();
  element = html("div", "plot", html("div", "canvas", this.#canvas), this.#legend);

  constructor() {
    darkness.addEventListener("change", this.#redraw);
    this.#legend.addEventListener("click", ({ target }) => {
      const button = target instanceof Element && target.closest("button");
      if (!button) return;
      if (!this.#hidden.delete(button.value)) this.#hidden.add(button.value);
      this.#redraw();
    });
  }

  destroy() {
    darkness.removeEventListener("change", this.#redraw);
    this.#chart?.destroy();
  }

  /**
   * @param {Drawing} drawing
   * @param {Column[]} columns
   * @param {Choice} choice
   * @param {boolean} stepped
   */
  draw(drawing, columns, choice, stepped) {
    this.#again = () => this.draw(drawing, columns, choice, stepped);
    const { series, labels } = drawing, style = getComputedStyle(document.body);
    const colour = (/** @type {string} */ name) => style.getPropertyValue(`--${name}`);
    const shape = { x: columns[choice.x], y: choice.y.map((i) => columns[i]), labels, colour };
    this.#assignShades(series.map(({ name }) => name));
    const datasets = series.map(({ name, points }) => {
      const shade = colour(`series-${this.#shades.get(name)}`);
      const drawn = labels ? bar(points, shade, labels) : line(points, shade, stepped);
      return { ...drawn, label: name, hidden: series.length > 1 && this.#hidden.has(name) };
    });
    this.#showLegend(drawing, valueFormat(shape.y));
    this.#canvas.setAttribute("aria-label",
      `A ${choice.type} chart of ${shape.y.map(({ name }) => name).join(", ")} by ${shape.x.name}`);

    const form = `${choice.type} ${isSideways(shape)}`, options = chartOptions(shape);
    const data = { labels: labels ?? [], datasets };
    if (this.#chart && form === this.#form) {
      Object.assign(this.#chart, { data, options }).update();
      return;
    }
    this.#chart?.destroy();
    this.#form = form;
    Chart.defaults.font = { ...Chart.defaults.font, family: style.fontFamily, size: 11 };
    this.#chart = new Chart(this.#canvas, { type: labels ? "bar" : "line", data, options });
  }

  /** @param {string[]} names */
  #assignShades(names) {
    const shades = new Map([...this.#shades].filter(([name]) => names.includes(name)));
    const free = [...Array(MOST_SERIES).keys()].filter((n) => ![...shades.values()].includes(n));
    for (const name of names) {
      if (!shades.has(name)) shades.set(name, free.shift() ?? 0);
    }
    this.#shades = shades;
  }

  /**
   * @param {Drawing} drawing
   * @param {(value: number | null) => string} format
   */
  #showLegend({ series, labels }, format) {
    const several = series.length > 1;
    show(this.#legend, (several || !labels) && series.map(({ name, points }) =>
      html("button",
        { value: name, title: name, "aria-pressed": String(!several || !this.#hidden.has(name)) },
        html("i", `series-${this.#shades.get(name)}`), html("span", "clip", name),
        !labels && html("strong", {}, format(points.at(-1)?.y ?? null)))));
  }
}
