import { get } from "../api.js";
import { h } from "../dom.js";
import {
  agentLink,
  andMore,
  askingNext,
  chips,
  componentLink,
  facts,
  note,
  probeLink,
  section,
  table,
} from "../parts/basics.js";
import { comparison, faultCard, losingProbes, membersOf } from "../parts/fault.js";
import { bypassedList, incidentList, windowList } from "../parts/lists.js";
import { addressOf } from "../place.js";
import { ago, capital, counted, number, probability, spaced } from "../words.js";
import { standingWork } from "./work.js";

const FAULTS_EXPLAINED = 4;
const SUSPECTS_SHOWN = 6;
const LISTED = 4;

const worstFirst = (a, b) =>
  a.severity.localeCompare(b.severity) || b.failing_probes - a.failing_probes;

export async function overview(status) {
  const faults = status.faults.toSorted(worstFirst);
  // Until a fault is declared, the likeliest suspect's evidence is shown.
  const explained = faults.length ? faults.slice(0, FAULTS_EXPLAINED) : status.suspects.slice(0, 1);
  const [details, { incidents }, { windows }, ...odd] = await Promise.all([
    Promise.all(explained.map(({ component }) => get("component", { id: component }))),
    get("incidents", { limit: Math.min(1000, faults.length + LISTED) }),
    get("maintenance"),
    oddProbes(status, "unexplained", "Failing, with no cause found"),
    oddProbes(status, "lying", "Probes that seem to lie"),
    oddProbes(status, "errored", "Probes that cannot be run"),
  ]);
  const named = new Set(faults.flatMap(membersOf));
  const bypassed = status.bypassed.filter(({ component }) => !named.has(component));
  const leftOut = status.counts.bypassed_links - status.bypassed.length;
  const record = (fault) => incidents.find(({ id }) => id === fault.id);
  const standing = standingWork(status, windows);
  const past = incidents.filter((one) => one.closed != null).slice(0, LISTED);
  const content = [
    status.troubles.map(({ description }) => h("p.trouble", { role: "alert" }, description)),
    status.demo?.length === 0 &&
      note("This network is simulated. Click a component to break it, and again to repair it."),
    faults.map((fault, position) => faultCard(fault, status, details[position], record(fault))),
    status.example ? firstResult(status) : lostSight(status.sight),
    status.suspects.some(({ component }) => !named.has(component)) && suspects(status.suspects),
    details.length === 1 && comparison(details[0]),
    faults.length === 1 && losingProbes(faults[0]),
    askingNext(status.asking),
    !status.asking.length &&
      status.wanted_probe &&
      section("Would narrow it down", chips([status.wanted_probe], probeLink)),
    bypassed.length > 0 &&
      section(
        "Links that routing avoids",
        bypassedList(bypassed.slice(0, LISTED)),
        andMore(LISTED, bypassed.length + leftOut, addressOf("routes")),
      ),
    odd,
    refusedResults(status),
    unmatchedReports(status),
    (windows.length > 0 || standing) &&
      section(
        "Planned work",
        windowList(windows.slice(0, LISTED), status.time),
        andMore(LISTED, windows.length, addressOf("work")),
        standing,
      ),
    !faults.length && probeTiles(status.counts),
    (!faults.length || past.length > 0) && section("Latest incidents", incidentList(past)),
  ];
  return { content, scene: { failing: details.flatMap((detail) => detail.failing.paths) } };
}

function firstResult({ example }) {
  return section(
    "No result has arrived yet",
    example.agent_command && [
      h("p", {}, "Start an agent on its host, and it runs the probes that faultd asks for:"),
      h("pre", {}, example.agent_command),
    ],
    h("p", {}, "Any program can send results over MQTT. To try one by hand:"),
    h("pre", {}, example.result_command),
  );
}

function lostSight({ whole, description, unseen, agents_out: agents, watched, seen }) {
  if (whole) return null;
  const more = addressOf("coverage");
  return section(
    "What faultd cannot see",
    h("p", {}, `${description.startsWith("faultd") ? description : capital(description)}.`),
    facts([
      ["Agents", agents.length > 0 && chips(agents, agentLink, { more: addressOf("agents") })],
      [
        "Unseen",
        unseen.length > 0 && chips(unseen, componentLink, { total: watched - seen, more }),
      ],
    ]),
  );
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
  return section("Suspects", table(["Rank", "Probability"], rows));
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

function unmatchedReports({ device_reports: { unmatched }, time: now }) {
  const entry = ({ description, count, source, time }) =>
    h(
      "li",
      {},
      h("p.text", {}, description),
      h("small", {}, `${counted(count, "report")} from ${source}, last ${ago(time, now)}`),
    );
  const list = (some) => h("ul.entries.unmatched", {}, some.map(entry));
  const rest = unmatched.slice(LISTED);
  return (
    unmatched.length > 0 &&
    section(
      "Devices' reports that fit nothing",
      list(unmatched.slice(0, LISTED)),
      rest.length > 0 && h("details", {}, h("summary", {}, `${rest.length} more`), list(rest)),
    )
  );
}

function probeTiles(counts) {
  const tile = (only) =>
    h(
      "a",
      { href: addressOf("probes", "", { only }) },
      h("strong", {}, number(counts[only])),
      only,
    );
  return section("Probes", h("div.tiles", {}, ["healthy", "failing", "unknown"].map(tile)));
}
