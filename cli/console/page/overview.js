// The first view of a cluster: its totals, what is wrong, the hosts and the graph.
/** @import { Host, Overview, View, World } from "./types" */
import { html, show } from "./dom.js";
import { lag, most, readRate, sum } from "./figures.js";
import { count, duration, plural, rate } from "./format.js";
import { Graph } from "./graph.js";
import { hostHref, href } from "./place.js";
import { ALL, sparkline } from "./trend.js";
import { troubleList } from "./troubles.js";
import { badge, code, empty, findBox, section, tab, tile, watchFindBox } from "./widgets.js";

/** With more groups than this, their stages are folded until they are asked for. */
const MOST_UNFOLDED = 6;

/** @param {World} world */
function totals({ overview: { hosts, groups, mode }, trends }) {
  const up = hosts.filter((host) => host.state === "up").length;
  const running = groups.filter((group) => group.state === "running").length;
  const failed = groups.some((group) => group.state === "failed");
  const inputs = groups.flatMap((group) => group.inputs);
  const rejects = inputs.length ? sum(inputs.map((input) => input.rejected)) : 0;
  const restarts = sum(hosts.map((host) => host.restarts)) ?? 0;
  return html("div", "tiles",
    mode === "cluster" && [
      tile("Hosts up", `${up} of ${hosts.length}`, { tone: up < hosts.length && "bad" }),
      tile("Groups running", `${running} of ${groups.length}`, { tone: failed && "bad" }),
    ],
    tile(mode === "run" ? "Read" : "Read by all groups", rate(sum(groups.map(readRate))),
      { beside: sparkline(trends.get(ALL)) }),
    tile("Greatest lag", duration(most(groups.map(lag)))),
    mode === "cluster" && tile("Restarts", count(restarts), { href: href({ view: "events" }) }),
    tile("Rejected", count(rejects),
      { href: href({ view: "rejects" }), tone: Boolean(rejects) && "warn" }));
}

/**
 * @param {Host} host
 * @param {Overview} overview
 */
function hostCard(host, { groups }) {
  const instances = groups.filter((group) => group.state === "running")
    .flatMap((group) => group.instances).filter((one) => one.host === host.name);
  const roles = [host.leader && "leader", host.drained && "drained",
    host.restarts && plural(host.restarts, "restart")];
  return html("a", { class: `host card ${host.state}`, href: hostHref(host.name) },
    html("div", "row", html("strong", "clip", host.name),
      html("span", "muted clip grow", roles.filter(Boolean).join(" · ")), badge(host.state)),
    html("div", "row muted", html("span", "grow", plural(instances.length, "instance")),
      rate(sum(instances.map((one) => one.rate_in)))));
}

/** @returns {View} */
export function overviewView() {
  const above = html("div", "stack");
  const [tools, instead, graph] = [html("div", "row heading"), html("div"), new Graph()];
  watchFindBox(tools);
  return {
    element: html("div", "stack", above, html("section", {}, tools, graph.element, instead)),
    destroy: () => graph.destroy(),
    update(world, place) {
      const { overview } = world, find = (place.get("find") ?? "").toLowerCase();
      const groups = overview.groups.filter((group) => group.name.toLowerCase().includes(find));
      const stages = place.get("stages") ?? (groups.length > MOST_UNFOLDED ? "hide" : "show");
      show(above, totals(world), troubleList(world), overview.mode === "cluster" && section("Hosts",
        html("div", "hosts", overview.hosts.map((host) => hostCard(host, overview)))));
      show(tools, html("h2", "grow", "Groups"), overview.groups.length > 1 && [
        findBox("Find a group", place),
        html("nav", { class: "switch", "aria-label": "Detail" },
          tab(href({ stages: "show" }, place), stages === "show", "Stages"),
          tab(href({ stages: "hide" }, place), stages !== "show", "Compact")),
      ]);
      graph.update(world, groups, stages === "show");
      show(instead, !groups.length && (overview.groups.length
        ? empty("No group has that in its name")
        : empty("No groups yet", "Add a ", code("group"), " to the cluster file, and run ",
          code("weir deploy"), ".")));
    },
  };
}
