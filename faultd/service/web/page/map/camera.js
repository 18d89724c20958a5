// Pan and zoom, by mouse, touch and keyboard.

const DRAG_PX = 5; // less is a click
const KEY_STEP_PX = 60;
const MAX_ZOOM = 400;
const KEY_PANS = { ArrowLeft: [1, 0], ArrowRight: [-1, 0], ArrowUp: [0, 1], ArrowDown: [0, -1] };
const KEY_ZOOMS = { "+": 1.5, "=": 1.5, "-": 1 / 1.5 };

export class Camera {
  #pointers = new Map();
  #dragged = 0;

  /** `onClick` and `onHover` get a point on the screen. */
  constructor(surface, { onMove, onClick, onHover }) {
    Object.assign(this, { surface, onMove, zoom: 1, centre: { x: 0, y: 0 } });
    const pointOf = (event) => ({ x: event.offsetX, y: event.offsetY });
    surface.addEventListener("pointerdown", (event) => {
      if (event.button !== 0) return;
      surface.setPointerCapture(event.pointerId);
      this.#dragged = this.#pointers.size ? Infinity : 0;
      this.#pointers.set(event.pointerId, pointOf(event));
    });
    surface.addEventListener("pointermove", (event) => {
      if (this.#pointers.has(event.pointerId)) this.#drag(event.pointerId, pointOf(event));
      else onHover(pointOf(event));
    });
    surface.addEventListener("pointerup", (event) => {
      if (this.#pointers.delete(event.pointerId) && this.#dragged < DRAG_PX)
        onClick(pointOf(event));
    });
    surface.addEventListener("pointercancel", (event) => this.#pointers.delete(event.pointerId));
    surface.addEventListener("pointerleave", () => onHover(null));
    surface.addEventListener("wheel", (event) => {
      event.preventDefault();
      this.#zoomBy(Math.exp(-event.deltaY * (event.deltaMode ? 0.05 : 0.002)), pointOf(event));
    });
    surface.addEventListener("keydown", (event) => {
      if (!event.ctrlKey && !event.metaKey && this.press(event.key)) event.preventDefault();
    });
  }

  /** Takes the network's bounds. Call `measure` before drawing. */
  frame(bounds) {
    this.bounds = bounds;
    this.zoom = 1;
    this.centre = { x: (bounds.left + bounds.right) / 2, y: (bounds.top + bounds.bottom) / 2 };
  }

  measure() {
    const { left, right, top, bottom } = this.bounds;
    const { clientWidth: width, clientHeight: height } = this.surface;
    const margin = Math.min(64, width / 12);
    const across = (width - 2 * margin) / Math.max(right - left, 1e-3);
    const down = (height - 2 * Math.max(margin, 48)) / Math.max(bottom - top, 1e-3);
    Object.assign(this, { width, height, scale: Math.min(across, down) * this.zoom });
  }

  toScreen({ x, y }) {
    return {
      x: (x - this.centre.x) * this.scale + this.width / 2,
      y: (y - this.centre.y) * this.scale + this.height / 2,
    };
  }

  sees({ x, y }) {
    return x >= 0 && y >= 0 && x <= this.width && y <= this.height;
  }

  /** Whether the key means anything. */
  press(key) {
    if (key in KEY_PANS) this.#panBy(...KEY_PANS[key].map((sign) => sign * KEY_STEP_PX));
    else if (key in KEY_ZOOMS)
      this.#zoomBy(KEY_ZOOMS[key], { x: this.width / 2, y: this.height / 2 });
    else if (key === "0") this.frame(this.bounds);
    else return false;
    this.onMove();
    return true;
  }

  #drag(id, to) {
    const from = this.#pointers.get(id);
    const [, other] = [...this.#pointers].find(([key]) => key !== id) ?? [];
    this.#pointers.set(id, to);
    this.#dragged += Math.hypot(to.x - from.x, to.y - from.y);
    const reach = (point) => Math.max(1, Math.hypot(point.x - other.x, point.y - other.y));
    if (other) this.#zoomBy(reach(to) / reach(from), other);
    else this.#panBy(to.x - from.x, to.y - from.y);
  }

  #panBy(rightPx, downPx) {
    this.centre = {
      x: this.centre.x - rightPx / this.scale,
      y: this.centre.y - downPx / this.scale,
    };
    this.onMove();
  }

  /** What lies under `point` stays there. */
  #zoomBy(wanted, point) {
    const factor = Math.min(Math.max(this.zoom * wanted, 0.5), MAX_ZOOM) / this.zoom;
    this.zoom *= factor;
    this.scale *= factor;
    this.#panBy(
      (point.x - this.width / 2) * (1 - factor),
      (point.y - this.height / 2) * (1 - factor),
    );
  }
}
