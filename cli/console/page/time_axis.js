// Ticks at round times in UTC. Chart.js has none without a library of dates.

const SECOND = 1000, MINUTE = 60 * SECOND, HOUR = 60 * MINUTE, DAY = 24 * HOUR;
const MONTH = 30 * DAY;

const STEPS = [
  ...[1, 2, 5, 10, 20, 50, 100, 200, 500],
  ...[1, 2, 5, 10, 15, 30].map((n) => n * SECOND),
  ...[1, 2, 5, 10, 15, 30].map((n) => n * MINUTE),
  ...[1, 2, 3, 6, 12].map((n) => n * HOUR),
  ...[1, 2, 7, 14].map((n) => n * DAY),
  ...[1, 2, 3, 6, 12, 24, 60, 120, 240, 600, 1200, 12000, 120000].map((n) => n * MONTH),
];

/**
 * @param {number} from in milliseconds
 * @param {number} to
 * @param {number} most how many there is room for
 */
export function timeTicks(from, to, most) {
  const step = STEPS.find((one) => (to - from) / one <= most) ?? STEPS[STEPS.length - 1];
  const start = new Date(from), months = step / MONTH;
  const month = start.getUTCFullYear() * 12 + start.getUTCMonth();
  const nth = step < MONTH
    ? (/** @type {number} */ n) => (Math.floor(from / step) + n) * step
    : (/** @type {number} */ n) =>
      Date.UTC(1970, (Math.floor(month / months) + n) * months - 1970 * 12);
  const ticks = [];
  for (let n = 0; nth(n) <= to; n++) {
    if (nth(n) >= from) ticks.push(nth(n));
  }
  return ticks;
}

/**
 * @param {number[]} times
 * @returns {string[][]} the lines of a label for each, as short as tells it from the others
 */
export function timeLabels(times) {
  const stamps = times.map((time) => new Date(time).toISOString());
  const all = (/** @type {number} */ unit) => times.every((time) => time % unit === 0);
  if (all(DAY)) {
    const monthly = stamps.length > 1 && stamps.every((stamp) => stamp.slice(8, 10) === "01");
    return stamps.map((stamp) => [stamp.slice(0, monthly ? 7 : 10)]);
  }
  const end = all(MINUTE) ? 16 : all(SECOND) ? 19 : 23;
  return stamps.map((stamp, i) => {
    const day = stamp.slice(0, 10);
    return [stamp.slice(11, end), ...stamps[i - 1]?.startsWith(day) ? [] : [day]];
  });
}

/** @param {number} time */
export const fullTime = (time) =>
  new Date(time).toISOString().replace("T", " ").replace(/(\.000)?Z/, " UTC");
