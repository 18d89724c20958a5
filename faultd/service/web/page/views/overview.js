import { get } from "../api.js";
import { h } from "../dom.js";
import { addressOf } from "../place.js";
import { ago, counted, number, probability, spaced } from "../words.js";
import { incidentList } from "./incidents.js";
import {
  askingNext,
  chips,
  comparison,
  componentLink,
  facts,
  faultCard,
  probeLink,
  section,
  table,
} from "./parts.js";

const FAULTS_EXPLAINED = 4;
const SUSPECTS_SHOWN = 6;

export async function overview(status) {
  const faults = status.faults.toSorted((a, b) => b.failing_probes - a.failing_probes);
  // Until a fault is declared, the likeliest suspect's evidence is shown.
  const explained = faults.length ? faults.slice(0, FAULTS_EXPLAINED) : status.suspects.slice(0, 1);
  const explain = ({ component }) => get("component", { id: component });
  const [details, unexplained, lying] = await Promise.all([
    Promise.all(explained.map(explain)),
    oddProbes(status, "unexplained", "Failing, with no cause found"),
    oddProbes(status, "lying", "Probes that seem to lie"),
  ]);
  const content = [
    status.demo?.length === 0 &&
      h(
        "p.note",
        {},
        "This network is simulated. Click a component to break it, and again to repair it.",
      ),
    faults.map((fault, position) => faultCard(fault, details[position], status.time)),
    suspects(status.suspects),
    details.length === 1 && comparison(details[0]),
    askingNext(status.asking),
    !status.asking.length &&
      status.wanted_probe &&
      section("Would narrow it down", chips([status.wanted_probe], probeLink)),
    unexplained,
    lying,
    refusedResults(status),
    plannedWork(status.planned_work),
    !faults.length && (await calm(status)),
  ];
  return { content, scene: { failing: details.flatMap((detail) => detail.failing.paths) } };
}

function suspects(ranked) {
  const rows = ranked.slice(0, SUSPECTS_SHOWN).map((suspect) => [
    [
      h("span.rank", {}, suspect.rank),
      componentLink(suspect.component),
      h("small", {}, spaced(suspect.kind)),
    ],
    [
      h("meter", { value: suspect.probability, "aria-hidden": "true" }),
      h("span.count", {}, probability(suspect.probability)),
    ],
  ]);
  return rows.length > 0 && section("Suspects", table(["Rank", "Probability"], rows));
}

async function oddProbes(status, only, title) {
  if (!status.counts[only]) return null;
  const { probes, total } = await get("probes", { only, limit: 6 });
  const ids = probes.map((probe) => probe.id);
  return section(title, chips(ids, probeLink, { total, more: addressOf("probes", "", { only }) }));
}

function refusedResults({ refused, time }) {
  if (!refused) return null;
  const latest = facts([
    ["Latest", `${spaced(refused.reason)}, ${ago(refused.time, time)}`],
    ["Detail", refused.detail],
    ["Topic", refused.topic],
  ]);
  return section(`${counted(refused.total, "result")} refused`, latest);
}

function plannedWork(planned) {
  const inState = (state) => {
    const ids = planned.filter((work) => work.state === state).map((work) => work.component);
    return ids.length > 0 && chips(ids, componentLink);
  };
  const states = facts([
    ["Maintenance", inState("maintenance")],
    ["Drained", inState("drained")],
  ]);
  return planned.length > 0 && section("Planned work", states);
}

async function calm({ counts, time }) {
  const { incidents } = await get("incidents", { limit: 4 });
  const tile = (only, label) =>
    h(
      "a",
      { href: addressOf("probes", "", { only }) },
      h("strong", {}, number(counts[only])),
      label,
    );
  return [
    section(
      `Probes across ${number(counts.components)} components`,
      h(
        "div.tiles",
        {},
        tile("healthy", "healthy"),
        tile("failing", "failing"),
        tile("unknown", "unknown"),
      ),
    ),
    section("Latest incidents", incidentList(incidents, time)),
  ];
}
