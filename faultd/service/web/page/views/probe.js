import { get } from "../api.js";
import { h } from "../dom.js";
import { marksOf } from "../marks.js";
import {
  agentLink,
  chips,
  componentLink,
  facts,
  heading,
  note,
  section,
  verdictSign,
} from "../parts/basics.js";
import { chart } from "../parts/chart.js";
import { hopsOf, paths } from "../parts/route.js";
import { ago, milliseconds, percent } from "../words.js";

export async function probe(status, { id }) {
  const found = await get("probe", { id });
  const { agent, verdict, path, routes } = found;
  const hops = routes.map(({ out, back }) => [...hopsOf(out), ...hopsOf(back)]);
  const drawn = new Set(hops[0]?.flatMap((hop) => [hop.component, hop.source, hop.target]));
  const shares = new Map(path.map((hop) => [hop.component, hop.share]));
  const rest = [...shares.keys()].filter((component) => !drawn.has(component));
  const withShare = (component) => [
    componentLink(component),
    shares.get(component) < 1 && h("small", {}, percent(shares.get(component))),
  ];
  const content = [
    heading(found.kind ? `${found.kind} probe` : "probe", id),
    facts([
      ["Verdict", [verdictSign(verdict), verdict, found.reason && ` (${found.reason})`]],
      ["Doubt", found.lying && "It seems to lie: other probes show that its whole path is well."],
      [found.errored ? "Cannot run" : "Note", found.note],
      ["Tests", found.link && [componentLink(found.link), ", by a ping to one of its addresses"]],
      ["Agent", agent && agentLink(agent)],
      ["Last result", ago(found.last_result, status.time)],
    ]),
    drawn.size > 0 && paths(routes, marksOf(status, {})),
    found.samples.length ? charts(found) : note("No samples since the daemon started."),
    rest.length > 0 &&
      section(drawn.size ? "Also depends on" : "Depends on", chips(rest, withShare, { most: 200 })),
  ];
  const lit = (some) => some.map(({ component }) => ({ component, probes: 1 }));
  const side = { failing: "failing", healthy: "passing", unknown: "unknown" }[verdict];
  const earlier = lit(hops[1]?.filter(({ component }) => !drawn.has(component)) ?? []);
  const arrows = routes[0] && hopsOf(routes[0].out);
  return { content, scene: { probe: found, [side]: lit(path), earlier, arrows } };
}

function charts(found) {
  const { samples } = found;
  const shared = { evenly: true, moments: found.routes.map(({ since }) => since) };
  const plot = (name, key, format, options) =>
    samples.some((sample) => sample[key] != null) &&
    chart(samples, key, format, { title: `${name}: ${format(found[key])}`, ...shared, ...options });
  const levels = { baseline: found.baseline_ms, limit: found.max_rtt_ms };
  return h(
    "section",
    {},
    plot("Round-trip time", "rtt_ms", milliseconds, { levels }),
    plot("Loss", "loss", percent, { most: 1, least: 0.009, height: 90 }),
    plot("Test statistic", "statistic", percent, { levels: { threshold: 1 }, height: 90 }),
    note(
      `${samples.length} samples, evenly spaced. ✕ marks those taken while failing.`,
      found.routes.length > 1 && " An upright line is a change of path.",
    ),
  );
}
