// Divides rows into the series of a chart.
/** @import { Choice, Drawing, Point, Row, Sample } from "./types" */
import { count } from "./format.js";
import { identity, inOrder, label, numberReader } from "./values.js";

/** As many as there are colours. */
export const MOST_SERIES = 10;

/** @param {Point[]} points */
const peak = (points) => points.reduce((most, { y }) => Math.max(most, Math.abs(y ?? 0)), 0);

/**
 * One series for each measure and each value of the columns to split by. If they are too many,
 * those that reach furthest from zero.
 * @param {Sample} sample
 * @param {Choice} choice
 * @param {Row[]} rows
 * @param {(rows: Row[], height: (row: Row) => number | null) => Point[]} plot
 * @returns {Pick<Drawing, "series" | "notes">}
 */
export function split({ columns }, { y, by }, rows, plot) {
  /** @type {Map<string, Row[]>} */
  const parts = new Map();
  for (const row of rows) {
    const id = identity(row, by), part = parts.get(id);
    if (part) part.push(row);
    else parts.set(id, [row]);
  }
  const all = y.flatMap((measure) => {
    const read = numberReader(columns[measure]);
    const suffix = y.length > 1 || !by.length ? [columns[measure].name] : [];
    return [...parts.values()].map((part) => {
      const points = plot(part, (row) => read(row[measure]));
      const name = [...by.map((column) => label(part[0][column])), ...suffix].join(" · ");
      return { name, points, peak: peak(points) };
    });
  });
  const series = all.length > MOST_SERIES
    ? all.sort((a, b) => b.peak - a.peak).slice(0, MOST_SERIES) : all;
  if (by.length) series.sort((a, b) => inOrder(a.name, b.name));
  const note = `The ${series.length} highest of ${count(all.length)} series`;
  return { series, notes: all.length > series.length ? [note] : [] };
}
