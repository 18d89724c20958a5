import { get } from "../api.js";
import { h } from "../dom.js";
import { componentLink, pager, probeTable } from "../parts/basics.js";
import { addressOf } from "../place.js";
import { counted } from "../words.js";
import { agentTrouble } from "./agents.js";

const PAGE = 50;
const FILTERS = [null, "failing", "unexplained", "lying", "errored", "unknown", "healthy"];
const MEANINGS = {
  unexplained: "These fail, and no fault or planned work accounts for them.",
  lying:
    "These fail while other probes show that their whole path is well. Look for a filter, a rate limit or a wrong path.",
  errored: "Their agents answer that they cannot run these, so they count for nothing.",
  unknown:
    "These have no recent verdict. While all is well, only enough probes to cross everything are run.",
};

export async function probes(status, { parameters }) {
  const [only, agent, component] = ["only", "agent", "component"].map((key) => parameters.get(key));
  const offset = Number(parameters.get("offset"));
  const found = await get("probes", { only, agent, component, offset, limit: PAGE });
  const address = (changes) => addressOf("probes", "", { only, agent, component, ...changes });
  const link = (label, changes, current) =>
    h("a", { href: address(changes), "aria-current": current && "true" }, label);
  const content = [
    h(
      "h2",
      {},
      counted(found.total, "probe"),
      agent && ` of ${agent}`,
      component && [" across ", componentLink(component)],
    ),
    agent && (await agentTrouble(agent, status.time)),
    h(
      "div.buttons",
      {},
      FILTERS.map((name) => link(name ?? "all", { only: name }, name === only)),
    ),
    MEANINGS[only] && h("p.note", {}, MEANINGS[only]),
    found.total > 0 && probeTable(found.probes),
    pager(offset, PAGE, found.total, (next) => address({ offset: next })),
  ];
  return { content, scene: { selected: component } };
}
