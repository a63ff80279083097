// What a column's values mean to a chart.
/** @import { Column, Row, Value } from "./types" */

/** @type {Record<string, number>} */
const SECONDS = {
  nanosecond: 1e-9, microsecond: 1e-6, millisecond: 1e-3, second: 1, minute: 60, hour: 3600,
  day: 86400, week: 604800,
};

/** The place of a period's end. A query that is not periodic may have an `_end` of its own. */
export const END = 1;

/** @param {Column} column */
export const isTime = ({ type }) => type === "TIMESTAMP" || type === "DATE";

/** @param {Column} column */
export const isNumber = ({ type }) => /^(\w*INT|DOUBLE|DECIMAL.*|INTERVAL)$/.test(type);

/**
 * Whether it can be a height.
 * @param {Column} column
 */
export const isMeasure = (column) => isNumber(column) || column.type === "BOOLEAN";

/**
 * Whether Weir put it there, and not the query.
 * @param {Column} column
 */
export const isBuiltIn = ({ name }) => ["_time", "_start", "_end", "_op"].includes(name);

/** @param {string} interval as in "-1 hour 30 minutes" */
function seconds(interval) {
  const parts = [...interval.matchAll(/([\d.]+) ([a-z]+?)s?\b/g)];
  const total = parts.reduce((sum, [, amount, unit]) => sum + Number(amount) * SECONDS[unit], 0);
  return parts.length ? (interval.startsWith("-") ? -total : total) : Number(interval);
}

/**
 * @param {Column} column
 * @returns {(value: Value) => number | null} times in milliseconds and intervals in seconds; null
 *   for what has no place on an axis
 */
export function numberReader(column) {
  const parse = isTime(column) ? Date.parse : column.type === "INTERVAL" ? seconds : Number;
  return (value) => {
    if (value === null) return null;
    const number = typeof value === "string" ? parse(value) : Number(value);
    return Number.isFinite(number) ? number : null;
  };
}

/** @param {Value} value */
export const label = (value) => (value === null ? "NULL" : value === "" ? '""' : String(value));

/** Compares labels, with "s9" before "s10". */
export const inOrder = new Intl.Collator("en", { numeric: true }).compare;

/**
 * Text that is equal for two rows just if those columns are.
 * @param {Row} row
 * @param {number[]} columns
 */
export const identity = (row, columns) => JSON.stringify(columns.map((column) => row[column]));

/**
 * @param {Row[]} rows
 * @param {number[]} columns
 */
export const distinct = (rows, columns) => new Set(rows.map((row) => identity(row, columns))).size;

/**
 * @param {Column[]} columns
 * @param {string} name
 */
export const indexOf = (columns, name) => columns.findIndex((column) => column.name === name);
