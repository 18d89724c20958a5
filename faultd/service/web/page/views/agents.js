import { get } from "../api.js";
import { h } from "../dom.js";
import { agentLink, note, pager, pill, table, verdictSign } from "../parts/basics.js";
import { addressOf } from "../place.js";
import { ago, counted, number } from "../words.js";

const PAGE = 100;
const TONES = { online: "good", unknown: "doubt", erroring: "doubt" };

const TROUBLES = {
  offline: "This agent has stopped.",
  lost: "This agent is down: the broker has lost its connection.",
  silent: "This agent is down: it does not answer.",
  unknown: "This agent has not been heard from.",
  erroring: "This agent answers, but cannot run most of its probes.",
};

/** What the pages of one agent begin with, unless it works. */
export async function agentTrouble(id, now) {
  const agent = (await get("agents")).agents.find((each) => each.id === id);
  if (!TROUBLES[agent?.state]) return null;
  const words = [
    h("strong", {}, TROUBLES[agent.state]),
    agent.last_heard != null && ` It was last heard ${ago(agent.last_heard, now)}.`,
    agent.in_planned_work && " It is in planned work.",
    agent.up === false && " Its probes count for nothing until it is back.",
  ];
  return h("p.answer", {}, verdictSign(agent.up === false ? "failing" : "unknown"), h("span", {}, words));
}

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
