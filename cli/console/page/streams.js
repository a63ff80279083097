// Any stream, as the user likes to see it.
/** @import { Stream, View } from "./types" */
import { controls, watchControls, wishAt } from "./controls.js";
import { html, show } from "./dom.js";
import { Panel } from "./panel.js";
import { groupHref, here, streamHref } from "./place.js";
import { code, empty, link, tab } from "./widgets.js";

const KINDS = { stream: "A stream", periodic: "A periodic query", changes: "A relation" };

/**
 * A list where there is room, and a menu where there is not.
 * @param {Stream[]} streams
 * @param {Stream | undefined} chosen
 */
function chooser(streams, chosen) {
  const groups = [...new Set(streams.map((stream) => stream.group))];
  return streams.length > (chosen ? 1 : 0) && [
    html("select", { "aria-label": "Stream" }, !chosen && html("option", {}, "Choose a stream"),
      streams.map(({ name }) =>
        html("option", { value: name, selected: name === chosen?.name }, name))),
    html("nav", { "aria-label": "Streams" }, groups.map((group) => [
      groups.length > 1 && html("h2", "clip", group),
      streams.filter((stream) => stream.group === group).map((stream) =>
        tab(streamHref(stream.name), stream === chosen, stream.name.slice(group.length + 1))),
    ])),
  ];
}

/** @param {string | null} wanted */
function absence(wanted) {
  return wanted === null
    ? empty("No streams yet", "Each ", code("REGISTER QUERY"), " of a deployed group is one.")
    : empty(`There is no stream "${wanted}"`, "Its group may have been changed or removed.");
}

/** @returns {View} */
export function streamsView() {
  const [side, heading, tools] = [html("aside"), html("div"), html("div", "controls")];
  const card = html("div", "viewer card");
  /** @type {{name: string, panel: Panel} | null} */
  let open = null;

  const showControls = () => {
    const { sample, choice, paused = false } = open?.panel ?? {};
    show(tools, sample && choice && controls(sample, choice, here(), paused));
  };
  watchControls(tools, () => {
    if (open) open.panel.paused = !open.panel.paused;
  });
  side.addEventListener("change", ({ target }) => {
    if (target instanceof HTMLSelectElement) location.assign(streamHref(target.value));
  });

  return {
    element: html("div", "streams", side, html("div", "grow", heading, card)),
    destroy: () => open?.panel.destroy(),
    update({ overview }, place) {
      const { streams } = overview, wanted = place.get("stream");
      const stream = wanted === null ? streams.find(({ main }) => main) ?? streams.at(0)
        : streams.find(({ name }) => name === wanted);
      show(side, chooser(streams, stream));
      show(heading, !stream ? absence(wanted) : html("div", "row wrap heading",
        html("h1", {}, overview.mode === "run" ? stream.name.replace("run.", "") : stream.name),
        html("span", "muted", KINDS[stream.kind], overview.mode === "cluster" &&
          [" of group ", link(groupHref(stream.group), stream.group)], ". Times are UTC.")));
      if (open?.name !== stream?.name) {
        open?.panel.destroy();
        open = stream ? { name: stream.name, panel: new Panel(showControls) } : null;
        card.replaceChildren(...open ? [tools, open.panel.element] : []);
      }
      if (stream) open?.panel.update(overview, stream, wishAt(place));
    },
  };
}
