import { get } from "../api.js";
import { h } from "../dom.js";
import { addressOf } from "../place.js";
import { ago, clock, milliseconds, percent } from "../words.js";
import { chart } from "./chart.js";
import { chips, componentLink, facts, heading, section, verdictSign } from "./parts.js";

export async function probe(status, { id }) {
  const found = await get("probe", { id });
  const { agent, verdict, path } = found;
  const shares = new Map(path.map((hop) => [hop.component, hop.share]));
  const hop = (component) => [
    componentLink(component),
    shares.get(component) < 1 && h("small", {}, percent(shares.get(component))),
  ];
  const content = [
    heading(found.kind ? `${found.kind} probe` : "probe", id),
    facts([
      ["Verdict", [verdictSign(verdict), verdict, found.reason && ` (${found.reason})`]],
      ["Doubt", found.lying && "It seems to lie: other probes show that its whole path is well."],
      ["Note", found.note],
      ["Agent", agent && h("a.id", { href: addressOf("probes", "", { agent }) }, agent)],
      ["Last result", ago(found.last_result, status.time)],
    ]),
    found.samples.length ? charts(found) : h("p.note", {}, "No samples since the daemon started."),
    section("Depends on", chips([...shares.keys()], hop, { most: 200 })),
  ];
  const lit = path.map(({ component }) => ({ component, probes: 1 }));
  const side = { failing: "failing", healthy: "passing", unknown: "unknown" }[verdict];
  return { content, scene: { probe: found, [side]: lit } };
}

function charts(found) {
  const { samples } = found;
  const plot = (title, key, format, options) =>
    samples.some((sample) => sample[key] != null) &&
    section(`${title}: ${format(found[key])}`, chart(samples, key, format, { title, ...options }));
  const delayLines = { baseline: found.baseline_ms, limit: found.max_rtt_ms };
  return [
    plot("Round-trip time", "rtt_ms", milliseconds, { lines: delayLines }),
    plot("Loss", "loss", percent, { top: 1, height: 56 }),
    plot("Test statistic", "statistic", percent, { lines: { threshold: 1 }, height: 76 }),
    h(
      "p.note",
      {},
      `${samples.length} samples, ${clock(samples[0].time)} to ${clock(samples.at(-1).time)}. `,
      "✕ marks those taken while failing.",
    ),
  ];
}
