// One measure of a probe's samples. They are evenly spaced, since a probe under test is sampled
// in bursts that a time axis would hide.

import { svg } from "../dom.js";

const WIDTH = 380;
const LEFT = 54;
const MARGIN = 9;

function roundedUp(value) {
  const step = 10 ** Math.floor(Math.log10(value)) / 2;
  return Math.ceil((value * 1.05) / step) * step;
}

export function chart(samples, key, format, { title, lines = {}, top = 0, height = 110 }) {
  const levels = Object.entries(lines).filter(([, value]) => value != null);
  const values = samples.map((sample) => sample[key] ?? 0);
  const highest = top || roundedUp(Math.max(...values, ...levels.map(([, value]) => value), 1e-3));
  const x = (position) => LEFT + ((WIDTH - LEFT) * (position + 0.5)) / samples.length;
  const y = (value) => height - MARGIN - ((height - 2 * MARGIN) * value) / highest;
  const rule = (value, kind) => svg("path", { class: kind, d: `M${LEFT} ${y(value)}H${WIDTH}` });
  const tick = (value) => [
    rule(value, "grid"),
    svg("text", { x: LEFT - 6, y: y(value) + 4, "text-anchor": "end" }, format(value)),
  ];

  // A missing value breaks the line.
  const strokes = samples.map((sample, position) => {
    if (sample[key] == null) return "";
    return `${samples[position - 1]?.[key] == null ? "M" : "L"}${x(position)} ${y(sample[key])}`;
  });
  const point = (sample, position) => {
    if (sample[key] == null) return null;
    const [cx, cy] = [x(position), y(sample[key])];
    return sample.verdict === "failing"
      ? svg("path", { class: "failing", d: `M${cx - 2.5} ${cy - 2.5}l5 5m0-5l-5 5` })
      : svg("circle", { cx, cy, r: 1.8 });
  };
  return svg(
    "svg",
    { class: "chart", viewBox: `0 0 ${WIDTH} ${height}`, role: "img", "aria-label": title },
    [0, highest].map(tick),
    levels.map(([name, value]) => [
      rule(value, "level"),
      svg("text", { x: LEFT + 2, y: y(value) + 14 }, `${name} ${format(value)}`),
    ]),
    svg("path", { class: "line", d: strokes.join("") }),
    samples.map(point),
  );
}
