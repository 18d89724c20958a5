// Small pieces that most views use.

import { h } from "../dom.js";
import { addressOf } from "../place.js";
import { milliseconds, number, percent, spaced } from "../words.js";

const SIGNS = { failing: "✕", healthy: "✓", unknown: "?", rerouted: "↪" };

export const componentLink = (id) => h("a.id", { href: addressOf("component", id) }, id);
export const probeLink = (id) => h("a.id", { href: addressOf("probe", id) }, id);
export const agentLink = (agent) => h("a.id", { href: addressOf("probes", "", { agent }) }, agent);

export const verdictSign = (verdict) =>
  h(`span.sign.${verdict}`, { role: "img", "aria-label": verdict }, SIGNS[verdict]);

/** A state in a word or two. The tone is bad, doubt, good, planned or quiet. */
export const pill = (tone, words) => h(`span.pill.${tone}`, {}, words);

export const note = (...words) => h("p.note", {}, words);

export const section = (title, ...content) => h("section", {}, h("h3", {}, title), content);

export const heading = (kind, name) => [h("p.kind", {}, spaced(kind)), h("h2", {}, name)];

export const titleBar = (title, ...buttons) =>
  h("div.title", {}, h("h2", {}, title), h("div.buttons", {}, buttons));

/** A button for one of the actions in main.js. */
export function action(name, label, given = {}, look = "") {
  const data = Object.entries({ action: name, ...given }).map(([key, is]) => [`data-${key}`, is]);
  return h(`button${look && `.${look}`}`, Object.fromEntries(data), label);
}

/** Pairs of a name and a value. One without a value is left out. */
export function facts(pairs) {
  const given = pairs.filter(([, value]) => value);
  return h(
    "dl",
    {},
    given.map(([name, value]) => [h("dt", {}, name), h("dd", {}, value)]),
  );
}

export function table(headings, rows, look = "") {
  const line = (tag) => (cells) =>
    h(
      "tr",
      {},
      cells.map((cell) => h(tag, {}, cell)),
    );
  const parts = [h("thead", {}, line("th")(headings)), h("tbody", {}, rows.map(line("td")))];
  return h("table", { class: look || null }, parts);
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

/** Says how many a list leaves out, and where they are. */
export const andMore = (shown, total, href = null) =>
  total > shown && note(h(href ? "a" : "span", { href }, `and ${number(total - shown)} more`));

/** `address` gives the place of the page that starts at an offset. */
export function pager(offset, size, total, address) {
  const range = `${number(offset + 1)} to ${number(Math.min(offset + size, total))}`;
  return (
    total > size &&
    h(
      "div.buttons",
      {},
      offset > 0 && h("a", { href: address(Math.max(0, offset - size)) }, "Previous"),
      offset + size < total && h("a", { href: address(offset + size) }, "Next"),
      h("small", {}, `${range} of ${number(total)}`),
    )
  );
}

export function probeTable(probes) {
  return table(
    ["Probe", "RTT", "Baseline", "Loss"],
    probes.map((probe) => [
      [
        verdictSign(probe.verdict),
        probeLink(probe.id),
        probe.errored && h("small.below", {}, probe.note),
      ],
      milliseconds(probe.rtt_ms),
      milliseconds(probe.baseline_ms),
      percent(probe.loss),
    ]),
  );
}

export function askingNext(probes) {
  return probes.length > 0 && section("Being asked now", chips(probes, probeLink, { most: 6 }));
}
