// What changes with the evidence, drawn over the backdrop: lit paths and marked components.

import { svg } from "../dom.js";

export const SIDES = ["earlier", "unknown", "passing", "failing"];

/** It stops short of its nodes, which are on the backdrop beneath it. */
const line = ({ strokes }, ...look) => strokes.map((each) => stroke(each, ...look));

function stroke({ from, to }, radius, attributes) {
  const trim = Math.min(0.3, (radius * 1.4) / Math.hypot(to.x - from.x, to.y - from.y));
  const [dx, dy] = [(to.x - from.x) * trim, (to.y - from.y) * trim];
  const ends = { x1: from.x + dx, y1: from.y + dy, x2: to.x - dx, y2: to.y - dy };
  return svg("line", { ...ends, ...attributes });
}

/** The more probes cross a link, the wider it is, so the paths thicken towards the cause. */
export function litPaths(graph, scene) {
  return SIDES.map((side) => {
    const hops = scene[side] ?? [];
    const most = Math.max(1, ...hops.map((hop) => hop.probes));
    const lines = hops.map(({ component, probes }) => {
      // A shared risk has links that the probe need not cross.
      const link = graph.shapesOf(component).find((shape) => shape.ends && shape.id === component);
      const weight = Math.sqrt(probes / most);
      const look = {
        "stroke-width": 1.2 + (1.5 + graph.nodeRadius / 2) * weight,
        "stroke-opacity": 0.45 + 0.55 * weight,
      };
      return link && line(link, graph.nodeRadius, { ...look, "data-component": component });
    });
    return svg("g", { class: `path ${side}` }, lines);
  });
}

/** An arrowhead on each hop of a probe's way out. */
export function arrows(graph, hops = []) {
  const heads = hops.map(({ component, target }) => {
    const [link] = graph.shapesOf(component);
    if (!link?.ends) return null;
    const [{ from: a, to: b }] = link.strokes;
    const [from, to] = link.ends[1].id === target ? [a, b] : [b, a];
    const degrees = (Math.atan2(to.y - from.y, to.x - from.x) * 180) / Math.PI;
    const transform = `translate(${link.at.x} ${link.at.y}) rotate(${degrees})`;
    return svg("path", { d: "M-5 -6l11 6-11 6z", transform });
  });
  return svg("g", { class: "arrows" }, heads);
}

export function markedShapes(graph, marks) {
  const radius = graph.nodeRadius + 3;
  const outline = (shape) =>
    shape.ends
      ? line(shape, graph.nodeRadius)
      : svg("circle", { cx: shape.at.x, cy: shape.at.y, r: radius });
  // The most urgent is drawn last, on top.
  return [...marks].reverse().map(([component, { tone }]) => {
    const shapes = graph.shapesOf(component);
    const attributes = { class: `mark ${tone}`, "data-component": component };
    return svg("g", attributes, shapes.map(outline), tone === "fault" && shapes.map(badge));
  });
}

function badge({ at }) {
  return svg(
    "g",
    { class: "badge", transform: `translate(${at.x} ${at.y})` },
    svg("circle", { class: "halo", r: 30 }),
    svg("circle", { r: 11 }),
    svg("path", { d: "M-4 -4l8 8m0-8l-8 8" }),
  );
}
