// Turns rows into bars. A bar is one row, the latest of its kind: the query does the arithmetic.
/** @import { Choice, Drawing, Row, Sample } from "./types" */
import { count, plural, time } from "./format.js";
import { split } from "./series.js";
import {
  distinct, END, identity, indexOf, isBuiltIn, isTime, label, numberReader,
} from "./values.js";

const MOST_NAMES = 20;
const MOST_TIMES = 60;

/**
 * @param {Sample} sample
 * @param {Choice} choice
 * @returns {{rows: Row[], note: string | null, whole: boolean}} `whole` if they all hold at once
 */
function current(sample, { x }) {
  const { columns, rows, contents, kind, cut } = sample;
  if (isBuiltIn(columns[x])) {
    const op = indexOf(columns, "_op");
    const inserted = contents ? rows.filter((row) => row[op] !== "delete") : rows;
    return { rows: inserted, note: null, whole: !contents };
  }
  if (contents) return { rows: contents, note: null, whole: true };
  if (kind !== "periodic" || !rows.length) {
    return { rows, note: `The latest row for each ${columns[x].name}`, whole: false };
  }
  const last = rows[rows.length - 1][END];
  const which = cut ? "Only the last rows of the period" : "The period";
  const note = `${which} that ended at ${time(String(last))}`;
  return { rows: rows.filter((row) => row[END] === last), note, whole: true };
}

/**
 * @param {Sample} sample
 * @param {Choice} choice
 * @param {Row[]} rows one for each bar
 * @returns {Row[]} one for each place on the axis: times in order, and others by their height
 */
function places({ columns }, { x, y }, rows) {
  const timed = isTime(columns[x]), by = timed ? x : y[0], read = numberReader(columns[by]);
  const ranked = rows.map((row) => ({ row, rank: read(row[by]) ?? -Number.MAX_VALUE }))
    .sort((a, b) => b.rank - a.rank);
  const unique = [...new Map(ranked.map(({ row }) => [row[x], row])).values()];
  return timed ? unique.slice(0, MOST_TIMES).reverse() : unique.slice(0, MOST_NAMES);
}

/**
 * @param {Sample} sample
 * @param {Choice} choice
 * @returns {Drawing}
 */
export function bars(sample, choice) {
  const { x, by } = choice, { rows, note, whole } = current(sample, choice);
  const latest = [...new Map(rows.map((row) => [identity(row, [x, ...by]), row])).values()];
  const shown = places(sample, choice, latest).map((row) => row[x]);
  const { series, notes } = split(sample, choice, latest.filter((row) => shown.includes(row[x])),
    (part, height) => part.map((row) => ({ x: shown.indexOf(row[x]), y: height(row) })));

  const all = distinct(latest, [x]), covered = rows.length - latest.length;
  const which = isTime(sample.columns[x]) ? "latest" : "highest";
  if (all > shown.length) notes.unshift(`The ${shown.length} ${which} of ${count(all)}`);
  if (note) notes.unshift(note);
  if (whole && covered) {
    notes.push(`${plural(covered, "row")} hidden behind others: split by another column`);
  }
  return { series, notes, labels: shown.map(label) };
}
