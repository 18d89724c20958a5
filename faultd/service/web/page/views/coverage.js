import { get } from "../api.js";
import { h } from "../dom.js";
import { agentLink, chips, componentLink, note, probeLink, section } from "../parts/basics.js";
import { addressOf } from "../place.js";
import { counted, number } from "../words.js";

const MOST = 100;

export async function coverage({ sight, example, counts, unlisted, unwatched, ...status }) {
  const found = await get("coverage");
  const { blind_spots: blind, indistinguishable: groups, probes_left_out: leftOut } = found;
  const listed = (title, ids, link, advice, total = ids.length) =>
    total > 0 &&
    section(`${title} (${number(total)})`, note(advice), chips(ids, link, { most: MOST, total }));
  const limits = new Map(status.rate_limited.map((each) => [each.node, each.pings_per_s]));
  const steps = nextSteps(found.nodes_without_address, sight.agents_out, example);
  // Until those are done, it would only make up for agents that exist already.
  const advice = steps.length ? null : found.further_agent;
  const content = [
    h("h2", {}, "What the probes cannot see"),
    steps.length > 0 && section("What to do next", h("ol.entries.steps", {}, steps)),
    advice && furtherAgent(advice),
    leftOut > 0 &&
      note(
        `What follows leaves out ${counted(leftOut, "probe")} that cannot be run, or whose `,
        h("a", { href: addressOf("agents") }, "agents"),
        " do not work.",
      ),
    listed(
      "Missing from the topology",
      unlisted,
      componentLink,
      "Traces show these, and faultd watches them. Add them to the file, or import it again.",
      counts.unlisted_components,
    ),
    listed(
      "Links that could fail unseen",
      unwatched,
      componentLink,
      "Routing would heal a failure of these, and it would look like a change of cost. Link addresses that answer pings would show it, as would syslog or port state.",
      counts.unwatched_links,
    ),
    listed(
      "Routers that rate-limit ICMP",
      [...limits.keys()],
      (node) => [componentLink(node), h("small", {}, `${number(limits.get(node))} a second`)],
      "This is no fault. faultd pings them more slowly, so slight loss near them takes longer to name. Raise their CoPP limit, or add UDP flows between agents.",
      counts.rate_limited_nodes,
    ),
    listed(
      "Unseen now",
      sight.unseen,
      componentLink,
      "Probes cross these, but none of them has a recent verdict.",
      sight.watched - sight.seen,
    ),
    section(
      `Blind spots (${number(blind.length)})`,
      note(blind.length ? "No working probe crosses these." : "Every component is crossed."),
      chips(blind, componentLink, { most: MOST }),
    ),
    section(
      `Indistinguishable groups (${number(groups.length)})`,
      note(
        groups.length
          ? "The same probes cross every member, so a fault is reported for the whole group."
          : "Every component that is crossed can be told from every other.",
      ),
      groups.slice(0, MOST).map((group) => h("div.group", {}, chips(group, componentLink))),
      groups.length > MOST && note(`These are the ${MOST} largest. faultd check lists them all.`),
    ),
    listed("Equal-cost links covered by ICMP alone", found.icmp_only_links, componentLink, [
      "A ping stays on one path and may never cross these. With an agent on either side, add ",
      h("code", {}, "mesh: [{kind: icmp}, {kind: udp, flows: 8}]"),
    ]),
    listed(
      "Probes with no target",
      found.probes_without_target,
      probeLink,
      "faultd agent cannot run these. Give each node an address, and each listed probe a target.",
      found.probes_without_target_total,
    ),
  ];
  return { content, scene: { blind: blind.slice(0, 1000), advised: advice?.node } };
}

function nextSteps(nodes, agents, example) {
  const step = (title, ...content) => h("li", {}, h("h4", {}, title), content);
  return [
    nodes.length > 0 &&
      step(
        `Give ${counted(nodes.length, "node")} an address`,
        note("Set each one's address in the topology, usually its loopback, and reload faultd."),
        chips(nodes, componentLink, { most: 20 }),
      ),
    agents.length > 0 &&
      step(
        `Start or repair ${counted(agents.length, "agent")}`,
        note("The topology has these, but they do not answer, or cannot run their probes."),
        chips(agents, agentLink, { most: 20, more: addressOf("agents") }),
        example?.agent_command && h("pre", {}, example.agent_command),
      ),
  ].filter(Boolean);
}

function furtherAgent({ node, blind_spots_seen: seen, more_told_apart: more }) {
  const gain = `${seen ? `see ${counted(seen, "blind spot")} and ` : ""}tell ${counted(more, "more fault")} apart`;
  const words = ["A further agent would help most at ", componentLink(node), `: it would ${gain}.`];
  return h("p.answer", {}, h("span", {}, words));
}
