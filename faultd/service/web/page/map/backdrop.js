// Land, links and nodes, on a canvas: there may be tens of thousands.

import { urlOf } from "../api.js";

const MAX_LAND_SCALE = 250; // pixels a degree; closer in, the outline is too coarse to trust

export async function loadLand() {
  const land = await (await fetch(urlOf("page/map/land.json"))).json();
  return { outline: new Path2D(land.path), unitsPerDegree: land.units_per_degree };
}

export function paintBackdrop(canvas, graph, camera, land) {
  const style = getComputedStyle(canvas);
  const colour = (name) => style.getPropertyValue(`--${name}`);
  canvas.width = camera.width * devicePixelRatio;
  canvas.height = camera.height * devicePixelRatio;
  const pen = canvas.getContext("2d");
  pen.scale(devicePixelRatio, devicePixelRatio);

  const onLand = graph.layout === "geographic" && land && camera.scale < MAX_LAND_SCALE;
  pen.fillStyle = colour(onLand ? "sea" : "land");
  pen.fillRect(0, 0, camera.width, camera.height);
  pen.fillStyle = colour("land");
  if (onLand) paintLand(pen, camera, land);

  // One stroke each: a single path of many crossing lines is far slower to fill.
  pen.strokeStyle = colour("link");
  pen.lineWidth = Math.max(0.5, Math.min(graph.nodeRadius / 4, 150 / graph.links.length + 0.6));
  for (const { from, to } of graph.links.flatMap((link) => link.strokes)) {
    pen.beginPath();
    pen.moveTo(from.x, from.y);
    pen.lineTo(to.x, to.y);
    pen.stroke();
  }

  pen.lineWidth = 1.5;
  pen.setLineDash([2, 2]); // round a node whose place is a guess
  const radius = graph.nodeRadius;
  const [plain, agent] = [colour("node"), colour("agent")];
  for (const { at, hasAgent, isGuessed } of graph.nodes) {
    if (!camera.sees(at)) continue;
    pen.beginPath();
    const half = radius + 1;
    if (hasAgent) pen.rect(at.x - half, at.y - half, 2 * half, 2 * half);
    else pen.arc(at.x, at.y, radius, 0, 2 * Math.PI);
    pen.strokeStyle = hasAgent ? agent : plain;
    pen.fillStyle = isGuessed ? colour("page") : pen.strokeStyle;
    pen.fill();
    if (isGuessed) pen.stroke();
  }
}

function paintLand(pen, camera, { outline, unitsPerDegree }) {
  for (const longitude of [-360, 0, 360]) {
    const origin = camera.toScreen({ x: longitude, y: 0 });
    pen.save();
    pen.translate(origin.x, origin.y);
    pen.scale(camera.scale / unitsPerDegree, camera.scale / unitsPerDegree);
    pen.fill(outline, "evenodd");
    pen.restore();
  }
}
