import { get } from "../api.js";
import { h } from "../dom.js";
import { addressOf } from "../place.js";
import { counted, probability } from "../words.js";
import {
  askingNext,
  chips,
  comparison,
  componentLink,
  facts,
  faultCard,
  heading,
  probeLink,
  section,
} from "./parts.js";

export async function component(status, { id }) {
  const detail = await get("component", { id });
  const fault = status.faults.find((open) => open.component === id);
  const witnesses = (title, { probes, total }, only) => {
    const more = addressOf("probes", "", { component: id, only });
    return section(
      `${title} (${total})`,
      total ? chips(probes, probeLink, { most: 10, total, more }) : h("p.note", {}, "None."),
    );
  };
  const content = [
    fault ? faultCard(fault, detail, status.time) : profile(detail, status),
    status.demo && demoButtons(id, status.demo),
    witnesses("Failing probes that accuse it", detail.failing, "failing"),
    witnesses("Passing probes that clear it", detail.passing, "healthy"),
    comparison(detail),
    detail.settling_probe && section("Would settle it", chips([detail.settling_probe], probeLink)),
    askingNext(status.asking),
    fault && h("p", {}, h("a", { href: addressOf("incident", fault.id) }, "This fault's timeline")),
  ];
  const scene = { selected: id, failing: detail.failing.paths, passing: detail.passing.paths };
  return { content, scene };
}

function profile(detail, status) {
  const suspect = status.suspects.find((ranked) => ranked.component === detail.id);
  const group = status.faults.find((fault) => fault.alternatives.includes(detail.id));
  const probes = h(
    "a",
    { href: addressOf("probes", "", { component: detail.id }) },
    counted(detail.probes, "probe"),
  );
  return [
    heading(detail.kind, detail.id),
    facts([
      ["Suspect", suspect ? `${probability(suspect.probability)}, rank ${suspect.rank}` : "No"],
      ["Fault", group && ["The evidence cannot tell it from ", componentLink(group.component)]],
      ["Planned", detail.state !== "active" && `${detail.state}, so it raises no fault`],
      ["Crossed by", detail.probes ? probes : "No probe: a fault here would go unseen"],
      ...Object.entries(detail.labels),
    ]),
  ];
}

function demoButtons(id, broken) {
  const button = ([action, label]) =>
    h("button", { "data-action": action, "data-component": id }, label);
  const actions = broken.some((entry) => entry.component === id)
    ? { repair: "Repair" }
    : { cut: "Cut", lossy: "Add loss", slow: "Slow down" };
  return section("Demo", h("div.buttons", {}, Object.entries(actions).map(button)));
}
