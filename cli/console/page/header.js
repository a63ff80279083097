// The tabs, and whether what they show can be believed.
/** @import { Overview, World } from "./types" */
/** @import { Refusal } from "./api.js" */
import { html } from "./dom.js";
import { exceptions, rejected, sum } from "./figures.js";
import { compact, time } from "./format.js";
import { href } from "./place.js";
import { badge, code, notice, tab } from "./widgets.js";

/**
 * @param {World} world
 * @param {string} current
 */
function tabs({ overview, replication }, current) {
  const cluster = overview.mode === "cluster";
  const within = current === "group" || current === "host" ? "overview" : current;
  /** @type {(view: string, title: string, amount?: number | null) => HTMLElement} */
  const one = (view, title, amount) => tab(href({ view }), view === within, title,
    amount ? html("span", "count", compact(amount)) : null);
  return html("nav", { "aria-label": "Views" },
    one("overview", "Overview"),
    one("streams", "Streams"),
    cluster && one("dashboards", "Dashboards"),
    cluster && one("events", "Events"),
    one("rejects", "Rejects", sum(overview.groups.map(rejected))),
    (cluster || Boolean(replication?.targets.length)) &&
      one("replication", "Replication", exceptions(replication)));
}

/**
 * @param {World | null} world
 * @param {string} view
 * @param {Refusal | null} refusal
 */
export function header(world, view, refusal) {
  const brand = html("a", { class: "brand", href: "#" },
    html("img", { src: "icon.svg", alt: "", width: 22, height: 22 }), html("strong", {}, "Weir"),
    html("span", "muted clip", world?.overview.name));
  if (!world) return brand;
  const { mode, host, now, stale } = world.overview;
  return [brand, tabs(world, view), html("div", "pulse",
    html("span", "muted", mode === "cluster" && `from ${host} · `, `${time(now).slice(11)} UTC`),
    badge(refusal ? "offline" : stale ? "stale" : "live"))];
}

/**
 * @param {Overview | null} overview the last that came
 * @param {Refusal | null} refusal
 */
export function banner(overview, refusal) {
  if (refusal) {
    return notice("bad", html("strong", {}, `No news: ${refusal.message}. `),
      overview && `This is how things stood at ${time(overview.now)} UTC. `, "Trying again. ",
      overview?.mode === "run" && "The run may have been stopped.",
      overview?.mode === "cluster" && [code("weir console"), " finds a host that is up."]);
  }
  return overview?.stale && notice("warn",
    html("strong", {}, `Host ${overview.host} may be out of date: `), overview.stale);
}
