// The map: a backdrop that is painted when the camera moves, and highlights that follow the status.

import { h, show, svg } from "../dom.js";
import { marksOf } from "../marks.js";
import { loadLand, paintBackdrop } from "./backdrop.js";
import { Camera } from "./camera.js";
import { Graph } from "./graph.js";
import { arrows, litPaths, markedShapes, SIDES } from "./highlights.js";
import { labels } from "./labels.js";

const LEGEND = {
  "mark fault": "fault",
  "mark suspect": "suspect",
  "path failing": "paths that fail",
  "path passing": "paths that pass",
  "path unknown": "the probe's path",
  "path earlier": "its earlier path",
  "mark bypassed": "bypassed",
  "mark unseen": "unseen now",
  "mark planned": "planned work",
  "mark blind": "blind spot",
};
const COMFORTABLE_NODES = 150; // on the screen at once, when going to a component

export class NetworkMap {
  #network = null;
  #hovered = null;
  #frame = null;
  #backdropIsStale = true;

  constructor(root, onClick) {
    this.root = root;
    const surface = root.querySelector("#surface");
    const repaint = () => this.#redraw(true);
    this.camera = new Camera(surface, {
      onMove: repaint,
      onClick: (point) => {
        const shape = this.graph.shapeAt(point);
        if (shape) onClick(shape.id, shape.ends ? "link" : "node");
      },
      onHover: (point) => {
        const id = point && this.graph.shapeAt(point)?.id;
        if (id === this.#hovered) return;
        this.#hovered = id;
        surface.classList.toggle("pointing", !!id);
        this.#redraw(false);
      },
    });
    root
      .querySelector("#zoom")
      .addEventListener("click", ({ target }) => this.camera.press(target.dataset.key));
    new ResizeObserver(repaint).observe(surface);
    matchMedia("(prefers-color-scheme: dark)").addEventListener("change", repaint);
  }

  show(network, status, scene) {
    if (network !== this.#network) this.#load(network);
    if (scene.selected && scene.selected !== this.scene?.selected) this.#goTo(scene.selected);
    this.scene = scene;
    this.marks = marksOf(status, scene);
    this.#draw();
  }

  #load(network) {
    this.#network = network;
    this.graph = new Graph(network);
    this.camera.frame(this.graph.bounds);
    this.#backdropIsStale = true;
    if (network.layout !== "geographic" || this.land) return;
    loadLand().then((land) => {
      this.land = land;
      this.#redraw(true);
    }, console.warn);
  }

  /** Moves only if the component would be hard to find. */
  #goTo(component) {
    const { camera, graph } = this;
    const [shape] = graph.shapesOf(component);
    if (!shape) return;
    const [a, b = a] = shape.ends ?? [shape];
    const middle = shape.strokes?.length > 1 ? { x: a.x, y: a.y } : { x: (a.x + b.x) / 2, y: (a.y + b.y) / 2 };
    const zoom = Math.sqrt(graph.nodes.length / COMFORTABLE_NODES);
    camera.measure();
    if (camera.sees(camera.toScreen(middle)) && camera.zoom >= zoom) return;
    camera.centre = middle;
    camera.zoom = Math.max(camera.zoom, zoom);
    this.#backdropIsStale = true;
  }

  #redraw(withBackdrop) {
    this.#backdropIsStale ||= withBackdrop;
    cancelAnimationFrame(this.#frame);
    this.#frame = requestAnimationFrame(() => this.graph && this.#draw());
  }

  #draw() {
    const { root, graph, camera, scene } = this;
    if (!root.clientWidth) return;
    if (this.#backdropIsStale) {
      this.#backdropIsStale = false;
      camera.measure();
      graph.project(camera);
      paintBackdrop(root.querySelector("canvas"), graph, camera, this.land);
    }
    const hovered = this.#hovered ? [[this.#hovered, { tone: "selected" }]] : [];
    const marks = new Map([...hovered, ...this.marks]);
    show(
      root.querySelector("#surface > svg"),
      litPaths(graph, scene),
      arrows(graph, scene.arrows),
      svg("g", {}, markedShapes(graph, marks)),
      labels(graph, camera, marks),
    );
    show(root.querySelector("#legend"), this.#legend());
  }

  /** Only what is on the map now. */
  #legend() {
    const present = new Set([
      ...[...this.marks.values()].map(({ tone }) => `mark ${tone}`),
      ...SIDES.filter((side) => this.scene[side]?.length).map((side) => `path ${side}`),
    ]);
    const entry = (words, sample) =>
      h("li", {}, svg("svg", { viewBox: "0 0 26 12" }, sample), words);
    const stroke = (kind) =>
      svg("g", { class: kind }, svg("line", { x1: 3, y1: 6, x2: 23, y2: 6, "stroke-width": 3 }));
    return [
      Object.entries(LEGEND).map(
        ([kind, words]) => present.has(kind) && entry(words, stroke(kind)),
      ),
      entry("agent", svg("rect", { class: "agent", x: 14, y: 1, width: 10, height: 10 })),
      this.graph.nodes.some((node) => node.isGuessed) &&
        entry("no coordinates", svg("circle", { class: "guessed", cx: 19, cy: 6, r: 5 })),
    ];
  }
}
