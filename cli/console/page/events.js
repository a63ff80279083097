// Restarts, lost hosts, and the cluster's other events.
/** @import { ClusterEvent } from "./types" */
import { html } from "./dom.js";
import { ago, time } from "./format.js";
import { hostHref } from "./place.js";
import { badge, code, empty, link, plainView, section, table } from "./widgets.js";

/**
 * @param {ClusterEvent[]} events
 * @param {string} now
 */
export function eventTable(events, now) {
  return table("Events", events, [
    ["Time (UTC)", (one) => time(one.time)],
    ["When", (one) => html("span", "muted", ago(one.time, now)), "number"],
    ["Event", (one) => badge(one.kind, one.trouble ? "warn" : "idle")],
    ["Seen by", (one) => link(hostHref(one.host), one.host)],
    ["What happened", (one) => one.message, "prose"],
  ], true);
}

export const eventsView = () => plainView(({ overview: { events, now } }) => section("Events",
  events.length ? eventTable(events, now) : empty("Nothing has happened yet",
    "Restarts, hosts that come and go, and groups that start or fail are listed here."),
  html("p", "muted", "These are the latest. ", code("weir logs"), " has them all.")));
