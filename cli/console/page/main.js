// Polls the server, and keeps the view that the URL names up to date.
/** @import { Overview, Replication, View, World } from "./types" */
/** @import { Refusal } from "./api.js" */
import { Poller } from "./api.js";
import { dashboardsView } from "./dashboards.js";
import { show } from "./dom.js";
import { eventsView } from "./events.js";
import { groupView } from "./group.js";
import { banner, header } from "./header.js";
import { hostView } from "./host.js";
import { overviewView } from "./overview.js";
import { here } from "./place.js";
import { rejectsView } from "./rejects.js";
import { replicationView } from "./replication.js";
import { streamsView } from "./streams.js";
import { takeTokenFromUrl, tokenForm } from "./token.js";
import { extendTrends } from "./trend.js";

/** @type {Map<string, () => View>} */
const VIEWS = new Map(Object.entries({
  overview: overviewView, group: groupView, host: hostView, streams: streamsView,
  dashboards: dashboardsView, events: eventsView, rejects: rejectsView,
  replication: replicationView,
}));
const TOKEN = "token";

/** @param {string} id */
const part = (id) => /** @type {HTMLElement} */ (document.getElementById(id));

/** @type {Overview | null} */
let overview = null;
/** @type {Replication | null} */
let replication = null;
/** @type {Refusal | null} */
let refusal = null;
/** @type {World["trends"]} */
let trends = new Map();
/** @type {{name: string, view: Omit<View, "update"> & Partial<View>} | null} */
let open = null;

/** @param {URLSearchParams} place */
function viewName(place) {
  if (refusal?.status === 401) return TOKEN;
  const name = place.get("view") ?? "";
  if (VIEWS.has(name)) return name;
  return overview?.mode === "run" ? "streams" : "overview";
}

/** @param {string} name */
function openView(name) {
  if (open?.name === name) return open.view;
  open?.view.destroy?.();
  open = { name, view: VIEWS.get(name)?.() ?? { element: tokenForm(askAgain) } };
  part("view").replaceChildren(open.view.element);
  scrollTo(0, 0);
  return open.view;
}

function render() {
  const place = here(), name = viewName(place);
  const world = overview && name !== TOKEN ? { overview, replication, trends } : null;
  document.title = overview ? `${overview.name} · Weir` : "Weir";
  document.body.classList.toggle("outdated", Boolean(world && (refusal || overview?.stale)));
  show(part("header"), header(world, name, refusal));
  show(part("banner"), name !== TOKEN && banner(overview, refusal));
  if (world) openView(name).update?.(world, place);
  else if (name === TOKEN) openView(name);
}

function askAgain() {
  for (const poller of pollers) poller.askNow();
}

await takeTokenFromUrl();

const pollers = [
  new Poller({
    route: () => "api/overview",
    answered(/** @type {Overview} */ answer) {
      [overview, refusal, trends] = [answer, null, extendTrends(trends, answer)];
      render();
    },
    refused(why) {
      refusal = why;
      render();
    },
    pauseMs: () => (refusal?.status === 401 ? 30000 : 1000),
  }),
  // Each of these makes the server connect to databases, so they are few.
  new Poller({
    route: () => "api/replication",
    answered(/** @type {Replication} */ answer) {
      replication = answer;
      render();
    },
    refused() {
      replication = null;
    },
    pauseMs: () => (replication?.pending ? 500 : 5000),
  }),
];

addEventListener("hashchange", async () => {
  if (here().has("token") && await takeTokenFromUrl()) askAgain();
  render();
});
