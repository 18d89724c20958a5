import { get } from "../api.js";
import { h } from "../dom.js";
import { addressOf } from "../place.js";
import { clock, counted, duration, probability, spaced } from "../words.js";
import { chips, componentLink, facts, heading, section } from "./parts.js";

const MOST = 200;

export async function incidents(status) {
  const found = await get("incidents", { limit: MOST });
  const list = incidentList(found.incidents, status.time);
  return { content: [h("h2", {}, counted(found.total, "incident")), list] };
}

export function incidentList(all, now) {
  if (!all.length) return h("p.note", {}, "None so far.");
  const entry = (one) =>
    h(
      "li",
      {},
      h("a.id", { href: addressOf("incident", one.id) }, one.component),
      h(one.closed == null ? "strong.open" : "small", {}, spaced(one.reason ?? "open")),
      h("small", {}, `${one.symptom} from ${clock(one.started)}, for ${lasted(one, now)}`),
    );
  return h("ul.incidents", {}, all.map(entry));
}

export async function incident(status, { id }) {
  const one = await get("incident", { id });
  const step = (time, ...words) => h("li", {}, h("time", {}, clock(time)), h("p", {}, words));
  const content = [
    heading(`incident, ${one.kind}`, componentLink(one.component)),
    facts([
      ["State", spaced(one.reason ?? "open")],
      ["Lasted", lasted(one, status.time)],
      ["Named in", duration(one.declared - one.started)],
      ["Failing", counted(one.failing_probes, "probe")],
      ["Could be", one.alternatives.length > 0 && chips(one.alternatives, componentLink)],
    ]),
    section(
      "Timeline",
      h(
        "ol.timeline",
        {},
        step(one.started, h("strong", {}, "First bad sample")),
        one.timeline.map((event) => step(event.time, told(event))),
      ),
    ),
  ];
  return { content, scene: { selected: one.component } };
}

const lasted = (one, now) => duration((one.closed ?? now) - one.started);

function told({ type, component, symptom, alternatives, reason, probability: sure }) {
  if (type === "closed") return [h("strong", {}, "Closed: "), spaced(reason)];
  const others = alternatives.length ? `, with ${counted(alternatives.length, "alternative")}` : "";
  const verb = type === "opened" ? "Declared: " : "Changed: ";
  return [h("strong", {}, verb), `${component}, ${symptom}, ${probability(sure)}${others}`];
}
