// Figures as people read them. What is not known is a dash, never a zero.

export const UNKNOWN = "–";

const whole = new Intl.NumberFormat("en");
const short = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 3 });
const precise = new Intl.NumberFormat("en", { maximumSignificantDigits: 6 });

/** @param {number | null} value */
export function count(value) {
  return value === null ? UNKNOWN : whole.format(value);
}

/** @param {number | null} value */
export function compact(value) {
  return value === null ? UNKNOWN : short.format(value);
}

/**
 * A value of a chart, of any size.
 * @param {number | null} value
 */
export function measure(value) {
  if (value === null) return UNKNOWN;
  const size = Math.abs(value);
  if (size >= 1e15 || (size > 0 && size < 1e-5)) return value.toExponential(3);
  return size >= 1e5 ? whole.format(value) : precise.format(value);
}

/** @param {number | null} perSecond */
export function rate(perSecond) {
  return perSecond === null ? UNKNOWN : `${compact(Math.round(perSecond * 10) / 10)}/s`;
}

/**
 * @param {number} value
 * @param {[string, number][]} units from the least, each with its size
 */
function inUnits(value, units) {
  const [name, size] = units.findLast((unit) => Math.abs(value) >= unit[1]) ?? units[0];
  const scaled = value / size;
  return `${whole.format(Number(scaled.toFixed(Math.abs(scaled) < 10 ? 1 : 0)))} ${name}`;
}

/** @param {number | null} seconds */
export function duration(seconds) {
  if (seconds === null) return UNKNOWN;
  if (Math.abs(seconds) < 5e-5) return "0 s";
  return inUnits(seconds, [["ms", 1e-3], ["s", 1], ["min", 60], ["h", 3600], ["d", 86400]]);
}

/** @param {number | null} size */
export function bytes(size) {
  if (size === null) return UNKNOWN;
  return inUnits(size, [["B", 1], ["kB", 2 ** 10], ["MB", 2 ** 20], ["GB", 2 ** 30]]);
}

/**
 * @param {string | null} stamp in RFC 3339
 * @returns {string} in UTC, to the second
 */
export function time(stamp) {
  return stamp ? stamp.slice(0, 19).replace("T", " ") : UNKNOWN;
}

/**
 * @param {string} stamp
 * @param {string} now by the server's clock, since the browser's may be wrong
 */
export function ago(stamp, now) {
  const seconds = Math.round((Date.parse(now) - Date.parse(stamp)) / 1000);
  return seconds < 1 ? "just now" : `${duration(seconds)} ago`;
}

/**
 * @param {number} amount
 * @param {string} noun one whose plural adds an s
 */
export function plural(amount, noun) {
  return `${count(amount)} ${noun}${amount === 1 ? "" : "s"}`;
}
