// All that a search finds.

import { get } from "../api.js";
import { h } from "../dom.js";
import {
  componentLink,
  heading,
  note,
  pager,
  probeTable,
  section,
  table,
  verdictSign,
} from "../parts/basics.js";
import { addressOf } from "../place.js";
import { counted, milliseconds, number, spaced } from "../words.js";

const PAGE = 20;

export async function search(_, { id: text, parameters }) {
  const offsets = {
    components: Number(parameters.get("components")),
    probes: Number(parameters.get("probes")),
  };
  const [found, { probes, total, between }] = await Promise.all(
    Object.entries(offsets).map(([route, offset]) =>
      get(route, { search: text, offset, limit: PAGE }),
    ),
  );
  const pages = (route, all) =>
    pager(offsets[route], PAGE, all, (offset) =>
      addressOf("search", text, { ...offsets, [route]: offset }),
    );
  const row = ({ id, kind, labels }) => [
    [componentLink(id), h("small", {}, Object.values(labels).join(", "))],
    spaced(kind),
  ];
  const content = [
    heading("search", text),
    between &&
      h("p.answer", {}, verdictSign(verdictOf(between)), h("span", {}, wayInWords(between))),
    total > 0 && between && probeSection(),
    found.total > 0 &&
      section(
        counted(found.total, "component"),
        table(["Component", "Kind"], found.components.map(row)),
        pages("components", found.total),
      ),
    total > 0 && !between && probeSection(),
    !total && !found.total && !between && note("Nothing matches."),
  ];
  return { content, scene: between?.direct ? pathsOf(probes) : {} };

  function probeSection() {
    return section(counted(total, "probe"), probeTable(probes), pages("probes", total));
  }
}

export const verdictOf = ({ failing, healthy }) =>
  failing ? "failing" : healthy ? "healthy" : "unknown";

/** The answer to "how is A to B?". */
export function wayInWords({ source, target, direct, failing, healthy, unknown, ...delay }) {
  const [all, way] = [failing + healthy + unknown, `${source} to ${target}`];
  if (!all) return `No probe measures ${way}.`;
  const probes = counted(all, "probe");
  const count = failing
    ? `${number(failing)} of ${probes} failing`
    : `${number(healthy)} of ${probes} healthy`;
  if (!direct) return `No probe runs from ${way}. Through both: ${count}.`;
  const state = failing ? "is failing" : healthy ? "is well" : "has no recent result";
  const usual = delay.baseline_ms == null ? "" : `, normally ${milliseconds(delay.baseline_ms)}`;
  return `${way} ${state}: ${count}${delay.rtt_ms == null ? "" : `; ${milliseconds(delay.rtt_ms)}${usual}`}.`;
}

function pathsOf(probes) {
  const lit = (verdict) =>
    probes
      .filter((probe) => probe.verdict === verdict)
      .flatMap(({ path }) => path.map(({ component }) => ({ component, probes: 1 })));
  return { failing: lit("failing"), passing: lit("healthy"), unknown: lit("unknown") };
}
