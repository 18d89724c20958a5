// For a topology without a graph: probes in rows, and the components they depend on in columns.
// The broken component is the column with all of the failures and none of the passes.

import { get } from "./api.js";
import { h } from "./dom.js";
import { marksOf } from "./marks.js";
import { componentLink, probeLink, verdictSign } from "./parts/basics.js";
import { counted, number, percent } from "./words.js";

const MAX_ROWS = 40;
const MAX_COLUMNS = 150;
const LEADING = ["fault", "suspect", "selected"];
const DOTS = { failing: "✕", healthy: "●", unknown: "○" };

export async function matrix(status, scene) {
  const marks = marksOf(status, scene);
  const { probes, total } = await rows(status, scene);
  const crossed = new Set(probes.flatMap((probe) => probe.path.map((hop) => hop.component)));
  const marked = [...marks.keys()].filter((id) => crossed.has(id));
  const kept = new Set([...new Set([...marked, ...crossed])].slice(0, MAX_COLUMNS));
  // What is broken or chosen comes first, since the rest may run off the screen.
  const leading = marked.filter((id) => kept.has(id) && LEADING.includes(marks.get(id).tone));
  const columns = [...new Set([...leading, ...[...kept].sort()])];
  const tone = (id) => ({ class: marks.get(id)?.tone, "data-component": id });

  const heading = (id) => {
    const note = marks.get(id)?.note;
    return h(
      "th",
      { scope: "col", ...tone(id) },
      h("div", { title: id }, componentLink(id), note && h("small", {}, note)),
    );
  };
  const row = (probe) => {
    const shares = new Map(probe.path.map((hop) => [hop.component, hop.share]));
    return h(
      "tr",
      { class: probe.id === scene.probe?.id && "selected" },
      h("th", { scope: "row", title: probe.id }, verdictSign(probe.verdict), probeLink(probe.id)),
      columns.map((id) => h("td", tone(id), shares.has(id) && dot(probe.verdict, shares.get(id)))),
    );
  };
  const omissions = [
    total > probes.length && `${probes.length} of ${counted(total, "probe")}, failing ones first.`,
    crossed.size > columns.length &&
      `${columns.length} of their ${number(crossed.size)} components, suspects first.`,
  ].filter(Boolean);
  return [
    h("h2", {}, "What each probe depends on"),
    h(
      "p.note",
      {},
      omissions.length
        ? `${omissions.join(" ")} Search to see others.`
        : `${counted(total, "probe")} and ${counted(columns.length, "component")}.`,
    ),
    h(
      "table",
      {},
      h("thead", {}, h("tr", {}, h("td"), columns.map(heading))),
      h("tbody", {}, probes.map(row)),
    ),
  ];
}

/** All probes where they fit, and otherwise those that bear on the scene. */
async function rows(status, scene) {
  const crowded = status.counts.probes > MAX_ROWS;
  if (crowded && scene.probe) return { probes: [scene.probe], total: status.counts.probes };
  return get("probes", { limit: MAX_ROWS, component: crowded ? scene.selected : null });
}

function dot(verdict, share) {
  return h(`span.dot.${verdict}`, {}, DOTS[verdict], share < 1 && h("small", {}, percent(share)));
}
