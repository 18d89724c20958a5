// One incident: what happened, whom it touched, and the evidence that was kept.

import { get, Refusal, routeUrl } from "../api.js";
import { h } from "../dom.js";
import {
  action,
  andMore,
  chips,
  componentLink,
  facts,
  note,
  probeLink,
  section,
  table,
} from "../parts/basics.js";
import { chart } from "../parts/chart.js";
import {
  acknowledgement,
  conditionOf,
  faultHeading,
  hintFact,
  incidentActions,
  losingProbes,
  lossFacts,
} from "../parts/fault.js";
import { moveInWords, statePill } from "../parts/lists.js";
import { addressOf } from "../place.js";
import { clock, counted, duration, milliseconds, number, percent, probability } from "../words.js";

const PAIRS_SHOWN = 5;
const CLOSINGS = {
  repaired: "repaired",
  superseded: "superseded by another fault",
  level_change: "not repaired, but its new level is accepted as normal",
  maintenance: "planned work began",
  removed: "it was removed from the topology",
  expired: "its report expired, since no probe could test it",
};

/** An alert's link names a component and a time, since no metric holds an incident's id. */
export async function fault(status, { id: component, parameters }) {
  const at = parameters.get("at");
  const query = { component, sort: "started", limit: 1, to: at && Number(at) + 1 };
  const [found] = (await get("incidents", query)).incidents;
  if (!found) throw new Refusal(`no incident of '${component}'`);
  return incident(status, found);
}

export async function incident(_, { id }) {
  const one = await get("incident", { id });
  const isOpen = one.closed == null;
  const tile = (value, label) => h("p", {}, h("strong", {}, value), label);
  const report = { href: routeUrl("incident/report", { id }), download: `incident-${id}.md` };
  const content = [
    h(
      `div.headline.${isOpen ? one.severity : "closed"}`,
      {},
      h("div", {}, faultHeading(one), h("p.condition", {}, conditionOf(one))),
      h("p.pills", {}, one.acknowledged && acknowledgement(one), statePill(one)),
    ),
    h(
      "div.buttons",
      {},
      isOpen
        ? incidentActions(one, one.owner)
        : action("addNote", "Add a note", { id, what: one.description }),
      h("a", report, "Report"),
    ),
    h(
      "div.tiles",
      {},
      tile(duration(one.duration_s), isOpen && !one.recovering ? "so far" : "lasted"),
      tile(
        one.time_to_name_s < 60
          ? `${one.time_to_name_s.toFixed(1)} s`
          : duration(one.time_to_name_s),
        "to name it",
      ),
      tile(number(one.peak_failing_probes), "probes at the peak"),
    ),
    facts([
      ["Started", clock(one.started)],
      ["Ended", one.ended != null && clock(one.ended)],
      [
        "Broken for",
        one.duration_s - one.broken_s >= 1 &&
          `${duration(one.broken_s)}, in ${counted(one.spells.length, "spell")}`,
      ],
      ...lossFacts(one),
      hintFact(one),
      [
        "History",
        h(
          "a",
          { href: addressOf("incidents", "", { component: one.component }) },
          "Its other incidents",
        ),
      ],
    ]),
    one.chart?.points.length > 1 && charts(one),
    losingProbes(one),
    one.impact && impact(one.impact),
    section("Timeline", h("ol.timeline", {}, steps(one))),
  ];
  const scene = { selected: one.component, cutOff: isOpen ? one.impact?.cut_off : [] };
  return { content, scene, width: "wide" };
}

function impact(found) {
  const { cut_off: cutOff, single_links: single } = found;
  const hanging = ({ link, sites, sites_total: total }) =>
    h("div.spread", {}, chips(sites, componentLink, { most: 5, total }), "on", componentLink(link));
  const parts = [
    cutOff.length > 0 && [
      h("h4", {}, "Cut off"),
      chips(cutOff, componentLink, { most: 20, total: found.cut_off_total }),
    ],
    pairs("Still across it", found.degraded, found.degraded_total),
    pairs("Rerouted", found.rerouted, found.rerouted_total),
    single.length > 0 && [
      h("h4", {}, `Now on a single link (${number(found.single_links_total)})`),
      single.slice(0, PAIRS_SHOWN).map(hanging),
      andMore(PAIRS_SHOWN, found.single_links_total),
    ],
  ].filter(Boolean);
  return section("Impact", parts.length ? parts : note("No site is cut off or rerouted."));
}

function pairs(title, listed, total) {
  const row = ({ source, target, normal_ms: normal, rtt_ms: delay }) => [
    h("a.id", { href: addressOf("search", `${source} to ${target}`) }, `${source} to ${target}`),
    milliseconds(normal),
    delay == null ? "no reply" : milliseconds(delay),
    normal == null || delay == null
      ? "–"
      : `${delay < normal ? "−" : "+"}${milliseconds(Math.abs(delay - normal))}`,
  ];
  const line = (some, name) => table([name, "Normal", "During", "Change"], some.map(row), "pairs");
  const rest = listed.slice(PAIRS_SHOWN);
  return (
    listed.length > 0 && [
      h("h4", {}, `${title}: ${counted(total, "pair")} of sites`),
      line(listed.slice(0, PAIRS_SHOWN), "Worst first"),
      rest.length > 0 &&
        h(
          "details",
          {},
          h("summary", {}, `The next ${rest.length}`),
          line(rest, ""),
          total > listed.length && note(`Only the worst ${listed.length} are kept.`),
        ),
    ]
  );
}

function charts({ chart: { points, probes, normal_ms: delay, normal_loss: loss }, ...one }) {
  const shared = {
    width: Math.min(572, innerWidth - 32),
    spans: (one.spells.length ? one.spells : [one]).map((s) => [s.started, s.ended ?? Infinity]),
    moments: one.moves.map(({ time }) => time),
  };
  const plot = (title, key, format, options) =>
    points.some((point) => point[key] != null) &&
    chart(points, key, format, { title, ...shared, ...options });
  return h(
    "section",
    {},
    plot("Loss", "loss", percent, { levels: { normal: loss }, most: 1, least: 0.009 }),
    plot("Round-trip time", "rtt_ms", milliseconds, { levels: { normal: delay } }),
    note(
      "The fault is shaded",
      one.moves.length > 0 && ", and upright lines mark moves of route",
      ". Pooled over:",
    ),
    chips(probes, probeLink, { most: 4 }),
  );
}

/** Everything that happened, in order. */
function steps(one) {
  const first = one.first_failing_probe;
  const all = [
    ...(first || !one.reports.length
      ? [[one.started, "bad", "First bad sample", first && [", on ", probeLink(first)]]]
      : []),
    ...one.reports.map(({ time, description }) => [time, "", null, description]),
    ...one.moves.map(({ time, type, link, probes }) => [
      time,
      "",
      null,
      moveInWords(type, link, probes),
    ]),
    ...one.timeline.map((event, position) => [event.time, ...told(event, position)]),
    ...(one.ended < one.closed ? [[one.ended, "good", "Ended", null]] : []),
    ...one.notes.map(({ time, by, text, acknowledge }) => [
      time,
      "written",
      `${acknowledge ? "Acknowledged" : "Note"}${by ? ` by ${by}` : ""}`,
      text && h("span.text", {}, text),
    ]),
  ];
  return all
    .toSorted(([a], [b]) => a - b)
    .map(([time, tone, title, words]) =>
      h(
        "li",
        { class: tone },
        h("time", {}, clock(time)),
        h("p", {}, title && h("strong", {}, title), words),
      ),
    );
}

function told({ type, description, reason, probability: sure }, position) {
  if (type === "closed") return [reason === "repaired" ? "good" : "", "Closed: ", CLOSINGS[reason] ?? reason];
  const verb = type !== "opened" ? "Changed: " : position ? "Reopened: " : "Declared: ";
  return ["bad", verb, `${description} (${probability(sure)})`];
}
