// The network's shapes: where they are on the screen, and which of them stand for a component.

const LANE_PX = 7; // between parallel links
const REACH_PX = 10;
const EDGE_PX = 24; // from its end, for the badge of a link that leaves the map

export class Graph {
  #shapes = new Map();

  constructor({ nodes, links, agents, layout }) {
    this.layout = layout;
    this.nodes = nodes.map((node) => {
      const isGuessed = layout === "geographic" && !node.located;
      return { ...node, isGuessed, degree: 0, hasAgent: false };
    });
    const byId = new Map(this.nodes.map((node) => [node.id, node]));
    for (const node of this.nodes) this.#add(node.id, node);
    for (const agent of agents) {
      byId.get(agent.node).hasAgent = true;
      this.#add(`agent:${agent.id}`, byId.get(agent.node));
    }
    const bundles = new Map();
    this.links = links.map(({ id, ends, shared_risks: risks }) => {
      const sorted = ends.toSorted();
      const key = JSON.stringify(sorted);
      const bundle = bundles.get(key) ?? bundles.set(key, { size: 0 }).get(key);
      const link = { id, ends: sorted.map((end) => byId.get(end)), bundle, lane: bundle.size++ };
      for (const end of link.ends) end.degree++;
      for (const component of [id, ...risks]) this.#add(component, link);
      return link;
    });
    // Where not all names fit, the important nodes keep theirs.
    this.nodes.sort((a, b) => b.hasAgent - a.hasAgent || b.degree - a.degree);
    const extreme = (pick, axis) => nodes.map((node) => node[axis]).reduce((a, b) => pick(a, b));
    this.bounds = {
      left: extreme(Math.min, "x"),
      right: extreme(Math.max, "x"),
      top: extreme(Math.min, "y"),
      bottom: extreme(Math.max, "y"),
    };
  }

  /** A node, a link, an agent's node or a shared risk's links. A link is what has `ends`. */
  shapesOf(component) {
    return this.#shapes.get(component) ?? [];
  }

  /** Sets each shape's `at`, its middle on the screen, and each link's `strokes`. */
  project(camera) {
    for (const node of this.nodes) node.at = camera.toScreen(node);
    for (const link of this.links) {
      const [a, b] = link.ends.map((end) => end.at);
      const eastwards = link.ends[1].x - link.ends[0].x;
      // Where the globe is cut under a link, it leaves by one edge and comes back by the other.
      const turns = this.layout === "geographic" ? Math.round(eastwards / 360) : 0;
      const [dx, dy] = [b.x - a.x - turns * 360 * camera.scale, b.y - a.y];
      const length = Math.hypot(dx, dy) || 1;
      const shift = ((link.lane - (link.bundle.size - 1) / 2) * LANE_PX) / length;
      const along = ({ x, y }, share) => ({
        x: x + dx * share - dy * shift,
        y: y + dy * share + dx * shift,
      });
      link.strokes = [{ from: along(a, 0), to: along(a, 1) }];
      if (turns) link.strokes.push({ from: along(b, -1), to: along(b, 0) });
      link.at = along(a, turns ? Math.min(0.5, EDGE_PX / length) : 0.5);
    }
    const spacingPx = Math.sqrt((camera.width * camera.height) / this.nodes.length) * camera.zoom;
    this.nodeRadius = Math.min(5.5, Math.max(1, spacingPx / 16));
  }

  shapeAt(point) {
    return (
      nearest(this.nodes, (node) => distance(node.at, point), this.nodeRadius + 3) ??
      nearest(this.links, (link) => distanceToLink(link, point), REACH_PX)
    );
  }

  #add(component, shape) {
    if (!this.#shapes.has(component)) this.#shapes.set(component, []);
    this.#shapes.get(component).push(shape);
  }
}

const distance = (a, b) => Math.hypot(a.x - b.x, a.y - b.y);

const distanceToLink = ({ strokes }, point) =>
  Math.min(...strokes.map((stroke) => distanceToStroke(stroke, point)));

function distanceToStroke({ from, to }, point) {
  const [dx, dy] = [to.x - from.x, to.y - from.y];
  const along = ((point.x - from.x) * dx + (point.y - from.y) * dy) / (dx * dx + dy * dy || 1);
  const share = Math.min(1, Math.max(0, along));
  return distance({ x: from.x + share * dx, y: from.y + share * dy }, point);
}

function nearest(shapes, distanceOf, reach) {
  let [best, least] = [null, reach];
  for (const shape of shapes) {
    const away = distanceOf(shape);
    if (away < least) [best, least] = [shape, away];
  }
  return best;
}
