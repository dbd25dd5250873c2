// The photograph, its outline and the handles on it, all in the photograph's own coordinates.
import { element, json } from "./common.js";

const MOST_POINTS = 64;
/** How each EXIF orientation turns the stored pixels, as a matrix's first four numbers. */
// biome-ignore format: a table
const TURNS = [
  [1, 0, 0, 1], [-1, 0, 0, 1], [-1, 0, 0, -1], [1, 0, 0, -1],
  [0, 1, 1, 0], [0, 1, -1, 0], [0, -1, -1, 0], [0, -1, 1, 0],
];
const svg = element("canvas");
/** @type {Map<number, number[][]>} The server's matrices from control points to the curve. */
const bases = new Map();

/** @param {number} count */
export async function loadBasis(count) {
  if (!bases.has(count)) bases.set(count, await json(`basis/${count}`));
}

/**
 * @param {Point} one
 * @param {Point | Circle} other
 */
const distance = (one, other) => Math.hypot(one[0] - other[0], one[1] - other[1]);

/**
 * @param {Element} target
 * @param {Record<string, string | number>} attributes
 */
function set(target, attributes) {
  for (const [name, value] of Object.entries(attributes)) target.setAttribute(name, String(value));
  return target;
}

/**
 * @param {string} id
 * @param {number[][]} points
 */
const trace = (id, points) =>
  set(element(id), { points: points.map(([y, x]) => [x, y]).join(" ") });

export class Canvas {
  /** @type {Sketch | null} */
  sketch = null;
  /** @type {Drawing | null} */
  #drawing = null;
  #matrix = new DOMMatrix();
  /** @type {Point} */
  #pointer = [Number.NaN, Number.NaN];

  /**
   * @param {(change: Partial<Sketch>) => void} change Called once a gesture is complete.
   * @param {(circle: Circle) => void} startFrom
   * @param {(scale: number) => void} zoomed
   */
  constructor(change, startFrom, zoomed) {
    this.change = change;
    this.startFrom = startFrom;
    this.zoomed = zoomed;
    svg.addEventListener("wheel", (event) => this.#zoom(event), { passive: false });
    svg.addEventListener("pointerdown", (event) => this.#press(event));
    svg.addEventListener("pointermove", (event) => this.#locate(event));
    svg.addEventListener("dblclick", () => this.#addPoint());
    svg.addEventListener("contextmenu", (event) => {
      event.preventDefault();
      this.removePoint();
    });
    new ResizeObserver(() => this.fit()).observe(element("stage"));
  }

  /** @param {Drawing | null} drawing */
  show(drawing) {
    this.#drawing = drawing;
    element("view").style.display = drawing ? "" : "none";
    if (!drawing) return;
    const [height, width] = drawing.shape;
    for (const id of ["photo", "projected"]) set(element(id), { width, height });
    trace("mask", drawing.contour);
  }

  fit() {
    if (!this.#drawing) return;
    const { shape, orientation } = this.#drawing;
    const [tall, wide] = orientation > 4 ? [shape[1], shape[0]] : shape;
    this.#matrix = new DOMMatrix()
      .translate(svg.clientWidth / 2, svg.clientHeight / 2)
      .scale(0.96 * Math.min(svg.clientWidth / wide, svg.clientHeight / tall))
      .multiply(new DOMMatrix([...TURNS[orientation - 1], 0, 0]))
      .translate((1 - shape[1]) / 2, (1 - shape[0]) / 2);
    this.draw();
  }

  draw(sketch = this.sketch) {
    set(element("view"), { transform: this.#matrix.toString() });
    if (!sketch) return;
    const { points, pinned, regions } = sketch;
    /** @type {(weights: number[], axis: number) => number} */
    const blend = (weights, axis) =>
      weights.reduce((sum, each, at) => sum + each * points[at][axis], 0);
    trace(
      "curve",
      (bases.get(points.length) ?? []).map((row) => [blend(row, 0), blend(row, 1)]),
    );
    trace("hull", points);
    const size = 6 / this.#scale;
    /** @type {(kind: string, cy: number, cx: number, r: number) => Element} */
    const disc = (kind, cy, cx, r) =>
      set(document.createElementNS("http://www.w3.org/2000/svg", "circle"), {
        class: kind,
        cx,
        cy,
        r,
      });
    element("handles").replaceChildren(
      ...regions.map((circle, index) => disc(`region ${index ? "skin" : "lesion"}`, ...circle)),
      ...regions.map(([y, x, radius]) => disc("rim", y, x + radius, 0.7 * size)),
      ...points.map((point, index) =>
        disc(pinned.includes(index) ? "point pinned" : "point", ...point, size),
      ),
    );
  }

  togglePin() {
    const index = this.#nearest(this.sketch?.points);
    if (!this.sketch || index < 0) return;
    const others = this.sketch.pinned.filter((each) => each !== index);
    this.change({ pinned: this.sketch.pinned.includes(index) ? others : [...others, index] });
  }

  removePoint() {
    const index = this.#nearest(this.sketch?.points);
    if (!this.sketch || index < 0 || this.sketch.points.length <= 3) return;
    const pinned = this.sketch.pinned.filter((each) => each !== index);
    this.change({
      points: this.sketch.points.toSpliced(index, 1),
      pinned: pinned.map((each) => each - Number(each > index)),
    });
  }

  get #scale() {
    return Math.hypot(this.#matrix.a, this.#matrix.b);
  }

  /** @param {MouseEvent} event */
  #locate(event) {
    const { left, top } = svg.getBoundingClientRect();
    const place = { x: event.clientX - left, y: event.clientY - top };
    const { x, y } = this.#matrix.inverse().transformPoint(place);
    this.#pointer = [y, x];
    return this.#pointer;
  }

  /** @param {Point[]} points The index of the one under the pointer, or -1. */
  #nearest(points = []) {
    const gaps = points.map((point) => distance(point, this.#pointer) * this.#scale);
    return gaps.indexOf(Math.min(12, ...gaps));
  }

  #addPoint() {
    if (!this.sketch || this.#nearest(this.sketch.points) >= 0) return;
    const [{ points, pinned }, here] = [this.sketch, this.#pointer];
    if (points.length >= MOST_POINTS) return;
    const detours = points.map((point, index) => {
      const before = points[(index || points.length) - 1];
      return distance(before, here) + distance(here, point) - distance(before, point);
    });
    const index = detours.indexOf(Math.min(...detours));
    this.change({
      points: points.toSpliced(index, 0, here),
      pinned: pinned.map((each) => each + Number(each >= index)),
    });
  }

  /** @param {WheelEvent} event */
  #zoom(event) {
    event.preventDefault();
    const [y, x] = this.#locate(event);
    const wanted = this.#scale * Math.exp(-event.deltaY * (event.deltaMode ? 0.05 : 0.002));
    const factor = Math.min(Math.max(wanted, 0.01), 40) / this.#scale;
    this.#matrix = this.#matrix.scale(factor, factor, 1, x, y);
    this.draw();
    this.zoomed(this.#scale);
  }

  /** @param {PointerEvent} event */
  #press(event) {
    const [from, sketch] = [this.#locate(event), this.sketch];
    if (!sketch || event.button === 2) return;
    const { points, regions } = sketch;
    const point = this.#nearest(points);
    const rim = this.#nearest(regions.map(([y, x, radius]) => [y, x + radius]));
    const region = regions.findLastIndex((circle) => distance(from, circle) < circle[2]);
    /** @type {(start: Point | Circle, to: Point) => Point} */
    const carried = (start, to) => [start[0] + to[0] - from[0], start[1] + to[1] - from[1]];
    if (svg.classList.contains("drawing")) this.#drawCircle(event, from);
    else if (point >= 0 && event.shiftKey) this.togglePin();
    else if (point >= 0)
      this.#edit(event, sketch, (to) => ({
        points: points.with(point, carried(points[point], to)),
      }));
    else if (rim >= 0) {
      const [y, x] = regions[rim];
      this.#edit(event, sketch, (to) => ({
        regions: regions.with(rim, [y, x, distance(to, [y, x])]),
      }));
    } else if (region >= 0) {
      const circle = regions[region];
      this.#edit(event, sketch, (to) => ({
        regions: regions.with(region, [...carried(circle, to), circle[2]]),
      }));
    } else {
      this.#drag(event, ([y, x]) => {
        this.#matrix = this.#matrix.translate(x - from[1], y - from[0]);
        this.draw();
      });
    }
  }

  /**
   * @param {PointerEvent} event
   * @param {Point} centre
   */
  #drawCircle(event, centre) {
    const [cy, cx] = centre;
    this.#drag(
      event,
      (to) => set(element("ring"), { cx, cy, r: distance(centre, to) }),
      (to) => {
        set(element("ring"), { r: 0 });
        this.startFrom([cy, cx, distance(centre, to)]);
      },
    );
  }

  /**
   * @param {PointerEvent} event
   * @param {Sketch} sketch
   * @param {(to: Point) => Partial<Sketch>} changeAt
   */
  #edit(event, sketch, changeAt) {
    this.#drag(
      event,
      (to) => {
        if (changeAt(to).points) svg.classList.add("edited");
        this.draw({ ...sketch, ...changeAt(to) });
      },
      (to) => this.sketch === sketch && this.change(changeAt(to)),
    );
  }

  /**
   * A press that hardly moves is a click, and changes nothing.
   * @param {PointerEvent} start
   * @param {(to: Point) => void} move
   * @param {(to: Point) => void} [finish]
   */
  #drag(start, move, finish) {
    let hasMoved = false;
    svg.setPointerCapture(start.pointerId);
    svg.onpointermove = (event) => {
      hasMoved ||= Math.hypot(event.clientX - start.clientX, event.clientY - start.clientY) > 3;
      if (hasMoved) move(this.#locate(event));
    };
    svg.onpointerup = svg.onpointercancel = () => {
      svg.onpointermove = svg.onpointerup = svg.onpointercancel = null;
      if (hasMoved) finish?.(this.#pointer);
    };
  }
}
