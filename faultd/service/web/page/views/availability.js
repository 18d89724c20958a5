import { get, routeUrl } from "../api.js";
import { h } from "../dom.js";
import { note, pager, table, titleBar } from "../parts/basics.js";
import { dateFilters, nameFilter, periodOf } from "../parts/filters.js";
import { addressOf } from "../place.js";
import { clock, counted, duration, number, spaced } from "../words.js";

const PAGE = 50;
const PERIODS = { 1: "Day", 7: "Week", 30: "30 days", 365: "Year" };
const KEPT_S = 10; // a long period takes the daemon up to a second
const HEADINGS = ["Component", "Availability", "Outages", "Down", "Longest", "Degraded", "Planned"];

let kept = null;

export async function availability({ time }, { parameters }) {
  const [search, from, to] = ["search", "from", "to"].map((key) => parameters.get(key));
  const chosen = { search, from, to, days: from ? null : (parameters.get("days") ?? "30") };
  const { problem, ...period } = periodOf(chosen, time);
  const key = JSON.stringify(chosen);
  if (!problem && (kept?.key !== key || Math.abs(time - kept.time) > KEPT_S)) {
    kept = { key, time, report: await get("report", { ...period, search }) };
  }
  const download = (label, format, name) =>
    h("a", { href: routeUrl("report", { ...period, search, format }), download: name }, label);
  const lastDays = ([days, label]) => {
    const href = addressOf("availability", "", { days, search });
    return h("a", { href, "aria-current": days === chosen.days && !to && "true" }, label);
  };
  const content = [
    titleBar(
      "Availability",
      !problem && download("CSV", "csv", "availability.csv"),
      !problem && download("Markdown", "markdown", "availability.md"),
    ),
    h("div.filters", {}, nameFilter(search, "A name or a label"), dateFilters(chosen)),
    h("div.buttons", {}, Object.entries(PERIODS).map(lastDays)),
    problem || figures(kept.report, period, chosen, Number(parameters.get("offset"))),
  ];
  return { content, width: "full" };
}

function figures({ from, to, components, history_begins: begins, ...all }, wanted, chosen, offset) {
  if (to <= from) return note(`Nothing is known of those days. History begins at ${clock(begins)}.`);
  const rows = components.slice(offset, offset + PAGE).map((one) => row(one, chosen));
  return [
    note(
      `${counted(all.incidents, "incident")} in the network from ${clock(from)} to ${clock(to)}. `,
      begins > wanted.from && "The history begins there. ",
      "Planned work does not count. ",
      all.unwatched_s >= 1 &&
        `Nor does the time that was not watched: ${duration(all.unwatched_s)}.`,
    ),
    rows.length ? h("div.scrolls", {}, table(HEADINGS, rows, "figures")) : note("Nothing matches."),
    pager(offset, PAGE, components.length, (next) =>
      addressOf("availability", "", { ...chosen, offset: next }),
    ),
  ];
}

/** Rounded down, so that only no outage is 100%. */
const share = (ratio) => (ratio == null ? "–" : `${number(Math.floor(ratio * 1e5) / 1e3)}%`);

const row = (one, { from, to, days }) => [
  [
    h(
      "a.id",
      { href: addressOf("incidents", "", { component: one.component, from, to, days }) },
      one.component,
    ),
    h("small", {}, spaced(one.kind)),
  ],
  share(one.availability),
  one.outages ? number(one.outages) : "–",
  ...[one.outage_s, one.longest_outage_s, one.degraded_s, one.planned_s].map((seconds) =>
    seconds ? duration(seconds) : "–",
  ),
];
