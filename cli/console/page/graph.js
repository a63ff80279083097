// The live graph: a card for each group, in the order in which tuples flow, and arrows between.
/** @import { Group, World } from "./types" */
/** @import { Wire } from "./wires.js" */
import { groupCard, port } from "./card.js";
import { html, show, svg } from "./dom.js";
import { PRESSED } from "./figures.js";
import { layOut } from "./layers.js";
import { drawWires } from "./wires.js";

/**
 * @param {number | null} rate
 * @param {number | null} backpressure
 * @returns {Wire["state"]}
 */
function wireState(rate, backpressure = null) {
  return (backpressure ?? 0) >= PRESSED ? "pressed" : rate ? "flowing" : "still";
}

/**
 * @param {Group} group
 * @returns {Wire[]}
 */
function stageWires({ name, links }) {
  return links.map((link, index) => ({
    from: port(name, "stage", link.from), to: port(name, "link", String(index)), through: [],
    state: wireState(link.rate, link.backpressure),
  }));
}

export class Graph {
  #cards = html("div", "flows");
  #arrows = svg("svg", { class: "wires", "aria-hidden": "true" });
  #frame = html("div", "frame", this.#cards, this.#arrows);
  #resizes = new ResizeObserver(() => this.#draw());
  /** @type {Wire[]} */
  #wires = [];
  element = html("div", "graph", this.#frame);

  constructor() {
    this.#resizes.observe(this.#frame);
  }

  destroy() {
    this.#resizes.disconnect();
  }

  /**
   * @param {World} world
   * @param {Group[]} groups those to show
   * @param {boolean} detailed whether with their stages
   */
  update(world, groups, detailed) {
    const named = new Map(groups.map((group) => [group.name, group]));
    const edges = groups.flatMap(({ name, reads, inputs }) => reads
      .filter((read) => named.has(read.group))
      .map((read) => ({
        from: read.group, to: name, read, input: inputs.find((one) => one.name === read.input),
      })));
    const { flows, crossings } = layOut([...named.keys()], edges);
    show(this.#cards, flows.map((columns) => html("div", "flow", columns.map((slots) =>
      html("div", "column", slots.map(({ id }) => {
        const group = named.get(id);
        return group ? groupCard(world, group, detailed)
          : html("div", { class: "crossing", "data-port": id });
      }))))));
    this.#wires = edges.map((edge) => ({
      from: port(edge.from),
      to: detailed ? port(edge.to, "input", edge.read.input) : port(edge.to),
      through: crossings(edge),
      state: wireState(edge.input?.rate ?? null),
    }));
    if (detailed) this.#wires.push(...groups.flatMap(stageWires));
    this.element.hidden = !groups.length;
    this.#draw();
  }

  #draw() {
    show(this.#arrows, drawWires(this.#frame, this.#wires));
  }
}
