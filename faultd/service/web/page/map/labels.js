// Names on the map. Each takes the first free spot beside its shape, or is left out.

import { svg } from "../dom.js";

const MAX_CALLOUTS = 8;
const MAX_NAMES = 120;
const MAX_CHARACTERS = 40;
const CROWDED_NAMES = 12; // with more nodes than MAX_NAMES in view
const UNNAMED = ["blind", "unseen"]; // there may be hundreds, and the legend says what they are

const ruler = document.createElement("canvas").getContext("2d");
const shortened = (id) => (id.length > MAX_CHARACTERS ? `${id.slice(0, MAX_CHARACTERS)}…` : id);

export function labels(graph, camera, marks) {
  const family = getComputedStyle(document.body).fontFamily;
  const room = new Room(camera);
  const marked = [...marks]
    .map(([id, mark]) => ({ id, ...mark, shape: graph.shapesOf(id)[0] }))
    .filter(({ shape, tone }) => shape && !UNNAMED.includes(tone) && camera.sees(shape.at))
    .slice(0, MAX_CALLOUTS);
  const nodes = graph.nodes.filter((node) => camera.sees(node.at));
  const ends = new Set(marked.flatMap(({ shape }) => shape.ends ?? []));
  for (const { shape } of marked) room.reserve(shape.at, 12);
  // A marked link's ends, and the way to them, stay in sight.
  for (const { at, ends = [] } of marked.map(({ shape }) => shape)) {
    for (const end of ends) room.reserve({ x: (at.x + end.at.x) / 2, y: (at.y + end.at.y) / 2 }, 5);
  }
  for (const node of nodes.length <= MAX_NAMES ? nodes : ends)
    room.reserve(node.at, graph.nodeRadius);

  ruler.font = `600 13px ${family}`;
  const callouts = marked.map((mark) => callout(mark, room));

  ruler.font = `12px ${family}`;
  const called = new Set(marked.map(({ id }) => id));

  const chosen = nodes.length <= MAX_NAMES ? nodes : nodes.slice(0, CROWDED_NAMES);
  const names = [...new Set([...ends, ...chosen])]
    .filter((node) => !called.has(node.id))
    .map((node) => name(node, room, graph));
  return svg("g", {}, callouts, names);
}

function callout({ id, tone, note, shape }, room) {
  const text = note ? `${shortened(id)} · ${note}` : shortened(id);
  const size = { width: ruler.measureText(text).width + 18, height: 25 };
  let box = [18, 36, 60].reduce((found, gap) => found ?? room.take(shape.at, size, gap), null);
  // A fault is named even if that hides something else.
  if (tone === "fault") box ??= new Room(room.camera).take(shape.at, size, 18);
  if (!box) return null;
  const [x, y] = [box.x + box.width / 2, box.y + box.height / 2];
  const away = Math.hypot(x - shape.at.x, y - shape.at.y);
  const start = (from, to) => from + ((to - from) * 11) / away;
  return svg(
    "g",
    { class: `callout ${tone}` },
    svg("line", { x1: start(shape.at.x, x), y1: start(shape.at.y, y), x2: x, y2: y }),
    svg("rect", { ...box, rx: 6 }),
    svg("text", { x, y: y + 4.5 }, text),
  );
}

function name(node, room, graph) {
  const text = shortened(node.id) + (node.isGuessed ? " (place?)" : "");
  const size = { width: ruler.measureText(text).width + 4, height: 14 };
  const box = room.take(node.at, size, graph.nodeRadius + 3, node.y === graph.bounds.bottom);
  return box && svg("text", { class: "name", x: box.x + box.width / 2, y: box.y + 11 }, text);
}

class Room {
  #taken = [];

  constructor(camera) {
    this.camera = camera;
  }

  reserve({ x, y }, radius) {
    this.#taken.push({ x: x - radius, y: y - radius, width: 2 * radius, height: 2 * radius });
  }

  /** Above, below, right or left of the point. */
  take({ x, y }, { width, height }, gap, belowFirst = false) {
    const centred = Math.max(2, Math.min(x - width / 2, this.camera.width - width - 2));
    const tops = belowFirst ? [y + gap, y - gap - height] : [y - gap - height, y + gap];
    const box = [
      ...tops.map((top) => ({ x: centred, y: top })),
      { x: x + gap, y: y - height / 2 },
      { x: x - gap - width, y: y - height / 2 },
    ]
      .map((corner) => ({ ...corner, width, height }))
      .find((candidate) => this.#isFree(candidate));
    if (box) this.#taken.push(box);
    return box;
  }

  #isFree(box) {
    const [right, bottom] = [box.x + box.width, box.y + box.height];
    const overlaps = ({ x, y, width, height }) =>
      box.x < x + width && x < right && box.y < y + height && y < bottom;
    return (
      this.camera.sees(box) &&
      this.camera.sees({ x: right, y: bottom }) &&
      !this.#taken.some(overlaps)
    );
  }
}
