import { get } from "../api.js";
import { h } from "../dom.js";
import { agentLink, note, pager, pill, table } from "../parts/basics.js";
import { addressOf } from "../place.js";
import { ago, counted, number } from "../words.js";

const PAGE = 100;
const TONES = { online: "good", unknown: "doubt", erroring: "doubt" };

export async function agents(status, { parameters }) {
  const all = (await get("agents")).agents;
  const offset = Number(parameters.get("offset"));
  const content = [
    h("h2", {}, counted(all.length, "agent")),
    note("Silence is not a fault: the probes of an agent that is down count for nothing."),
    table(["Agent", "State", "Heard", "Probes"], all.slice(offset, offset + PAGE).map(row)),
    pager(offset, PAGE, all.length, (next) => addressOf("agents", "", { offset: next })),
  ];
  return { content };

  function row(agent) {
    const errors = addressOf("probes", "", { agent: agent.id, only: "errored" });
    const remarks = [
      agent.state === "erroring" && h("a", { href: errors }, "see its errors"),
      agent.in_planned_work && "in planned work",
      agent.cannot_trace && "cannot trace",
    ];
    return [
      [agentLink(agent.id), remarks.map((remark) => remark && h("small.below", {}, remark))],
      pill(agent.in_planned_work ? "planned" : (TONES[agent.state] ?? "bad"), agent.state),
      ago(agent.last_heard, status.time),
      number(agent.probes),
    ];
  }
}
