// The list of incidents. Its filters and its order are in the address.

import { get } from "../api.js";
import { h } from "../dom.js";
import { componentLink, note, pager, pill, table, titleBar } from "../parts/basics.js";
import { conditionOf } from "../parts/fault.js";
import { dateFilters, nameFilter, periodOf } from "../parts/filters.js";
import { incidentLink, statePill } from "../parts/lists.js";
import { addressOf } from "../place.js";
import { clock, counted, duration, number } from "../words.js";

const PAGE = 50;
const CHOICES = {
  state: ["State", { open: "Open", closed: "Closed" }],
  severity: ["Severity", { critical: "Critical", warning: "Warning" }],
  symptom: [
    "Symptom",
    {
      down: "Down",
      loss: "Loss",
      latency: "Slow",
      jitter: "Unsteady",
      limit: "Over limit",
      reported: "Reported",
    },
  ],
  acknowledged: ["Acknowledged", { true: "Yes", false: "No" }],
  days: ["Period", { 1: "Last day", 7: "Last week", 30: "Last 30 days", 365: "Last year" }],
};
const KEYS = [...Object.keys(CHOICES), "search", "from", "to", "component", "sort", "order", "offset"];

export async function incidents(status, { parameters }) {
  const chosen = Object.fromEntries(KEYS.map((key) => [key, parameters.get(key)]));
  const { days, ...query } = chosen;
  const { problem, ...period } = periodOf(chosen, status.time);
  const found = problem
    ? { total: 0 }
    : await get("incidents", { ...query, ...period, limit: PAGE });
  const address = (changes) => addressOf("incidents", "", { ...chosen, offset: null, ...changes });
  const content = [
    titleBar(
      [
        counted(found.total, "incident"),
        query.component && [" of ", componentLink(query.component)],
      ],
      h("a", { href: addressOf("availability", "", { days, from: query.from, to: query.to }) }, "Availability"),
    ),
    filters(chosen),
    found.total ? listing(found.incidents, chosen, address) : problem || note("None."),
    pager(Number(query.offset), PAGE, found.total, (offset) => address({ offset })),
    found.history_begins != null && note(`History begins at ${clock(found.history_begins)}.`),
  ];
  return { content, width: "full" };
}

function filters(chosen) {
  const choice = ([name, [label, options]]) =>
    h(
      "label",
      {},
      label,
      h(
        "select",
        { name },
        [["", "Any"], ...Object.entries(options)].map(([value, words]) =>
          h("option", { value, selected: value === (chosen[name] ?? "") }, words),
        ),
      ),
    );
  return h(
    "div.filters",
    {},
    nameFilter(chosen.search, "A name, or words in a note"),
    Object.entries(CHOICES).map(choice),
    dateFilters(chosen),
  );
}

function listing(found, chosen, address) {
  const sortable = (label, sort, usual = "desc") => {
    const order = chosen.sort === sort && (chosen.order ?? usual);
    const next = order ? { asc: "desc", desc: "asc" }[order] : usual;
    const arrow = order && { asc: " ↑", desc: " ↓" }[order];
    return h(
      "a",
      { href: address({ sort, order: next }), "aria-current": !!order && "true" },
      label,
      arrow,
    );
  };
  const headings = [
    sortable("Component", "component", "asc"),
    "What",
    sortable("Started", "started"),
    sortable("Lasted", "duration"),
    sortable("Probes", "peak"),
    "State",
  ];
  const row = (one) => [
    incidentLink(one),
    [conditionOf(one), one.impact_summary[0] && h("small.below", {}, one.impact_summary[0])],
    clock(one.started),
    duration(one.duration_s),
    [number(one.peak_failing_probes), h("span.narrow", {}, " failed")],
    [one.acknowledged && pill("quiet", one.owner ?? "acknowledged"), statePill(one)],
  ];
  return table(headings, found.map(row), "listing incidents");
}
