// What is broken, how sure faultd is, and why.

import { h } from "../dom.js";
import { addressOf } from "../place.js";
import { ago, capital, clock, counted, number, percent, probability } from "../words.js";
import {
  action,
  andMore,
  chips,
  componentLink,
  facts,
  heading,
  pill,
  probeLink,
  section,
  table,
} from "./basics.js";

/** The evidence cannot tell a group's members apart, so none of them is singled out. */
export const membersOf = (fault) => [fault.component, ...fault.alternatives].toSorted();

export function faultHeading(fault) {
  const members = membersOf(fault);
  if (members.length === 1) return heading(fault.kind, componentLink(fault.component));
  const kind = `one of these ${number(members.length)}`;
  if (members.length > 3) return [h("p.kind", {}, kind), chips(members, componentLink)];
  return heading(
    kind,
    members.map((id, position) => [position > 0 && h("small", {}, " or "), componentLink(id)]),
  );
}

/** Such as "Losing 0.5% of packets from a to b". */
export const conditionOf = (fault) => capital(fault.condition.replace(/^(is|has) /, ""));

const lossRange = ({ ratio, lowest, highest }) =>
  `${percent(ratio)}, likely between ${percent(lowest)} and ${percent(highest)}`;

export const lossFacts = (fault) => [
  ["Loss", fault.loss && lossRange(fault.loss)],
  [
    "Direction",
    fault.direction_unknown && "Unknown so far. Only losses on UDP flows can tell it.",
  ],
];

export const hintFact = ({ hints }) => [
  "Look at",
  hints.length > 0 && hints.map((hint) => h("p", {}, hint)),
];

/** No one probe fails under slight loss, so its evidence is in the counts. */
export function losingProbes({ losing, failing_probes: total }) {
  const row = ({ probe, lost, sent }) => [
    probeLink(probe),
    ...[lost, sent].map(number),
    percent(sent ? lost / sent : null),
  ];
  return (
    losing.length > 0 &&
    section(
      `Probes that lose packets across it (${number(Math.max(total, losing.length))})`,
      table(["Worst first", "Lost", "Sent", "Loss"], losing.map(row), "losing"),
      andMore(losing.length, total),
    )
  );
}

export const acknowledgement = ({ owner }) =>
  pill("quiet", owner ? `Acknowledged by ${owner}` : "Acknowledged");

/** What can be done about an open incident. Each dialog is told what it acts on. */
export function incidentActions(fault, owner) {
  const given = { id: fault.id, what: fault.description };
  return [
    fault.acknowledged
      ? action("takeOver", "Take over", { ...given, owner })
      : action("acknowledge", "Acknowledge", given, "primary"),
    fault.can_accept && action("acceptLevel", "Accept as normal", given),
    action("addNote", "Add a note", given),
    action("planWork", "Plan work", { component: fault.component }),
  ];
}

const lastNote = ({ text, by, time }, now) => [
  h("p.text", {}, text),
  h("small", {}, [by, ago(time, now)].filter(Boolean).join(", ")),
];

/** `detail` is the component's answer, and `record` the incident's, where they are at hand. */
export function faultCard(fault, status, detail, record) {
  const isGroup = fault.alternatives.length > 0;
  const bypassed = status.bypassed.find(({ component }) => component === fault.component);
  const isUnseen = !fault.failing_probes && !bypassed && !fault.loss && !fault.reports.length;
  return h(
    `article.fault.${fault.severity}`,
    {},
    h(
      "div.headline",
      {},
      h("div", {}, faultHeading(fault), h("p.condition", {}, conditionOf(fault))),
      h(
        "p.sure",
        {},
        h("strong", {}, probability(fault.probability)),
        isUnseen ? "when last seen" : "probability",
      ),
    ),
    facts([
      ["Since", `${clock(fault.since)}, ${ago(fault.since, status.time)}`],
      ["First seen", fault.started < fault.since && clock(fault.started)],
      ...lossFacts(fault),
      ["Why", why(fault, detail, bypassed).map((line) => h("p", {}, line))],
      hintFact(fault),
      ["Impact", record?.impact_summary.length && record.impact_summary.map((s) => h("p", {}, s))],
      ["Last note", record?.last_note && lastNote(record.last_note, status.time)],
      ...(isGroup || !detail ? [] : [["Ends", endsOf(detail)], ...Object.entries(detail.labels)]),
    ]),
    h(
      "div.buttons",
      {},
      incidentActions(fault, record?.owner),
      h("a", { href: addressOf("incident", fault.id) }, "Open incident"),
      fault.acknowledged && acknowledgement(record ?? {}),
    ),
  );
}

/** Where to log in. Nothing if the topology has neither ports nor addresses. */
export function endsOf({ ends }) {
  const line = ({ node, port, address }) =>
    h("p", {}, componentLink(node), port && ` ${port}`, address && h("small", {}, ` ${address}`));
  return ends.some((end) => end.port || end.address) && ends.map(line);
}

function why(fault, detail, bypassed) {
  const [failing, passing] = [detail?.failing.total ?? fault.failing_probes, detail?.passing.total];
  const kind = fault.probe_class ? `${fault.probe_class} probe` : "probe";
  const [one, many] = fault.loss ? ["loses packets", "lose packets"] : ["fails", "fail"];
  const fail = `${counted(failing, kind)} across it ${failing === 1 ? one : many}`;
  const others = `${number(passing ?? 0)}${fault.probe_class ? " of other kinds" : ""}`;
  const pass = passing == null || fault.loss ? "" : `; ${others} pass${passing === 1 ? "es" : ""}`;
  const reasons = [
    fault.recovering && "It looks repaired, and closes if that holds",
    failing > 0 && fail + pass,
    !failing && fault.loss && "The packets lost by all the probes across it add up",
    bypassed && "Routing avoids it",
    ...fault.reports.slice(-2).map(({ description }) => description),
  ].filter(Boolean);
  return reasons.length ? reasons : ["No probe fails now. It stays open until it is seen to work."];
}

/** Why it is this component, and not another that the same failing probes cross. */
export function comparison({ id, failing, passing, rivals }) {
  const row = (name, fail, pass) => [
    name,
    [
      h("meter.failing", { value: fail / failing.total, "aria-hidden": "true" }),
      h("span.count", {}, number(fail)),
    ],
    number(pass),
  ];
  const rows = [
    row(h("strong", {}, id), failing.total, passing.total),
    ...rivals.map((rival) => row(componentLink(rival.component), rival.failing, rival.passing)),
  ];
  return (
    rivals.length > 0 &&
    section("What those failing probes cross", table(["Component", "Failing", "Passing"], rows))
  );
}
