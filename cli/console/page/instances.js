// The table of instances, which a group and a host both have.
/** @import { Group, Instance } from "./types" */
import { html } from "./dom.js";
import { count, duration, rate, time, UNKNOWN } from "./format.js";
import { groupHref, hostHref } from "./place.js";
import { link, pressureGauge, table } from "./widgets.js";

/**
 * @param {number | null} perSecond
 * @param {number | null} total
 */
const flow = (perSecond, total) => [rate(perSecond), html("small", "muted", count(total))];

/**
 * @param {Group[]} groups
 * @param {(instance: Instance) => boolean} wanted
 */
export function instanceTable(groups, wanted = () => true) {
  const instances = groups.flatMap((group) =>
    group.instances.filter(wanted).map((one) => ({ ...one, group: group.name })));
  return instances.length > 0 && table("Instances", instances, [
    ["Instance", (one) => [link(groupHref(one.group), one.group), ` ${one.stage} #${one.index}`]],
    ["Worker", (one) => (one.host ? link(hostHref(one.host), one.worker ?? one.host) : UNKNOWN)],
    ["Clock (UTC)", (one) => time(one.clock)],
    ["Lag", (one) => duration(one.lag), "number"],
    ["In", (one) => flow(one.rate_in, one.tuples_in), "number"],
    ["Out", (one) => flow(one.rate_out, one.tuples_out), "number"],
    ["Back-pressure", (one) => pressureGauge(one.backpressure), "number"],
    ["Waiting for", (one) => one.waiting_for || UNKNOWN, "prose"],
  ]);
}
