import { get } from "../api.js";
import { h } from "../dom.js";
import { addressOf } from "../place.js";
import { ago, counted, number } from "../words.js";
import { table, verdictSign } from "./parts.js";

const MOST = 500;
const SIGNS = { true: "healthy", false: "failing", null: "unknown" };

export async function agents(status) {
  const all = (await get("agents")).agents;
  const row = (agent) => [
    [
      verdictSign(SIGNS[agent.up]),
      h("a.id", { href: addressOf("probes", "", { agent: agent.id }) }, agent.id),
    ],
    agent.state,
    ago(agent.last_heard, status.time),
    number(agent.probes),
  ];
  const content = [
    h("h2", {}, counted(all.length, "agent")),
    h(
      "p.note",
      {},
      "Silence is not a fault: the probes of an agent that is down count for nothing.",
    ),
    table(["Agent", "State", "Heard", "Probes"], all.slice(0, MOST).map(row)),
    all.length > MOST && h("p.note", {}, `The first ${MOST}, with those that are down at the top.`),
  ];
  return { content };
}
