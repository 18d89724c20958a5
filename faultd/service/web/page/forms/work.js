import { get, routeUrl } from "../api.js";
import { h, show } from "../dom.js";
import { duration, zoneName } from "../words.js";
import { change, field, nameField } from "./dialog.js";

const LENGTHS_S = [1800, 7200, 28800, 86400];
const USUAL_LENGTH_S = 7200;

const unixTime = (text) => (text ? new Date(text).getTime() / 1000 : undefined);

/** As an input of the type datetime-local takes it. */
function localText(time) {
  const offsetS = new Date(time * 1000).getTimezoneOffset() * 60;
  return new Date((time - offsetS) * 1000).toISOString().slice(0, 16);
}

export function planWork({ component }, { time: now }) {
  const start = h("input", { type: "datetime-local", name: "start" });
  const end = h("input", { type: "datetime-local", name: "end", required: true });
  const last = (seconds) => (end.value = localText((unixTime(start.value) ?? now) + seconds));
  const lengths = LENGTHS_S.map((seconds) => {
    const button = h("button", { type: "button" }, duration(seconds));
    button.onclick = () => last(seconds);
    return button;
  });
  last(USUAL_LENGTH_S);
  return change({
    title: "Plan work",
    about:
      "These components raise no fault meanwhile. If one is still broken at the end, it pages.",
    verb: "Plan work",
    fields: [
      componentFields(component),
      h("div.pair", {}, field("Start", start, "now, if empty"), field("End", end, zoneName())),
      h("div.buttons", {}, h("small", {}, "Lasts"), lengths),
      field("Note", h("textarea", { name: "note", rows: 2 }), "such as a ticket's number"),
      nameField(),
    ],
    request: (values) => ({
      method: "POST",
      url: routeUrl("maintenance"),
      body: {
        components: values.getAll("component").filter(Boolean),
        start: unixTime(values.get("start")),
        end: unixTime(values.get("end")),
        note: values.get("note"),
        by: values.get("by"),
      },
    }),
  });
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

export function endWork({ id, state }) {
  const isActive = state === "active";
  return change({
    title: isActive ? "End this work now?" : "Call off this work?",
    about: isActive && "Whatever is still broken will page.",
    verb: isActive ? "End now" : "Call off",
    request: () => ({ method: "DELETE", url: routeUrl("maintenance", { id }) }),
  });
}
