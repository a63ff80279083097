// All about one host.
/** @import { Host } from "./types" */
import { html } from "./dom.js";
import { eventTable } from "./events.js";
import { bytes, count, UNKNOWN } from "./format.js";
import { instanceTable } from "./instances.js";
import { href } from "./place.js";
import { badge, code, empty, link, notice, plainView, section, table, tile } from "./widgets.js";

/** @param {Host} host */
function heading({ name, state, logs }) {
  return html("div", {}, html("div", "row", html("h1", {}, `Host ${name}`), badge(state)),
    state === "down" && notice("bad", "It has stopped, or is cut off. ",
      code(`weir up --host ${name}`), " on its machine starts it."),
    logs?.map(({ log, trouble, dropped }) => [
      trouble && notice("warn", `Log ${log} is held up: ${trouble}`),
      Boolean(dropped) && notice("warn", `Log ${log} has dropped ${count(dropped)} tuples.`),
    ]));
}

/** @param {Host} host */
function totals(host) {
  const roles =
    [host.leader && "leader", host.coordinator_pid && "etcd", host.drained && "drained"];
  return html("div", "tiles",
    tile("Roles", roles.filter(Boolean).join(", ") || UNKNOWN),
    tile("Restarts", count(host.restarts)),
    tile("Logs on disk", host.store_bytes === 0 ? "under 1 MB" : bytes(host.store_bytes)));
}

/** @param {Host} host */
function workerTable({ workers }) {
  return table("Workers", workers, [
    ["Worker", (one) => one.name],
    ["State", (one) => (one.given_up ? badge("given up", "bad") : badge(one.pid ? "up" : "down"))],
    ["Process", (one) => String(one.pid ?? UNKNOWN), "number"],
    ["Restarts", (one) => count(one.restarts), "number"],
  ]);
}

export const hostView = () => plainView(({ overview }, place) => {
  const host = overview.hosts.find(({ name }) => name === place.get("host"));
  if (!host) {
    return empty(`There is no host "${place.get("host") ?? ""}"`,
      link(href({ view: "overview" }), "See all hosts"));
  }
  const events = overview.events.filter((event) =>
    event.host === host.name || event.subject === `host ${host.name}`);
  return [
    heading(host),
    totals(host),
    section("Instances", instanceTable(overview.groups, (one) => one.host === host.name) ||
      empty("None is placed here")),
    host.workers.length > 0 && section("Workers", workerTable(host)),
    events.length > 0 && section("Events", eventTable(events, overview.now)),
  ];
});
