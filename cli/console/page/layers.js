// Lays out a directed graph in columns. It knows nothing of the page.

/** @typedef {{from: string, to: string}} Edge */
/**
 * A node, or a place where an edge crosses a column: that keeps it from running under a node.
 * @typedef {{id: string, crossing: boolean, feeders: Slot[]}} Slot
 */

/**
 * Edges from one node share their crossings.
 * @param {string} from
 * @param {number} depth
 */
const crossingId = (from, depth) => `${from} ${depth}`;

/**
 * @param {string[]} nodes
 * @param {Edge[]} edges
 * @returns {string[][]} those that are connected, each in the order given
 */
function components(nodes, edges) {
  const sets = new Map(nodes.map((node) => [node, new Set([node])]));
  for (const { from, to } of edges) {
    const merged = new Set([...sets.get(from) ?? [], ...sets.get(to) ?? []]);
    for (const node of merged) sets.set(node, merged);
  }
  return [...new Set(sets.values())].map((set) => nodes.filter((node) => set.has(node)));
}

/**
 * @param {string[]} nodes
 * @param {Edge[]} edges
 * @returns {(node: string) => number} the length of the longest path to it
 */
function depths(nodes, edges) {
  /** @type {Map<string, number>} */
  const known = new Map();
  /** @type {(node: string) => number} */
  const depth = (node) => {
    if (!known.has(node)) {
      known.set(node, 0); // Ends a cycle.
      const feeders = edges.filter((edge) => edge.to === node);
      known.set(node, Math.max(0, ...feeders.map((edge) => depth(edge.from) + 1)));
    }
    return known.get(node) ?? 0;
  };
  nodes.forEach(depth);
  return depth;
}

/**
 * Puts each slot near those that feed it, so that few edges cross.
 * @param {Slot[][]} columns
 */
function untangle(columns) {
  for (let i = 1; i < columns.length; i++) {
    const height = (/** @type {Slot} */ { feeders }) =>
      feeders.reduce((total, one) => total + columns[i - 1].indexOf(one), 0) / feeders.length;
    columns[i].sort((a, b) => height(a) - height(b));
  }
  return columns;
}

/**
 * @param {string[]} nodes names without spaces
 * @param {Edge[]} edges between them
 * @returns {{flows: Slot[][][], crossings: (edge: Edge) => string[]}} the columns of each
 *   connected part, the largest part first; and the slots that an edge passes through
 */
export function layOut(nodes, edges) {
  const depth = depths(nodes, edges);
  const crossings = (/** @type {Edge} */ { from, to }) => Array.from(
    { length: depth(to) - depth(from) - 1 }, (_, i) => crossingId(from, depth(from) + 1 + i));

  const arrange = (/** @type {string[]} */ members) => {
    /** @type {Slot[][]} */
    const columns = Array.from({ length: Math.max(...members.map(depth)) + 1 }, () => []);
    /** @type {(id: string, column: number, crossing: boolean) => Slot} */
    const slot = (id, column, crossing) => columns[column].find((one) => one.id === id) ??
      columns[column][columns[column].push({ id, crossing, feeders: [] }) - 1];
    for (const node of members) slot(node, depth(node), false);
    for (const edge of edges.filter(({ to }) => members.includes(to))) {
      const path = [
        slot(edge.from, depth(edge.from), false),
        ...crossings(edge).map((id, i) => slot(id, depth(edge.from) + 1 + i, true)),
        slot(edge.to, depth(edge.to), false),
      ];
      path.slice(1).forEach((one, i) => one.feeders.push(path[i]));
    }
    return untangle(columns);
  };

  const parts = components(nodes, edges).sort((a, b) => b.length - a.length);
  return { flows: parts.map(arrange), crossings };
}
