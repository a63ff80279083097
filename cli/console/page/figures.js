// Sums and extremes of figures, any of which may be unknown.
/** @import { Group, Replication } from "./types" */

/** The share of time held back from which a link is worth a look. */
export const PRESSED = 0.5;

/**
 * @param {(number | null)[]} figures
 * @param {(a: number, b: number) => number} combine
 */
function fold(figures, combine) {
  const known = figures.filter((figure) => figure !== null);
  return known.length ? known.reduce((a, b) => combine(a, b)) : null;
}

/** @param {(number | null)[]} figures */
export const sum = (figures) => fold(figures, (a, b) => a + b);

/** @param {(number | null)[]} figures */
export const most = (figures) => fold(figures, Math.max);

/** @param {Group} group */
export const readRate = (group) => sum(group.inputs.map((input) => input.rate));

/** @param {Group} group */
export const rejected = (group) => sum(group.inputs.map((input) => input.rejected)) ?? 0;

/** @param {Group} group */
export const refused = (group) => sum(group.instances.map((one) => one.refused)) ?? 0;

/** @param {Group} group */
export const lag = (group) => most([...group.instances, ...group.reads].map((one) => one.lag));

/** @param {Group} group */
export const pressure = (group) => most(group.instances.map((one) => one.backpressure));

/** @param {Replication | null} replication */
export const exceptions = (replication) =>
  sum(replication?.targets.map((target) => target.exceptions) ?? []) ?? 0;
