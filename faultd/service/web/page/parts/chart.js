// One measure over time. Each point's value appears on hover or touch, by the style sheet alone.

import { h, svg } from "../dom.js";
import { clock } from "../words.js";

const TOP = 8;
const AXIS = 20; // room for the times
const CHARACTER = 6.6; // the widest that a digit is drawn

/** A round number with a round half, that leaves some room. */
function roundedUp(value) {
  const unit = 10 ** Math.floor(Math.log10(value));
  return unit * [1.2, 1.6, 2, 3, 4, 6, 8, 10, 12].find((step) => step * unit >= value * 1.04);
}

/**
 * `levels` are named lines across it, such as the normal. `moments` are times to mark, and `spans`
 * are stretches to shade. With `evenly`, the points are spaced alike whatever their times, since a
 * probe under test is sampled in bursts that a time axis would hide.
 */
export function chart(points, key, format, options) {
  const { title, width = 382, height = 120, most = Infinity, least = 1e-3, evenly } = options;
  const levels = Object.entries(options.levels ?? {}).filter(([, value]) => value != null);
  const values = [...points.map((point) => point[key] ?? 0), ...levels.map(([, value]) => value)];
  const highest = Math.min(most, roundedUp(Math.max(...values, least)));
  const ticks = [0, highest / 2, highest];
  const left = 8 + CHARACTER * Math.max(6, ...ticks.map((tick) => format(tick).length));
  const [first, last] = [points[0].time, points.at(-1).time];
  const along = (time, position = points.findLastIndex((point) => point.time <= time) + 0.5) =>
    evenly ? position / (points.length - 1 || 1) : (time - first) / (last - first || 1);
  const frame = {
    left,
    width,
    bottom: height - AXIS,
    x: (...where) => left + 4 + (width - left - 8) * Math.min(1, Math.max(0, along(...where))),
    y: (value) => height - AXIS - ((height - AXIS - TOP) * value) / highest,
  };
  const { x, y, bottom } = frame;
  const rule = (value, kind) => svg("path", { class: kind, d: `M${left} ${y(value)}H${width}` });
  const label = (text, at, anchor) => svg("text", { ...at, "text-anchor": anchor }, text);
  const shade = ([from, to]) =>
    to > from &&
    svg("rect", { class: "span", x: from, y: TOP, width: to - from, height: bottom - TOP });
  const drawing = svg(
    "svg",
    { class: "chart", viewBox: `0 0 ${width} ${height}`, role: "img", "aria-label": title },
    (options.spans ?? []).map((span) => shade(span.map((time) => x(time)))),
    ticks.map((tick) => [
      rule(tick, "grid"),
      label(format(tick), { x: left - 6, y: y(tick) + 4 }, "end"),
    ]),
    label(clock(first), { x: left, y: height - 4 }, "start"),
    label(clock(last), { x: width, y: height - 4 }, "end"),
    levels.map(([name, value]) => rule(value, `level ${name}`)),
    (options.moments ?? [])
      .filter((time) => time > first && time < last)
      .map((time) => svg("path", { class: "moment", d: `M${x(time)} ${TOP}V${bottom}` })),
    series(points, key, frame),
    readouts(points, key, format, frame),
  );
  const keys = levels.map(([name, value]) =>
    h(`small.key.${name}`, {}, `${name} ${format(value)}`),
  );
  return h("figure", {}, h("figcaption", {}, h("h3", {}, title), keys), drawing);
}

/** A missing value breaks the line. */
function series(points, key, { x, y }) {
  const strokes = points.map((point, position) => {
    if (point[key] == null) return "";
    const verb = points[position - 1]?.[key] == null ? "M" : "L";
    return `${verb}${x(point.time, position)} ${y(point[key])}`;
  });
  const dot = (point, position) => {
    if (point[key] == null) return null;
    const [cx, cy] = [x(point.time, position), y(point[key])];
    return point.verdict === "failing"
      ? svg("path", { class: "failing", d: `M${cx - 2.5} ${cy - 2.5}l5 5m0-5l-5 5` })
      : svg("circle", { cx, cy, r: 1.6 });
  };
  return svg("g", {}, svg("path", { class: "line", d: strokes.join("") }), points.map(dot));
}

/** For each point, a strip that reaches halfway to its neighbours. */
function readouts(points, key, format, { x, y, left, width, bottom }) {
  const places = points.map((point, position) => x(point.time, position));
  const strips = points.map((point, position) => {
    const at = places[position];
    const [from, to] = [places[position - 1] ?? left, places[position + 1] ?? width].map(
      (neighbour) => (at + neighbour) / 2,
    );
    const value = point[key] == null ? "no value" : format(point[key]);
    const text = `${value} at ${clock(point.time, { zone: false })}`;
    const room = text.length * CHARACTER + 8;
    const corner = Math.max(0, at + 8 + room < width ? at + 8 : at - 8 - room);
    return svg(
      "g",
      { class: "strip" },
      svg("rect", { x: from, y: 0, width: Math.max(0, to - from), height: bottom + 4 }),
      svg(
        "g",
        { class: "readout" },
        svg("path", { d: `M${at} ${TOP}V${bottom}` }),
        point[key] != null && svg("circle", { cx: at, cy: y(point[key]), r: 3.5 }),
        svg("rect", { x: corner, y: TOP, width: room, height: 22, rx: 5 }),
        svg("text", { x: corner + room / 2, y: TOP + 15, "text-anchor": "middle" }, text),
      ),
    );
  });
  return svg("g", {}, strips);
}
