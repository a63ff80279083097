// Chooses the chart, axes and series that a user has left open, from the columns and the rows.
/** @import { Choice, Column, Sample, Wish } from "./types" */
import { MOST_SERIES } from "./series.js";
import {
  distinct, END, indexOf, isBuiltIn, isMeasure, isNumber, isTime, numberReader,
} from "./values.js";

const MOST_MEASURES = 4;
/** Measures share an axis only if neither is this many times the other. */
const LIKE_SIZE = 5;
const MOMENT_MS = 100;
/** Values recur if there are fewer of them than this share of the rows. */
const RECURRING = 0.75;

/**
 * Whether its numbers only name things.
 * @param {Column} column
 */
const isIdentifier = ({ name }) => /(^|_)id$/i.test(name);

/**
 * @param {Sample} sample
 * @param {(column: Column, index: number) => boolean} test
 * @returns {number[]} the query's own columns that pass it
 */
function own({ columns }, test) {
  return columns.flatMap((column, i) => (!isBuiltIn(column) && test(column, i) ? [i] : []));
}

/**
 * An integer that looks like a GROUP BY: its values recur, and tell one instant's rows apart.
 * @param {Sample} sample
 * @returns {number[]} that column, or none
 */
function numberedGroup(sample) {
  const { columns, rows } = sample, numbers = own(sample, isNumber);
  const moment = [timeColumn(sample), ...sample.contents ? [indexOf(columns, "_op")] : []];
  const [first] = numbers, moments = distinct(rows, moment);
  const fits = numbers.length > 1 && columns[first].type.endsWith("INT") && moments < rows.length &&
    distinct(rows, [...moment, first]) === rows.length &&
    (moments === 1 || distinct(rows, [first]) < rows.length * RECURRING);
  return fits ? [first] : [];
}

/**
 * The columns that say what a row is about: the key, or else a name that has few values, or that
 * tells a period's rows apart.
 * @param {Sample} sample
 */
function subjects(sample) {
  const { key, rows } = sample;
  const keyed = own(sample, (column, i) => key.includes(i) && !isTime(column));
  if (keyed.length) return keyed;
  const texts = own(sample, (column) =>
    isIdentifier(column) || !(isMeasure(column) || isTime(column)));
  const sorts = texts.slice(0, 16).map((i) => ({ i, amount: distinct(rows, [i]) }));
  const fit = sorts.find(({ amount }) => amount > 1 && amount <= MOST_SERIES) ??
    sorts.find(({ amount }) => amount > 1 && amount <= rows.length / 2) ??
    sorts.find(({ i, amount }) => amount > 1 && sample.kind === "periodic" &&
      distinct(rows, [END]) < rows.length && distinct(rows, [END, i]) === rows.length);
  if (fit) return [fit.i];
  return texts.length && rows.length <= MOST_SERIES ? [texts[0]] : numberedGroup(sample);
}

/**
 * Numbers that are neither keys nor names. A bare count comes after what was measured.
 * @param {Sample} sample
 */
function measures(sample) {
  const { columns, key, rows } = sample;
  const numbers = own(sample, (column, i) =>
    isNumber(column) && !key.includes(i) && !isIdentifier(column));
  const rank = (/** @type {number} */ i) => 2 * Number(rows.every((row) => row[i] === null)) +
    Number(columns[i].type.endsWith("INT"));
  return numbers.sort((a, b) => rank(a) - rank(b));
}

/**
 * @param {Sample} sample
 * @param {number[]} candidates
 * @returns {number[]} the first, and those that can be seen on its scale
 */
function ofLikeSize({ columns, rows }, candidates) {
  const sizes = candidates.slice(0, 16).map((i) => {
    const read = numberReader(columns[i]);
    return rows.reduce((most, row) => Math.max(most, Math.abs(read(row[i]) ?? 0)), 0);
  });
  const like = (/** @type {number} */ size) =>
    size <= sizes[0] * LIKE_SIZE && sizes[0] <= size * LIKE_SIZE;
  return candidates.filter((_, n) => like(sizes[n])).slice(0, MOST_MEASURES).sort((a, b) => a - b);
}

/**
 * @param {Sample} sample
 * @returns {number} the column of time: a period's end, else the rows' own
 */
function timeColumn({ columns }) {
  return columns[0].name === "_start" ? END : 0;
}

/**
 * Whether the rows have all come at once, as those of one period do, or of a file with no times.
 * @param {Sample} sample
 */
function isOneMoment(sample) {
  const { columns, rows } = sample, time = timeColumn(sample), read = numberReader(columns[time]);
  const at = (/** @type {number} */ n) => read(rows.at(n)?.[time] ?? null) ?? 0;
  return at(-1) - at(0) < MOMENT_MS;
}

/**
 * @param {Sample} sample
 * @param {boolean} ended
 * @param {number[]} about
 * @param {number} x
 * @returns {Choice["type"]}
 */
function bestType(sample, ended, about, x) {
  if (!measures(sample).length) return "table";
  if (!about.length || x !== timeColumn(sample)) return "line";
  const many = sample.key.length > 0 && distinct(sample.rows, about) > MOST_SERIES;
  return sample.contents || many || (ended && isOneMoment(sample)) ? "bar" : "line";
}

/**
 * @param {Sample} sample
 * @param {boolean} ended
 * @returns {number} the column along which a line runs
 */
function bestTime(sample, ended) {
  const times = own(sample, isTime);
  const better = times.find((i) => sample.key.includes(i)) ??
    (ended && isOneMoment(sample) ? times.find((i) => distinct(sample.rows, [i]) > 1) : undefined);
  return better ?? timeColumn(sample);
}

/**
 * @param {Sample} sample
 * @param {Wish} wish names that are not columns of the right type count as not given
 * @param {boolean} ended whether no more rows will come
 * @returns {Choice}
 */
export function choose(sample, wish, ended) {
  const { columns } = sample;
  const find = (/** @type {string[]} */ names) =>
    names.map((name) => indexOf(columns, name)).filter((i) => i >= 0);
  const about = subjects(sample), time = bestTime(sample, ended);
  const [wishedX] = find(wish.x === null ? [] : [wish.x]);
  const continuous = (/** @type {number} */ i) => isTime(columns[i]) || isNumber(columns[i]);

  /** @type {Choice["type"][]} */
  const types = sample.contents ? ["table", "changes", "line", "bar"] : ["table", "line", "bar"];
  const type = types.find((one) => one === wish.type) ??
    (wishedX !== undefined && !continuous(wishedX) ? "bar" : bestType(sample, ended, about, time));

  const fits = wishedX !== undefined && (type !== "line" || continuous(wishedX));
  const x = fits ? wishedX : type === "bar" && about.length ? about[0] : time;
  const by = (wish.by ? find(wish.by) : about).filter((i) => i !== x);
  const wishedY = find(wish.y ?? []).filter((i) => isMeasure(columns[i]));
  const free = [...measures(sample), ...own(sample, isMeasure)]
    .filter((i, n, all) => i !== x && !by.includes(i) && all.indexOf(i) === n);
  const natural = free.filter((i) => i === free[0] || measures(sample).includes(i));
  const y = wishedY.length ? wishedY
    : by.length || type === "bar" ? natural.slice(0, 1) : ofLikeSize(sample, natural);
  return { type, x, y, by };
}
