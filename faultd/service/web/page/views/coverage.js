import { getOnce } from "../api.js";
import { h } from "../dom.js";
import { number } from "../words.js";
import { chips, componentLink, section } from "./parts.js";

const MOST = 100;

export async function coverage(status) {
  const found = await getOnce("coverage", status.topology_revision);
  const { blind_spots: blind, indistinguishable: groups } = found;
  const content = [
    h("h2", {}, "What the probes cannot see"),
    section(
      `Blind spots (${number(blind.length)})`,
      h("p.note", {}, blind.length ? "No probe crosses these." : "Every component is crossed."),
      chips(blind, componentLink, { most: MOST }),
    ),
    section(
      `Indistinguishable groups (${number(groups.length)})`,
      h(
        "p.note",
        {},
        groups.length
          ? "The same probes cross every member, so a fault is reported for the whole group."
          : "Every component that is crossed can be told from every other.",
      ),
      groups.slice(0, MOST).map((group) => h("div.group", {}, chips(group, componentLink))),
      groups.length > MOST && h("p.note", {}, "faultd check --json lists them all."),
    ),
  ];
  return { content, scene: { blind: blind.slice(0, 1000) } };
}
