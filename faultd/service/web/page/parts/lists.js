// Short lists of incidents, windows of work and bypassed links, which several views show.

import { h } from "../dom.js";
import { ENDINGS } from "../forms/work.js";
import { addressOf } from "../place.js";
import { clock, counted, duration, number, spaced } from "../words.js";
import { action, chips, componentLink, note, pill } from "./basics.js";
import { conditionOf, membersOf } from "./fault.js";

const HEALTH = {
  working: ["good", "works", "It answers across itself, so routing only prefers another way."],
  down: ["bad", "down", "A fault or planned work accounts for it."],
  unknown: ["doubt", "may be down", "Nothing has answered across it since, so faultd cannot tell."],
};

export function statePill({ closed, reason, severity }) {
  if (closed == null) return pill(severity === "critical" ? "bad" : "doubt", "open");
  const words = reason === "level_change" ? "accepted as normal" : spaced(reason);
  return pill(reason === "repaired" ? "good" : "quiet", words);
}

export function incidentLink(one) {
  const members = membersOf(one);
  const name =
    members.length > 2 ? `One of ${members.length} with ${members[0]}` : members.join(" or ");
  return h("a.id", { href: addressOf("incident", one.id) }, name);
}

export function incidentList(all) {
  const entry = (one) =>
    h(
      "li",
      {},
      h("div.title", {}, incidentLink(one), statePill(one)),
      h("small", {}, `${conditionOf(one)} · ${clock(one.started)} · ${duration(one.duration_s)}`),
    );
  return all.length ? h("ul.entries.incidents", {}, all.map(entry)) : note("None so far.");
}

export function windowList(windows, now) {
  const entry = (one) => {
    const { components, start, end, state, by, note: text, every, zone, until } = one;
    const left = {
      active: `ends in ${duration(end - now)}`,
      planned: `starts in ${duration(start - now)}`,
    }[state];
    const [from, to] = [start, end].map((time) => clock(time, { seconds: false }));
    const times = `${from} to ${to} (${duration(end - start)})`;
    const others = components.length > 3 ? ` and ${number(components.length - 3)} more` : "";
    const what = `${components.slice(0, 3).join(", ")}${others}, ${times}`;
    const stop = (how, id = one.id) => action("endWork", ENDINGS[how][0], { id, how, what });
    const stops = [
      state === "active" && stop("now", one.occurrence ?? one.id),
      state === "planned" && (every ? stop("skip", one.occurrence) : stop("cancel")),
      left && every && stop("series"),
      one.backdated && !every && state !== "cancelled" && stop("withdraw"),
    ].filter(Boolean);
    const lastDay = until && new Date(until * 1000).toLocaleDateString("sv", { timeZone: zone });
    return h(
      "li",
      {},
      h(
        "div.title",
        {},
        chips(components, componentLink),
        pill(state === "active" ? "planned" : "quiet", left ?? state),
      ),
      text && h("p.text", {}, text),
      note(times, by && ` · ${by}`, one.backdated && " · entered afterwards"),
      every && note(`Repeats every ${every}, by the clock in ${zone}`, until && `, until ${lastDay}`),
      stops.length > 0 && h("div.buttons", {}, stops),
    );
  };
  return h("ul.entries.windows", {}, windows.map(entry));
}

export function bypassInWords({ health, in_doubt: inDoubt }) {
  if (health !== "unknown" || inDoubt) return HEALTH[health];
  return ["quiet", "not tested", "A fault or planned work accounts for it."];
}

export function bypassedList(bypassed) {
  const entry = (link) => {
    const [tone, state, why] = bypassInWords(link);
    return h(
      "li",
      {},
      h("div.title", {}, componentLink(link.component), pill(tone, state)),
      h("small", {}, `Since ${clock(link.since)}. ${why}`),
    );
  };
  return h("ul.entries.bypassed", {}, bypassed.map(entry));
}

export function moveInWords(type, link, probes) {
  const moved = `${counted(probes, "probe")} moved`;
  if (!link) return moved;
  const verb = { bypassed: "Routing left ", restored: "Routing returned to " }[type] ?? "Near ";
  return [verb, componentLink(link), `: ${moved}`];
}
