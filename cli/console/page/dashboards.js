// The dashboards of the cluster file.
/** @import { Dashboard, Overview, View, Wish } from "./types" */
import { html, show } from "./dom.js";
import { Panel } from "./panel.js";
import { href } from "./place.js";
import { code, empty, notice, tab } from "./widgets.js";

const EXAMPLE = `dashboard sites {
  chart mean { stream = "totals.hourly"  type = line  y = {mean}  by = site }
}`;

/**
 * @param {Dashboard["charts"][number]} chart
 * @returns {{element: HTMLElement, update(overview: Overview): void, destroy(): void}}
 */
function chartCard({ name, title, stream, type, x, y, by, rows }) {
  /** @type {Wish} */
  const wish = { type, x, y, by: by === null ? null : [by], rows, find: "" };
  const full = href({ view: "streams", stream, type, x, y, by, rows: rows ? String(rows) : null });
  const [panel, problem] = [new Panel(), html("div")];
  return {
    element: html("article", "chart card",
      html("div", "row", html("h3", "clip grow", title || name),
        html("a", { class: "muted clip", href: full }, stream)),
      problem, panel.element),
    destroy: () => panel.destroy(),
    update(overview) {
      const found = overview.streams.find((one) => one.name === stream);
      const missing = [x, ...y, by].find((wanted) =>
        wanted && found?.columns?.every((column) => column.name !== wanted));
      show(problem, !found ? empty(`There is no stream "${stream}"`, "Is its group deployed?")
        : missing && notice("warn", `It has no column "${missing}".`));
      panel.element.hidden = !found;
      if (found) panel.update(overview, found, wish);
    },
  };
}

/** @returns {View} */
export function dashboardsView() {
  const [heading, grid] = [html("div"), html("div", "dashboard")];
  /** @type {ReturnType<typeof chartCard>[]} */
  let cards = [];
  let shown = "";
  const destroy = () => cards.forEach((card) => card.destroy());
  return {
    element: html("div", {}, heading, grid),
    destroy,
    update({ overview }, place) {
      const { dashboards } = overview, wanted = place.get("dashboard");
      const chosen = dashboards.find(({ name }) => wanted === null || name === wanted);
      show(heading,
        html("div", "row wrap heading", html("h1", "grow", chosen?.title || chosen?.name),
          dashboards.length > (chosen ? 1 : 0) &&
            html("nav", { class: "pills", "aria-label": "Dashboards" }, dashboards.map((one) =>
              tab(href({ view: "dashboards", dashboard: one.name }), one === chosen,
                one.title || one.name)))),
        !chosen && empty(
          wanted === null ? "No dashboards yet" : `There is no dashboard "${wanted}"`,
          "Declare one in the cluster file, and run ", code("weir deploy"), ":",
          html("pre", {}, EXAMPLE)));
      const charts = chosen?.charts ?? [];
      if (JSON.stringify(charts) !== shown) {
        destroy();
        [shown, cards] = [JSON.stringify(charts), charts.map(chartCard)];
        grid.replaceChildren(...cards.map((card) => card.element));
      }
      for (const card of cards) card.update(overview);
    },
  };
}
