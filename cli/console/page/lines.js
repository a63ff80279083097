// Turns rows into lines.
/** @import { Choice, Drawing, Point, Row, Sample } from "./types" */
import { split } from "./series.js";
import { indexOf, isBuiltIn, numberReader } from "./values.js";

/**
 * Whether the lines show a relation through time, in which a value holds until it is deleted.
 * @param {Sample} sample
 * @param {Choice} choice
 */
export const isStepped = ({ contents, columns }, { x }) =>
  contents !== null && isBuiltIn(columns[x]);

/**
 * @param {{point: Point, deleted: boolean}[]} changes
 * @param {number} end the time of the relation's last change
 */
function steps(changes, end) {
  /** @type {Point[]} */
  const points = [];
  changes.forEach(({ point, deleted }, i) => {
    if (!deleted) points.push(point);
    else if (changes[i + 1]?.point.x !== point.x) points.push(point, { x: point.x, y: null });
  });
  const last = points.at(-1);
  return last && last.y !== null && last.x < end ? [...points, { x: end, y: last.y }] : points;
}

/**
 * Breaks a line where a period has no point. Times are cut to milliseconds, hence the slack.
 * @param {Point[]} points in order
 * @param {number} slide in seconds
 */
function withGaps(points, slide) {
  const step = Math.max(slide * 1000, 1);
  return points.flatMap((point, i) => (i > 0 && point.x - points[i - 1].x > 1.5 * step
    ? [{ x: points[i - 1].x + step, y: null }, point] : [point]));
}

/**
 * A NULL, a number that is not finite, or a period with no row, breaks its line.
 * @param {Sample} sample
 * @param {Choice} choice
 * @returns {Drawing}
 */
export function lines(sample, choice) {
  const { columns } = sample, op = indexOf(columns, "_op"), stepped = isStepped(sample, choice);
  const read = numberReader(columns[choice.x]);
  const place = (/** @type {Row} */ row) => read(row[choice.x]);
  const rows = stepped ? sample.rows : sample.contents ?? sample.rows;
  const end = rows.length ? place(rows[rows.length - 1]) ?? 0 : 0;
  const parts = split(sample, choice, rows, (part, height) => {
    const changes = part.flatMap((row) => {
      const x = place(row);
      return x === null ? [] : [{ point: { x, y: height(row) }, deleted: row[op] === "delete" }];
    });
    if (stepped) return steps(changes, end);
    const points = changes.map(({ point }) => point).sort((a, b) => a.x - b.x);
    return sample.slide && isBuiltIn(columns[choice.x]) ? withGaps(points, sample.slide) : points;
  });
  return { ...parts, labels: null };
}
