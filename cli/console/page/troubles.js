// Gathers what an operator should look at, the worst first.
/** @import { Group, Host, Replication, Tone, World } from "./types" */
import { html } from "./dom.js";
import { exceptions, PRESSED, pressure, refused, sum } from "./figures.js";
import { plural } from "./format.js";
import { groupHref, hostHref, href } from "./place.js";
import { link } from "./widgets.js";

const MOST_LISTED = 8;

/** @typedef {[Tone, string | false | 0 | null | undefined]} Finding a trouble, if it has text */

/**
 * @param {string} subject
 * @param {string} where
 * @param {Finding[]} findings
 */
function about(subject, where, findings) {
  return findings.flatMap(([tone, text]) => (text ? [{ subject, where, tone, text }] : []));
}

/** @param {Host} host */
function ofHost({ name, state, workers, logs }) {
  const lost = workers.filter((worker) => worker.given_up).map((worker) => worker.name);
  const held = logs?.find((log) => log.trouble);
  return about(`Host ${name}`, hostHref(name), [
    ["bad", state === "down" && "is down"],
    ["bad", lost.length && `has given up on worker ${lost.join(", ")}`],
    ["warn", held && `holds up log ${held.log}: ${held.trouble}`],
  ]);
}

/** @param {Group} group */
function ofGroup(group) {
  const wait = group.instances.find((one) => one.waiting_for)?.waiting_for;
  const share = group.state === "running" ? pressure(group) ?? 0 : 0;
  const dropped = sum(group.instances.map((one) => one.dropped));
  return about(`Group ${group.name}`, groupHref(group.name), [
    ["bad", group.state === "failed" && `has failed: ${group.error}`],
    ["warn", group.state === "starting" && `is starting${wait ? `, and waits for ${wait}` : ""}`],
    ["warn", share >= PRESSED && `is held back ${Math.round(share * 100)}% of the time`],
    ["warn", refused(group) && `has had ${plural(refused(group), "row")} refused by its outputs`],
    ["warn", dropped && `has dropped ${plural(dropped, "row")}`],
  ]);
}

/** @param {Replication} replication */
function ofReplication(replication) {
  const where = href({ view: "replication" }), waiting = exceptions(replication);
  return [
    ...about("Replication", where, [["warn", waiting && `has ${plural(waiting, "exception")}`]]),
    ...replication.targets.flatMap(({ target, reachable, error }) =>
      about(`Target ${target}`, where, [["bad", reachable === 0 && `cannot be asked: ${error}`]])),
    ...replication.sources.flatMap(({ name, error, subscriptions }) => [
      ...about(`Source ${name}`, where, [["bad", error && `cannot be asked: ${error}`]]),
      ...subscriptions.flatMap((one) => about(`Subscription ${one.name}`, where,
        [["warn", one.problem && `has a problem: ${one.problem}`]])),
    ]),
  ];
}

/** @param {World} world */
export function troubleList({ overview, replication }) {
  const troubles = [
    ...overview.hosts.flatMap(ofHost),
    ...overview.groups.flatMap(ofGroup),
    ...(replication ? ofReplication(replication) : []),
  ].sort((a, b) => Number(b.tone === "bad") - Number(a.tone === "bad"));
  const more = troubles.length - MOST_LISTED;
  return troubles.length > 0 &&
    html("ul", { class: "troubles card", "aria-label": "Needs attention" },
      troubles.slice(0, MOST_LISTED).map(({ subject, where, tone, text }) =>
        html("li", tone, html("span", {}, link(where, subject), ` ${text}`))),
      more > 0 && html("li", "idle", html("span", "muted", `and ${more} more`)));
}
