// Remembers each group's recent rates, and draws them small.
/** @import { Overview } from "./types" */
import { svg } from "./dom.js";
import { readRate, sum } from "./figures.js";

const KEPT = 60;

/** The name under which the sum of all groups is kept. */
export const ALL = "";

/**
 * @param {Map<string, number[]>} old
 * @param {Overview} overview
 * @returns {Map<string, number[]>} without the groups that have gone
 */
export function extendTrends(old, overview) {
  const rates = new Map(overview.groups.map((group) => [group.name, readRate(group)]));
  rates.set(ALL, sum([...rates.values()]));
  return new Map([...rates].map(([name, rate]) =>
    [name, rate === null ? [] : [...(old.get(name) ?? []), rate].slice(-KEPT)]));
}

/** @param {number[]} rates */
export function sparkline(rates = []) {
  const top = Math.max(...rates, 1), step = 100 / Math.max(rates.length - 1, 1);
  const points = rates.map((rate, i) =>
    `${(i * step).toFixed(1)},${(19 - (17 * rate) / top).toFixed(1)}`);
  return svg("svg",
    { class: "sparkline", viewBox: "0 0 100 20", preserveAspectRatio: "none",
      "aria-hidden": "true" },
    points.length > 1 && [
      svg("polygon", { points: `0,20 ${points.join(" ")} 100,20` }),
      svg("polyline", { points: points.join(" ") }),
    ]);
}
