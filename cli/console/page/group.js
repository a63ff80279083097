// All about one group.
/** @import { Group, World } from "./types" */
import { html } from "./dom.js";
import { eventTable } from "./events.js";
import { lag, readRate, refused, rejected, sum } from "./figures.js";
import { bytes, count, duration, rate } from "./format.js";
import { instanceTable } from "./instances.js";
import { groupHref, href, rejectsHref, streamHref } from "./place.js";
import { sparkline } from "./trend.js";
import {
  badge, empty, link, notice, plainView, pressureGauge, section, table, tile,
} from "./widgets.js";

/**
 * @param {World} world
 * @param {Group} group
 */
function totals({ trends }, group) {
  const rejects = rejectsHref(group.name);
  return html("div", "tiles",
    tile("Read", rate(readRate(group)), { beside: sparkline(trends.get(group.name)) }),
    tile("Greatest lag", duration(lag(group))),
    tile("State", bytes(group.state_bytes)),
    tile("Parallelism", count(group.parallelism)),
    tile("Rejected",
      count(group.inputs.length ? sum(group.inputs.map((one) => one.rejected)) : 0),
      { href: rejects, tone: rejected(group) > 0 && "warn" }),
    refused(group) > 0 && tile("Refused", count(refused(group)), { href: rejects, tone: "warn" }));
}

/** @param {Group} group */
function linkTables({ links, reads }) {
  return [
    links.length > 0 && section("Links", table("Links", links, [
      ["Link", (one) => one.name],
      ["From", (one) => one.from],
      ["To", (one) => one.to],
      ["Dispatch", (one) => one.dispatch],
      ["Rate", (one) => rate(one.rate), "number"],
      ["Tuples", (one) => count(one.tuples), "number"],
      ["Lag", (one) => duration(one.lag), "number"],
      ["Kept for replay", (one) => bytes(one.kept_bytes), "number"],
      ["Back-pressure", (one) => pressureGauge(one.backpressure), "number"],
    ])),
    reads.length > 0 && section("Links from other groups", table("Links from groups", reads, [
      ["Input", (one) => one.input],
      ["From", (one) => link(groupHref(one.group), one.stream)],
      ["Lag", (one) => duration(one.lag), "number"],
    ])),
  ];
}

/**
 * @param {World} world
 * @param {Group} group
 */
function ends({ overview }, group) {
  const streams = overview.streams.filter((stream) => stream.group === group.name);
  return html("div", "pair",
    group.inputs.length > 0 && section("Inputs", table("Inputs", group.inputs, [
      ["Input", (one) => one.name],
      ["Rate", (one) => rate(one.rate), "number"],
      ["Read", (one) => count(one.read), "number"],
      ["Rejected", (one) => count(one.rejected), "number"],
    ])),
    streams.length > 0 && section("Streams", table("Streams", streams, [
      ["Stream", (one) => link(streamHref(one.name), one.name)],
      ["Columns", (one) => one.columns?.map((column) => column.name).join(", "), "prose"],
    ])));
}

export const groupView = () => plainView((world, place) => {
  const group = world.overview.groups.find(({ name }) => name === place.get("group"));
  if (!group) {
    return empty(`There is no group "${place.get("group") ?? ""}"`, "It may have been removed. ",
      link(href({ view: "overview" }), "See all groups"));
  }
  const events = world.overview.events.filter(({ subject }) => subject === `group ${group.name}`);
  return [
    html("div", {}, html("div", "row", html("h1", {}, `Group ${group.name}`), badge(group.state)),
      group.error && notice("bad", group.error)),
    totals(world, group),
    section("Instances", instanceTable([group]) || empty("None is running")),
    linkTables(group),
    ends(world, group),
    events.length > 0 && section("Events", eventTable(events, world.overview.now)),
  ];
});
