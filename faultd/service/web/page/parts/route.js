// A probe's paths, hop by hop.

import { h } from "../dom.js";
import { clock, duration, percent } from "../words.js";
import { componentLink, pill, section } from "./basics.js";

const MOST_SIDE_BY_SIDE = 4;

export const hopsOf = (way) => way.stages.flat();
const linksOf = (path) => [...hopsOf(path.out), ...hopsOf(path.back)].map((hop) => hop.component);

/** The present path drawn out and back, and the earlier ones in a line each. */
export function paths([present, ...earlier], marks) {
  const kept = new Set(linksOf(present));
  const since = present.since != null && h("small", {}, ` since ${clock(present.since)}`);
  const ways = [drawn("Out", present.out, marks), drawn("Back", present.back, marks)];
  const list = earlier.map((path) => past(path, kept));
  return [
    section(["Path", since], h("div.ways", {}, ways)),
    earlier.length > 0 && section("Earlier paths", h("ol.entries.earlier", {}, list)),
  ];
}

/** The nodes of each step, from the first stage's sources to the last one's targets. */
function stopsOf({ stages }) {
  const distinct = (stage, end) => [...new Set(stage.map((hop) => hop[end]))];
  const rest = stages.map((stage) => distinct(stage, "target"));
  return stages.length ? [distinct(stages[0], "source"), ...rest] : [];
}

function firstFew(items, draw) {
  const rest = items.length - MOST_SIDE_BY_SIDE;
  return [items.slice(0, MOST_SIDE_BY_SIDE).map(draw), rest > 0 && h("small", {}, `+${rest} more`)];
}

function drawn(title, way, marks) {
  const isBroken = (id) => marks.get(id)?.tone === "fault";
  const named = (id, share = 1) =>
    h(
      "span",
      { class: isBroken(id) && "broken" },
      componentLink(id),
      share < 1 && h("small", {}, ` ${percent(share)}`),
      isBroken(id) && pill("bad", marks.get(id).note),
    );
  const steps = stopsOf(way).map((nodes, position) => {
    const stage = way.stages[position];
    return [
      h(
        "li.stop",
        {},
        firstFew(nodes, (id) => named(id)),
      ),
      stage &&
        h(
          "li.hop",
          {},
          firstFew(stage, (hop) => named(hop.component, hop.share)),
        ),
    ];
  });
  const source = h("small", {}, way.traced ? " traced" : " computed");
  return h("div", {}, h("h4", {}, title, source), h("ol.way", { "aria-label": title }, steps));
}

function past(path, kept) {
  const line = (way) => stopsOf(way).map((nodes) => nodes.join(" | "));
  const [out, back] = [line(path.out), line(path.back)];
  const left = [...new Set(linksOf(path))].filter((link) => !kept.has(link));
  const lasted = path.since == null ? "" : `, for ${duration(path.until - path.since)}`;
  return h(
    "li",
    {},
    h("p", {}, out.join(" → ")),
    back.toReversed().join() !== out.join() && h("p", {}, "Back: ", back.join(" → ")),
    h("small", {}, `Until ${clock(path.until)}${lasted}`),
    left.length > 0 && h("p.note.spread", {}, "No longer crossed:", firstFew(left, componentLink)),
  );
}
