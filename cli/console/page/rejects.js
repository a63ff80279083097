// The records that a group has rejected.
/** @import { Group, Rejects, View } from "./types" */
import { Poller } from "./api.js";
import { html, show } from "./dom.js";
import { refused, rejected } from "./figures.js";
import { compact } from "./format.js";
import { rejectsHref } from "./place.js";
import { code, empty, notice, tab, table } from "./widgets.js";

/** @param {Group} group */
const total = (group) => rejected(group) + refused(group);

/**
 * @param {Rejects | null} answer
 * @param {string} command that gives them all
 */
function list(answer, command) {
  if (!answer || answer.pending) return empty("Asking for them…");
  return [
    answer.errors.map((error) => notice("warn", `Some may be missing: ${error}`)),
    answer.rejects.length > 0 && table("Rejects", [...answer.rejects].reverse(), [
      ["Stream", (one) => one.stream],
      ["Where", (one) => [one.source, one.position].filter((part) => part).join(":"), "prose"],
      ["Reason", (one) => one.reason, "prose"],
      ["Record", (one) => code(one.text ?? ""), "prose"],
    ], true),
    html("p", "muted", "These are the latest. ", code(command), " has them all."),
  ];
}

/** @returns {View} */
export function rejectsView() {
  const [chooser, body] = [html("div"), html("div")];
  /** @type {{group: string, poller: Poller} | null} */
  let watch = null;

  /** @type {(group: string, command: string) => Poller} */
  const ask = (group, command) => {
    let pending = true;
    show(body, list(null, command));
    return new Poller({
      route: () => `api/rejects?${new URLSearchParams({ group })}`,
      answered(/** @type {Rejects} */ answer) {
        pending = answer.pending;
        show(body, list(answer, command));
      },
      refused: (why) => show(body, notice("bad", `Could not fetch them: ${why.message}.`)),
      pauseMs: () => (pending ? 500 : 2000),
    });
  };

  return {
    element: html("section", {}, html("h2", {}, "Rejects"), chooser, body),
    destroy: () => watch?.poller.stop(),
    update({ overview }, place) {
      const groups = overview.groups.filter((one) => total(one) || one.name === place.get("group"));
      const chosen = groups.find((one) => one.name === place.get("group")) ?? groups.at(0);
      show(chooser, html("nav", { class: "pills", "aria-label": "Groups" }, groups.map((one) =>
        tab(rejectsHref(one.name), one === chosen, one.name,
          html("span", "count", compact(total(one)))))));
      if (!chosen) {
        show(body, empty("No record has been rejected",
          "One that cannot be read, or comes too late, is listed here with the reason."));
      }
      if (watch?.group === chosen?.name) return;
      watch?.poller.stop();
      const command = overview.mode === "run" ? "--rejects FILE" : `weir rejects ${chosen?.name}`;
      watch = chosen ? { group: chosen.name, poller: ask(chosen.name, command) } : null;
    },
  };
}
