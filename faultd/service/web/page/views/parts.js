// Pieces that several views share.

import { h } from "../dom.js";
import { addressOf } from "../place.js";
import { ago, clock, milliseconds, number, percent, probability, spaced } from "../words.js";

const SIGNS = { failing: "✕", healthy: "✓", unknown: "?" };

export const componentLink = (id) => h("a.id", { href: addressOf("component", id) }, id);
export const probeLink = (id) => h("a.id", { href: addressOf("probe", id) }, id);

export const verdictSign = (verdict) =>
  h(`span.sign.${verdict}`, { role: "img", "aria-label": verdict }, SIGNS[verdict]);

export const section = (title, ...content) => h("section", {}, h("h3", {}, title), content);

export const heading = (kind, name) => [h("p.kind", {}, spaced(kind)), h("h2", {}, name)];

/** Pairs of a name and a value. One without a value is left out. */
export function facts(pairs) {
  const given = pairs.filter(([, value]) => value);
  return h(
    "dl",
    {},
    given.map(([name, value]) => [h("dt", {}, name), h("dd", {}, value)]),
  );
}

export function table(headings, rows) {
  const line = (tag) => (cells) =>
    h(
      "tr",
      {},
      cells.map((cell) => h(tag, {}, cell)),
    );
  return h("table", {}, h("thead", {}, line("th")(headings)), h("tbody", {}, rows.map(line("td"))));
}

/** The first few as links, and the count of the rest. */
export function chips(ids, link, { most = 8, total = ids.length, more = null } = {}) {
  const shown = ids.slice(0, most);
  const rest = total - shown.length;
  return h(
    "ul.chips",
    {},
    shown.map((id) => h("li", {}, link(id))),
    rest > 0 &&
      h("li.more", {}, h(more ? "a" : "span", { href: more }, `and ${number(rest)} more`)),
  );
}

export function probeTable(probes) {
  return table(
    ["Probe", "Delay", "Normal", "Loss"],
    probes.map((probe) => [
      [verdictSign(probe.verdict), probeLink(probe.id)],
      milliseconds(probe.rtt_ms),
      milliseconds(probe.baseline_ms),
      percent(probe.loss),
    ]),
  );
}

/** What is broken, how sure faultd is, and why. `detail` is the component's answer, if at hand. */
export function faultCard(fault, detail, now) {
  const { alternatives } = fault;
  return h(
    "article.fault",
    {},
    h(
      "div.headline",
      {},
      h("div", {}, heading(fault.kind, componentLink(fault.component))),
      h("p.sure", {}, h("strong", {}, probability(fault.probability)), "probability"),
    ),
    facts([
      ["Symptom", h("strong", {}, fault.symptom)],
      ["Since", `${clock(fault.started)}, ${ago(fault.started, now)}`],
      ["Why", why(fault, detail)],
      ["Could be", alternatives.length > 0 && chips(alternatives, componentLink)],
      ...Object.entries(detail?.labels ?? {}),
    ]),
  );
}

function why(fault, detail) {
  if (!detail) return `Failing probes: ${number(fault.failing_probes)}`;
  const [failing, passing] = [detail.failing.total, detail.passing.total];
  const fail =
    failing === 1 ? "1 probe across it fails" : `${number(failing)} probes across it fail`;
  return `${fail}; ${passing === 1 ? "1 passes" : `${number(passing)} pass`}`;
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

export function askingNext(probes) {
  return probes.length > 0 && section("Being asked now", chips(probes, probeLink, { most: 6 }));
}
