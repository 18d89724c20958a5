import { get, routeUrl } from "../api.js";
import { h } from "../dom.js";
import { note, pager, table, titleBar } from "../parts/basics.js";
import { addressOf } from "../place.js";
import { clock, counted, duration, number, spaced } from "../words.js";

const PAGE = 50;
const PERIODS = { 1: "Day", 7: "Week", 30: "30 days", 365: "Year" };
const KEPT_S = 10; // a long period takes the daemon up to a second

let kept = null;

export async function availability({ time }, { parameters }) {
  const [days, offset] = [parameters.get("days") ?? "30", Number(parameters.get("offset"))];
  if (kept?.days !== days || Math.abs(time - kept.time) > KEPT_S) {
    kept = { days, time, report: await get("report", { from: time - days * 86400 }) };
  }
  const { from, to, components, history_begins: begins, ...totals } = kept.report;
  const download = (label, format, name) =>
    h("a", { href: routeUrl("report", { from, to, format }), download: name }, label);
  const period = ([length, label]) => {
    const href = addressOf("availability", "", { days: length });
    return h("a", { href, "aria-current": length === days && "true" }, label);
  };
  const headings = [
    "Component",
    "Availability",
    "Outages",
    "Down",
    "Longest",
    "Degraded",
    "Planned",
  ];
  const content = [
    titleBar(
      "Availability",
      download("CSV", "csv", "availability.csv"),
      download("Markdown", "markdown", "availability.md"),
    ),
    h("div.buttons", {}, Object.entries(PERIODS).map(period)),
    note(
      `${counted(totals.incidents, "incident")} from ${clock(from)} to ${clock(to)}. `,
      begins > from && `History begins at ${clock(begins)}. `,
      "Planned work does not count. ",
      totals.unwatched_s >= 1 &&
        `Nor does the time that was not watched: ${duration(totals.unwatched_s)}.`,
    ),
    h(
      "div.scrolls",
      {},
      table(headings, components.slice(offset, offset + PAGE).map(row), "figures"),
    ),
    pager(offset, PAGE, components.length, (next) =>
      addressOf("availability", "", { days, offset: next }),
    ),
  ];
  return { content, width: "full" };
}

/** Rounded down, so that only no outage is 100%. */
const share = (ratio) => (ratio == null ? "–" : `${number(Math.floor(ratio * 1e5) / 1e3)}%`);

const row = (one) => [
  [
    h("a.id", { href: addressOf("incidents", "", { component: one.component }) }, one.component),
    h("small", {}, spaced(one.kind)),
  ],
  share(one.availability),
  one.outages ? number(one.outages) : "–",
  ...[one.outage_s, one.longest_outage_s, one.degraded_s, one.planned_s].map((seconds) =>
    seconds ? duration(seconds) : "–",
  ),
];
