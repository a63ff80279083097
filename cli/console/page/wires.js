// Draws the graph's arrows, between elements that the browser has already laid out.
import { svg } from "./dom.js";

/**
 * Its ends and the places that it passes are elements, named by their `data-port`.
 * @typedef {object} Wire
 * @property {string} from
 * @property {string} to
 * @property {string[]} through
 * @property {"flowing" | "pressed" | "still"} state
 */
/** @typedef {{left: number, right: number, y: number}} Port */

const HEAD = 6;
const LANE = 5;
const LANES = 3;

/**
 * @param {Port} from
 * @param {Port[]} through
 * @param {Port} to
 */
function across(from, through, to) {
  let path = `M${from.right} ${from.y}`, last = from;
  for (const port of [...through, { ...to, left: to.left - HEAD, right: to.left - HEAD }]) {
    const middle = (last.right + port.left) / 2;
    path += `C${middle} ${last.y} ${middle} ${port.y} ${port.left} ${port.y}H${port.right}`;
    last = port;
  }
  return path;
}

/**
 * Down the left of both, for one that lies under the other.
 * @param {Port} from
 * @param {Port} to
 * @param {number} lane
 */
function beside(from, to, lane) {
  const x = Math.min(from.left, to.left) - HEAD - LANE * (lane + 1);
  const bend = 4 * Math.sign(to.y - from.y);
  return `M${from.left} ${from.y}H${x + 4}q-4 0 -4 ${bend}V${to.y - bend}` +
    `q0 ${bend} 4 ${bend}H${to.left - HEAD}`;
}

/**
 * @param {HTMLElement} frame holds the ports; the arrows are placed from its corner
 * @param {Wire[]} wires
 */
export function drawWires(frame, wires) {
  const origin = frame.getBoundingClientRect();
  /** @type {Map<string | null, Port>} */
  const ports = new Map();
  for (const element of frame.querySelectorAll("[data-port]")) {
    const { left, right, top, height } = element.getBoundingClientRect();
    const y = Math.round(top + height / 2 - origin.top);
    ports.set(element.getAttribute("data-port"),
      { left: Math.round(left - origin.left), right: Math.round(right - origin.left), y });
  }
  /** @type {{left: number, top: number, bottom: number, from: string, lane: number}[]} */
  const runs = [];
  /** @type {(name: string, from: Port, to: Port) => number} */
  const freeLane = (name, { left, y: top }, { y: bottom }) => {
    const rivals = runs.filter((run) =>
      run.left === left && run.from !== name && run.top < bottom && top < run.bottom);
    let lane = 0;
    while (lane < LANES - 1 && rivals.some((run) => run.lane === lane)) lane++;
    runs.push({ left, top, bottom, from: name, lane });
    return lane;
  };
  return wires.map((wire) => {
    const from = ports.get(wire.from), to = ports.get(wire.to);
    if (!from || !to) return null;
    const line = to.left > from.right
      ? across(from, wire.through.flatMap((name) => ports.get(name) ?? []), to)
      : beside(from, to, freeLane(wire.from, from, to));
    return svg("g", { class: `wire ${wire.state}` }, svg("path", { d: line }),
      svg("path", { class: "head", d: `M${to.left} ${to.y}l${-HEAD} -3.5v7z` }));
  });
}
