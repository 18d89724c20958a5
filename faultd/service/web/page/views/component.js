import { get } from "../api.js";
import { demoButtons } from "../demo.js";
import { h } from "../dom.js";
import {
  action,
  askingNext,
  chips,
  componentLink,
  facts,
  heading,
  note,
  pill,
  probeLink,
  section,
} from "../parts/basics.js";
import { comparison, endsOf, faultCard, losingProbes, membersOf } from "../parts/fault.js";
import { bypassInWords, incidentList, windowList } from "../parts/lists.js";
import { addressOf } from "../place.js";
import { clock, counted, number, probability } from "../words.js";
import { agentTrouble } from "./agents.js";

const INCIDENTS_SHOWN = 5;

export async function component(status, { id }) {
  const [detail, history, { windows }] = await Promise.all([
    get("component", { id }),
    get("incidents", { component: id, limit: INCIDENTS_SHOWN }),
    get("maintenance"),
  ]);
  const fault = status.faults.find((open) => open.component === id);
  const record = history.incidents.find((one) => one.id === fault?.id);
  const work = windows.filter(({ components }) => components.includes(id));
  const witnesses = (title, { probes, total }, only) => {
    const more = addressOf("probes", "", { component: id, only: !fault?.loss || only !== "failing" ? only : null });
    return section(
      `${title} (${number(total)})`,
      total ? chips(probes, probeLink, { most: 10, total, more }) : note("None."),
    );
  };
  const content = [
    detail.kind === "agent" && (await agentTrouble(id.replace(/^agent:/, ""), status.time)),
    fault ? faultCard(fault, status, detail, record) : profile(detail, status),
    status.demo && demoButtons(status, detail),
    work.length > 0 && section("Planned work", windowList(work, status.time)),
    (fault && losingProbes(fault)) ||
      witnesses("Failing probes that accuse it", detail.failing, "failing"),
    witnesses("Passing probes that clear it", detail.passing, "healthy"),
    comparison(detail),
    detail.settling_probe && section("Would settle it", chips([detail.settling_probe], probeLink)),
    askingNext(status.asking),
    section(
      `Incidents (${number(history.total)})`,
      incidentList(history.incidents),
      history.total > INCIDENTS_SHOWN &&
        h("p", {}, h("a", { href: addressOf("incidents", "", { component: id }) }, "All of them")),
    ),
  ];
  const scene = { selected: id, failing: detail.failing.paths, passing: detail.passing.paths };
  return { content, scene };
}

function profile(detail, status) {
  const its = ({ component }) => component === detail.id;
  const [suspect, bypassed, work] = [status.suspects, status.bypassed, status.planned_work].map(
    (list) => list.find(its),
  );
  const limit = status.rate_limited.find(({ node }) => node === detail.id);
  const group = status.faults.find((fault) => fault.alternatives.includes(detail.id));
  const others = group && membersOf(group).filter((member) => member !== detail.id);
  const probes = h(
    "a",
    { href: addressOf("probes", "", { component: detail.id }) },
    counted(detail.probes, "probe"),
  );
  const [tone, health, why] = bypassed ? bypassInWords(bypassed) : [];
  return [
    heading(detail.kind, detail.id),
    facts([
      ["Suspect", suspect ? `${probability(suspect.probability)}, rank ${suspect.rank}` : "No"],
      ["Fault", group && ["The evidence cannot tell it from", chips(others, componentLink)]],
      ["Bypassed", bypassed && [pill(tone, health), ` since ${clock(bypassed.since)}`, note(why)]],
      ["Planned", work && `${work.state}, so it raises no fault`],
      ["Unseen", status.sight.unseen.includes(detail.id) && "No probe across it has a verdict"],
      ["Topology", status.unlisted.includes(detail.id) && "Seen in traces, but not in the file"],
      ["ICMP", limit && `Rate-limited, so faultd sends it ${number(limit.pings_per_s)} pings a second`],
      ["Crossed by", detail.probes ? probes : "No probe"],
      ["Ends", endsOf(detail)],
      ...Object.entries(detail.labels),
    ]),
    h("div.buttons", {}, action("planWork", "Plan work", { component: detail.id })),
  ];
}
