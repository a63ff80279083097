// The axes and tooltips of a chart, as Chart.js takes them.
/** @import { ChartOptions, Scale, ScaleOptions, Tick, TooltipItem } from "chart.js" */
/** @import { Column } from "./types" */
import { compact, duration, measure } from "./format.js";
import { fullTime, timeLabels, timeTicks } from "./time_axis.js";
import { isTime } from "./values.js";

const TICK_WIDTH = 90;
const MOST_LABEL = 24;

/**
 * @typedef {object} Shape
 * @property {Column} x
 * @property {Column[]} y
 * @property {string[] | null} labels of its bars, if it has bars
 * @property {(name: string) => string} colour looks up one of the style sheet's
 */

/**
 * Whether bars lie on their sides, where names have room.
 * @param {Shape} shape
 */
export const isSideways = ({ labels, x }) => labels !== null && !isTime(x);

/** @param {string} text */
const clip = (text) => (text.length > MOST_LABEL ? `${text.slice(0, MOST_LABEL - 1)}…` : text);

/** @param {Column[]} columns */
export const valueFormat = (columns) =>
  (columns.every(({ type }) => type === "INTERVAL") ? duration : measure);

/**
 * @param {Shape} shape
 * @param {string} title
 * @param {boolean} ruled
 * @param {Record<string, unknown>} ticks
 */
function axis({ colour }, title, ruled, ticks) {
  return {
    title: { display: title !== "", text: clip(title), color: colour("muted"), padding: 2 },
    grid: { display: ruled, color: colour("faint"), drawBorder: false, tickLength: 6 },
    ticks: { color: colour("muted"), maxRotation: 0, ...ticks },
  };
}

/**
 * @param {Shape} shape
 * @param {Column[]} columns
 * @returns {ScaleOptions}
 */
function numberAxis(shape, columns) {
  const format = valueFormat(columns);
  /** @type {(value: number, index: number, all: Tick[]) => string} */
  const callback = (value, _, all) => {
    const brief = format === measure && all.every((tick) => Math.abs(tick.value) < 1e15) &&
      all.some((tick) => Math.abs(tick.value) >= 1e5) &&
      new Set(all.map((tick) => compact(tick.value))).size === all.length;
    return brief ? compact(value) : format(value);
  };
  const precision = columns.every(({ type }) => /INT$|BOOLEAN/.test(type)) ? 0 : undefined;
  const title = columns.length === 1 ? columns[0].name : "";
  return { type: "linear", beginAtZero: shape.labels !== null,
    ...axis(shape, title, true, { callback, precision, maxTicksLimit: 8 }) };
}

/**
 * @param {Shape} shape
 * @returns {ScaleOptions}
 */
function timeAxis(shape) {
  /** @type {(value: number, index: number, all: Tick[]) => string[]} */
  const callback = (_, index, all) => timeLabels(all.map((tick) => tick.value))[index];
  return {
    type: "linear", bounds: "data", ...axis(shape, "", true, { callback, autoSkip: false }),
    // Around a single time Chart.js would leave room in proportion to it, which is years.
    afterDataLimits(/** @type {Scale} */ scale) {
      const times = scale.chart.data.datasets.flatMap(({ data }) => [data.at(0), data.at(-1)])
        .flatMap((point) => (point && typeof point === "object" ? [point.x] : []));
      if (!times.length) return;
      const [first, last] = [Math.min(...times), Math.max(...times)];
      [scale.min, scale.max] = first < last ? [first, last] : [first - 1000, last + 1000];
    },
    afterBuildTicks(/** @type {Scale} */ scale) {
      const most = Math.max(2, scale.chart.width / TICK_WIDTH - 1);
      scale.ticks = timeTicks(scale.min, scale.max, most).map((value) => ({ value }));
    },
  };
}

/**
 * @param {Shape} shape
 * @param {string[]} labels
 * @returns {ScaleOptions}
 */
function labelAxis(shape, labels) {
  const times = labels.map((label) => Date.parse(label));
  const sideways = isSideways(shape);
  const texts = sideways || times.some(Number.isNaN) ? labels.map(clip) : timeLabels(times);
  const callback = (/** @type {number} */ index) => texts[index];
  return { type: "category",
    ...axis(shape, "", false, { callback, autoSkip: !sideways, autoSkipPadding: 16 }) };
}

/**
 * @param {Shape} shape
 * @returns {ChartOptions}
 */
export function chartOptions(shape) {
  const { x, y, labels } = shape, sideways = isSideways(shape);
  const along = labels ? labelAxis(shape, labels)
    : isTime(x) ? timeAxis(shape) : numberAxis(shape, [x]);
  const up = numberAxis(shape, y);
  /** @type {(items: TooltipItem<"line">[]) => string} */
  const title = ([{ dataIndex, parsed }]) =>
    labels?.[dataIndex] ?? (isTime(x) ? fullTime(parsed.x) : `${x.name} ${measure(parsed.x)}`);
  /** @type {(item: TooltipItem<"line">) => string} */
  const label = ({ dataset, parsed }) =>
    ` ${clip(dataset.label ?? "")}: ${valueFormat(y)(sideways ? parsed.x : parsed.y)}`;
  return /** @type {ChartOptions} */ ({
    animation: false,
    maintainAspectRatio: false,
    parsing: labels ? undefined : false,
    indexAxis: sideways ? "y" : "x",
    interaction: {
      mode: labels ? "index" : "nearest", axis: sideways ? "y" : "x", intersect: false,
    },
    scales: sideways ? { x: up, y: along } : { x: along, y: up },
    plugins: { legend: { display: false }, tooltip: { callbacks: { title, label } } },
  });
}
