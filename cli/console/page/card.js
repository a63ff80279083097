// One group in the graph: its inputs, its stages and their links, and its streams.
/** @import { Content, Group, Instance, Link, World } from "./types" */
import { html } from "./dom.js";
import { lag, most, pressure, readRate, rejected } from "./figures.js";
import { compact, duration, rate } from "./format.js";
import { groupHref, hostHref, rejectsHref, streamHref } from "./place.js";
import { sparkline } from "./trend.js";
import { badge, pressureGauge } from "./widgets.js";

const MOST_CHIPS = 8;

/**
 * The name of a place where an arrow may start or end.
 * @param {string[]} parts
 */
export const port = (...parts) => JSON.stringify(parts);

/** @param {number | null} seconds */
const lagNote = (seconds) => seconds !== null && html("span",
  { class: "muted", title: "How far its clock is behind the most advanced that feeds it" },
  `lag ${duration(seconds)}`);

/**
 * @param {Group} group
 * @param {number | null} amount
 */
const rejectsNote = (group, amount) => Boolean(amount) &&
  html("a", { class: "warn", href: rejectsHref(group.name) }, `${compact(amount)} rejected`);

/** @param {Content[]} chips */
function chipRow(chips) {
  const more = chips.length - MOST_CHIPS;
  return html("span", "chips grow", chips.slice(0, MOST_CHIPS),
    more > 0 && html("span", "muted", `+${more}`));
}

/**
 * @param {World} world
 * @param {Instance[]} instances
 */
function hostChips({ overview }, instances) {
  const chips = overview.hosts.flatMap(({ name, state }) => {
    const amount = instances.filter((one) => one.host === name).length;
    return amount ? [{ name, state, amount }] : [];
  }).sort((a, b) => Number(b.state === "down") - Number(a.state === "down"));
  return chipRow(chips.map(({ name, state, amount }) =>
    html("a", { class: `chip ${state}`, href: hostHref(name), title: `Host ${name} is ${state}` },
      name, amount > 1 && ` ×${amount}`)));
}

/** @param {Group} group */
function inputRows(group) {
  return group.inputs.map((input) => {
    const { name, rate: flow } = input;
    const reads = group.reads.filter((one) => one.input === name);
    return html("div", { class: "row input", "data-port": port(group.name, "input", name) },
      html("span", "muted", "in"),
      html("span", { class: "clip grow", title: name },
        reads.map((read) => read.stream).join(", ") || name),
      rejectsNote(group, input.rejected), lagNote(most(reads.map((read) => read.lag))),
      html("span", "figure",
        flow || !input.read ? rate(flow) : `${compact(input.read)} read`));
  });
}

/**
 * @param {Group} group
 * @param {Link} link
 */
function linkRow(group, link) {
  const id = port(group.name, "link", String(group.links.indexOf(link)));
  return html("div", { class: "row link", "data-port": id },
    html("span", { class: "muted clip grow", title: `${link.name}, from ${link.from}` },
      link.dispatch),
    pressureGauge(link.backpressure), html("span", "figure", rate(link.rate)));
}

/**
 * @param {World} world
 * @param {Group} group
 * @param {string} stage
 */
function stageBox(world, group, stage) {
  const instances = group.instances.filter((one) => one.stage === stage);
  const wait = instances.find((one) => one.waiting_for)?.waiting_for;
  return html("div", "stage",
    group.links.filter((link) => link.to === stage).map((link) => linkRow(group, link)),
    html("div", { class: "row", "data-port": port(group.name, "stage", stage) },
      html("strong", {}, stage), hostChips(world, instances),
      lagNote(most(instances.map((one) => one.lag)))),
    wait && html("div", { class: "row muted wait", title: wait },
      html("span", "clip", `waits for ${wait}`)));
}

/**
 * @param {World} world
 * @param {Group} group
 */
function details(world, group) {
  const streams = world.overview.streams.filter((stream) => stream.group === group.name);
  return [
    inputRows(group),
    html("div", "stages", group.stages.map((stage) => stageBox(world, group, stage.name))),
    streams.length > 0 && html("div", "row", html("span", "muted", "out"),
      chipRow(streams.map(({ name }) => html("a", { class: "clip", href: streamHref(name) },
        name.slice(group.name.length + 1))))),
  ];
}

/** @param {Group} group */
function summary(group) {
  return html("div", "row",
    html("span", "grow", rate(readRate(group))), rejectsNote(group, rejected(group)),
    lagNote(lag(group)), Boolean(pressure(group)) && pressureGauge(pressure(group)));
}

/**
 * @param {World} world
 * @param {Group} group
 * @param {boolean} detailed
 */
export function groupCard(world, group, detailed) {
  return html("article", `group card ${group.state} ${detailed ? "detailed" : ""}`,
    html("div", { class: "row title", "data-port": port(group.name) },
      html("h3", "clip grow", html("a", { href: groupHref(group.name) }, group.name)),
      group.state === "running" && sparkline(world.trends.get(group.name)), badge(group.state)),
    group.error && html("div", { class: "row bad", title: group.error },
      html("span", "clip", group.error)),
    detailed ? details(world, group) : summary(group));
}
