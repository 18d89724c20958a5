import { get, Refusal, routeUrl } from "../api.js";
import { h, show } from "../dom.js";
import { duration, zoneName } from "../words.js";
import { change, field, nameField, noteBox } from "./dialog.js";

const LENGTHS_S = [1800, 7200, 28800, 86400];
const USUAL_LENGTH_S = 7200;

// Times stay as the clock on the wall shows them. The daemon reads them in the chosen zone, and
// refuses one that a change of the clocks skips or repeats.
const asIfUtc = (wall) => new Date(`${wall}Z`);
const later = (wall, seconds) => new Date(+asIfUtc(wall) + seconds * 1000).toISOString().slice(0, 16);
const wallAt = (time, timeZone) =>
  new Date(time * 1000).toLocaleString("sv", { timeZone }).replace(" ", "T").slice(0, 16);

export function planWork({ component }, { time: now }) {
  const timeInput = (name, more) => h("input", { type: "datetime-local", name, ...more });
  const [start, end] = [timeInput("start"), timeInput("end", { required: true })];
  const zones = [...new Set([zoneName(), "UTC", ...Intl.supportedValuesOf("timeZone")])];
  const zone = h("select", { name: "zone" }, zones.map(option));
  const every = h("select", { name: "every" });
  const until = field("Last day", h("input", { type: "date", name: "until" }), "none, if empty");
  const summary = h("p.answer", { "aria-live": "polite" });
  const begins = () => start.value || wallAt(now, zone.value);
  let lengthS = USUAL_LENGTH_S; // until an end is typed, it follows the start

  function update() {
    if (lengthS) {
      end.value = start.value ? later(start.value, lengthS) : wallAt(now + lengthS, zone.value);
    }
    const position = Math.max(0, every.selectedIndex);
    every.replaceChildren(...recurrences(asIfUtc(begins())));
    every.selectedIndex = position;
    until.hidden = !every.value;
    const isPast = begins() < wallAt(now, zone.value) && !every.value;
    summary.hidden = !isPast;
    show(summary, "The start has passed. Outages since then will count as planned work.");
  }

  const lengths = LENGTHS_S.map((seconds) => {
    const button = h("button", { type: "button" }, duration(seconds));
    button.onclick = () => update((lengthS = seconds));
    return button;
  });
  start.oninput = zone.oninput = every.oninput = update;
  end.oninput = () => (lengthS = null);
  update();
  return change({
    title: "Plan a maintenance window",
    about:
      "These components raise no fault meanwhile. If one is still broken at the end, it pages.",
    verb: "Plan work",
    fields: [
      componentFields(component),
      h("div.pair", {}, field("Start", start, "now, if empty"), field("End", end)),
      h("div.buttons", {}, h("small", {}, "Lasts"), lengths),
      h("div.pair", {}, field("Time zone", zone), field("Repeats", every)),
      until,
      summary,
      field("Note", noteBox({ name: "note", rows: 2 }), "such as a ticket's number"),
      nameField(),
    ],
    request(values) {
      if (every.value && !start.value) throw new Refusal("A window that repeats needs a start");
      const lastDay = every.value && values.get("until");
      const body = {
        components: values.getAll("component").flatMap((id) => id || []),
        ...Object.fromEntries(["zone", "end", "note", "by"].map((key) => [key, values.get(key)])),
        start: start.value || null,
        every: every.value || null,
        until: lastDay ? `${lastDay}T23:59` : null,
      };
      return { method: "POST", url: routeUrl("maintenance"), body };
    },
  });
}

const option = (value) => h("option", { value }, value);

/** What a calendar would offer for a window that starts on this day. */
function recurrences(day) {
  const weekday = day.toLocaleString("en", { weekday: "long", timeZone: "UTC" });
  const week = ["first", "second", "third", "fourth", "last"][Math.floor((day.getUTCDate() - 1) / 7)];
  return [
    ["", "Never"],
    ["day", "Every day"],
    ["weekday", "Monday to Friday"],
    [weekday, `Every ${weekday}`],
    ["2 weeks", `Every other ${weekday}`],
    [`${week} ${weekday}`, `Monthly, ${week} ${weekday}`],
    ["month", `Monthly, on day ${day.getUTCDate()}`],
  ].map(([value, words]) => h("option", { value }, words));
}

/** One input a component, since an id may hold any separator. */
function componentFields(first) {
  const suggestions = h("datalist", { id: "components" });
  const input = (attributes) =>
    h("input", { name: "component", list: "components", autocomplete: "off", ...attributes });
  const inputs = h("div.stack", {}, field("Component", input({ value: first, required: true })));
  const more = h("button.plain", { type: "button" }, "Add another");
  more.onclick = () => inputs.appendChild(input({ "aria-label": "Another component" })).focus();
  inputs.oninput = async ({ target }) => {
    const found = await get("components", { search: target.value, limit: 12 }).catch(() => null);
    show(
      suggestions,
      found?.components.map(({ id, kind }) => h("option", { value: id }, kind)),
    );
  };
  return h("div", {}, inputs, more, suggestions);
}

// For each way to end a window: its button, its question, and what follows from it.
export const ENDINGS = {
  now: ["End now", "End this window now?", "Whatever is still broken will page."],
  cancel: ["Call off", "Call off this window?"],
  skip: ["Skip once", "Skip this occurrence?", "The later ones stay planned."],
  series: ["Stop repeating", "Stop this recurring window?", "This occurrence ends, and no more follow."],
  withdraw: [
    "Withdraw",
    "Withdraw this window?",
    "Outages from before it was entered will count against availability again.",
  ],
};

export function endWork({ id, how, what }) {
  const [verb, title, about] = ENDINGS[how];
  const url = routeUrl("maintenance", { id, withdraw: how === "withdraw" });
  return change({ title, subject: what, about, verb, request: () => ({ method: "DELETE", url }) });
}
