import { get } from "../api.js";
import { h } from "../dom.js";
import { chips, componentLink, note, probeLink, section } from "../parts/basics.js";
import { addressOf } from "../place.js";
import { counted, number } from "../words.js";

const MOST = 100;

export async function coverage({ sight }) {
  const found = await get("coverage");
  const { blind_spots: blind, indistinguishable: groups, probes_left_out: leftOut } = found;
  const listed = (title, ids, link, advice, total = ids.length) =>
    total > 0 &&
    section(`${title} (${number(total)})`, note(advice), chips(ids, link, { most: MOST, total }));
  const content = [
    h("h2", {}, "What the probes cannot see"),
    leftOut > 0 &&
      note(
        `This leaves out ${counted(leftOut, "probe")} that cannot be run, or whose `,
        h("a", { href: addressOf("agents") }, "agents"),
        " do not work.",
      ),
    found.further_agent && furtherAgent(found.further_agent),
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
      groups.length > MOST && note("/api/v1/coverage lists them all."),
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
    ),
  ];
  return { content, scene: { blind: blind.slice(0, 1000), advised: found.further_agent?.node } };
}

function furtherAgent({ node, blind_spots_seen: seen, more_told_apart: more }) {
  const gain = `${seen ? `see ${counted(seen, "blind spot")} and ` : ""}tell ${counted(more, "more fault")} apart`;
  const words = ["A further agent would help most at ", componentLink(node), `: it would ${gain}.`];
  return h("p.answer", {}, h("span", {}, words));
}
