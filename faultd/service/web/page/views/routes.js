import { get } from "../api.js";
import { h } from "../dom.js";
import { agentLink, andMore, chips, note, pager, probeLink, section } from "../parts/basics.js";
import { bypassedList, moveInWords } from "../parts/lists.js";
import { addressOf } from "../place.js";
import { clock, counted, number } from "../words.js";

const MOST = 50;
const DIFFERENCES = {
  unknown_hop: (subject) => ["Traces show a hop that the file lacks: ", h("strong", {}, subject)],
  unknown_link: (subject) => ["Traces show a link that the file lacks: ", h("strong", {}, subject)],
  costs: (subject) => ["The file's costs do not give the route over ", h("strong", {}, subject)],
};

export async function routes({ counts }, { parameters }) {
  const found = await get("routes");
  const { bypassed, changes, differences, cannot_trace: mute } = found;
  const offset = Number(parameters.get("offset"));
  const content = [
    h("h2", {}, "Routes"),
    note(
      found.followed
        ? `${number(found.traced_probes)} of ${counted(counts.probes, "probe")} have a traced path. The others' paths are computed.`
        : "Routes are not followed: every path is as the topology gives it. To follow them, give links their addresses, or set follow_routes.",
    ),
    (found.followed || bypassed.length > 0) && [
      section(
        `Links that routing avoids (${number(counts.bypassed_links)})`,
        bypassed.length ? bypassedList(bypassed) : note("None."),
        andMore(bypassed.length, counts.bypassed_links),
      ),
      section(
        `Differences from the file (${number(counts.differences)})`,
        differences.length
          ? h("ul.entries", {}, differences.slice(offset, offset + MOST).map(difference))
          : note("The traces agree with the topology."),
        pager(offset, MOST, differences.length, (next) => addressOf("routes", "", { offset: next })),
        counts.differences > differences.length &&
          note(`Only the first ${number(differences.length)} can be listed.`),
      ),
    ],
    mute.length > 0 &&
      section(
        "Agents that cannot trace",
        note("They refuse traces, so their paths are inferred from other agents' and from costs."),
        chips(mute, agentLink, { most: MOST }),
      ),
    changes.length > 0 &&
      section(
        changes.length < MOST ? "Latest changes" : `The latest ${MOST} changes`,
        h("ol.timeline", {}, changes.slice(0, MOST).map(change)),
      ),
  ];
  return { content };
}

function difference({ kind, subject, probe, probes, time }) {
  return h(
    "li",
    {},
    h("p", {}, DIFFERENCES[kind]?.(subject) ?? subject),
    h("small", {}, `${counted(probes, "probe")}, last `, probeLink(probe), ` at ${clock(time)}`),
  );
}

const change = ({ type, time, component, probes }) =>
  h("li", {}, h("time", {}, clock(time)), h("p", {}, moveInWords(type, component, probes)));
