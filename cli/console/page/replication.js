// Replication's sources and subscriptions, and the changes that a target would not take.
/** @import { Replication } from "./types" */
import { html } from "./dom.js";
import { exceptions } from "./figures.js";
import { bytes, count, time, UNKNOWN } from "./format.js";
import { badge, code, empty, plainView, section, table } from "./widgets.js";

/** @param {string | null} text */
const problem = (text) => (text ? html("span", "bad", text) : UNKNOWN);

/** @param {Replication} replication */
function sourceTables({ sources }) {
  const subscriptions = sources.flatMap((source) =>
    source.subscriptions.map((one) => ({ ...one, source: source.name })));
  return [
    sources.length > 0 && section("Sources", table("Sources", sources, [
      ["Source", (one) => one.name],
      ["Slot", (one) => one.slot],
      ["Capture", (one) => badge(one.capture)],
      ["Distribution", (one) => badge(one.distribution)],
      ["Behind", (one) => bytes(one.lag_bytes), "number"],
      ["Log kept at the source", (one) => bytes(one.retained_bytes), "number"],
      ["Problem", (one) => problem(one.error), "prose"],
    ])),
    subscriptions.length > 0 && section("Subscriptions", table("Subscriptions", subscriptions, [
      ["Subscription", (one) => one.name],
      ["Source", (one) => one.source],
      ["Phase", (one) => one.phase ?? UNKNOWN],
      ["Problem", (one) => problem(one.problem), "prose"],
    ])),
  ];
}

/** @param {Replication} replication */
function exceptionList(replication) {
  const listed = replication.exceptions, all = exceptions(replication);
  if (!listed.length) {
    return replication.targets.some((target) => target.error)
      ? empty("None in the targets that could be asked") : empty("None is waiting");
  }
  return [
    table("Exceptions", listed, [
      ["ID", (one) => String(one.id), "number"],
      ["Time (UTC)", (one) => time(one.time)],
      ["Target", (one) => one.target, "prose"],
      ["Change", (one) => `${one.operation} in ${one.table}`],
      ["Row", (one) => code(one.row ?? one.key), "prose"],
      ["Error", (one) => one.error ?? "waits behind an earlier change of its key", "prose"],
    ]),
    html("p", "muted", all > listed.length && `These are ${listed.length} of ${count(all)}. `,
      "Settle one with ", code("weir exceptions retry ID"), " or ",
      code("weir exceptions ignore ID"), "."),
  ];
}

export const replicationView = () => plainView(({ replication }) => {
  if (!replication || replication.pending) return empty("Asking the databases…");
  if (!replication.sources.length && !replication.targets.length) {
    return empty("Nothing is replicated", "A ", code("source"), " and a ", code("subscription"),
      " in the cluster file keep a copy of PostgreSQL tables in another database.");
  }
  return [
    sourceTables(replication),
    replication.targets.length > 0 && section("Targets", table("Targets", replication.targets, [
      ["Target", (one) => one.target, "prose"],
      ["Exceptions", (one) => count(one.exceptions), "number"],
      ["Problem", (one) => problem(one.error), "prose"],
    ])),
    section("Exceptions", exceptionList(replication)),
  ];
});
