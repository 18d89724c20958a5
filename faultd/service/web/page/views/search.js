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
import { capital, counted, milliseconds, number, spaced } from "../words.js";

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
    between?.faults.length > 0 && section("Incidents", between.faults.map(faultLink)),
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

function verdictOf({ failing, healthy, faults, avoided }) {
  if (failing || faults.some(({ crossed }) => crossed)) return "failing";
  return avoided.length ? "rerouted" : healthy ? "healthy" : "unknown";
}

/** The answer to "how is A to B?". */
export function wayInWords({ source, target, direct, failing, healthy, unknown, ...found }) {
  const [all, way] = [failing + healthy + unknown, `${source} to ${target}`];
  if (!all) return `No probe measures ${way}.`;
  const probes = counted(all, "probe");
  const count = failing
    ? `${number(failing)} of ${probes} failing`
    : `${number(healthy)} of ${probes} healthy`;
  const crossed = found.faults.filter((fault) => fault.crossed);
  const round = found.avoided.length > 0 && `rerouted around ${firstFew(found.avoided)}`;
  const causes = [
    crossed.length > 0 && `On the way, ${firstFew(crossed.map((fault) => fault.description))}.`,
    round && (!direct || failing || crossed.length > 0) && `It is ${round}.`,
  ].filter(Boolean);
  if (!direct) return [`No probe runs from ${way}. Through both: ${count}.`, ...causes].join(" ");
  const state = [
    failing && "is failing",
    crossed.length && "crosses a fault",
    round && `is ${round}`,
    healthy ? "is well" : "has no recent result",
  ].find(Boolean);
  const usual = found.baseline_ms == null ? "" : `, normally ${milliseconds(found.baseline_ms)}`;
  const delay = found.rtt_ms == null ? "" : `; ${milliseconds(found.rtt_ms)}${usual}`;
  return [`${way} ${state}: ${count}${delay}.`, ...causes].join(" ");
}

const firstFew = (words) =>
  words.slice(0, 2).join(" and ") + (words.length > 2 ? ` and ${words.length - 2} more` : "");

const faultLink = ({ id, description }) =>
  h("p", {}, h("a", { href: addressOf("incident", id) }, capital(description)));

function pathsOf(probes) {
  const lit = (verdict) =>
    probes
      .filter((probe) => probe.verdict === verdict)
      .flatMap(({ path }) => path.map(({ component }) => ({ component, probes: 1 })));
  return { failing: lit("failing"), passing: lit("healthy"), unknown: lit("unknown") };
}
