// The snake's curve on the screen: its line, its handles, and which of them is under the pointer.
import { run } from "../activity.js";
import { json } from "../api.js";
import { svgElement } from "../dom.js";
import { distance, viewport } from "../viewport.js";

/** In CSS pixels. */
const HANDLE_RADIUS = 5;
const LEAST_HANDLE_RADIUS = 1.5;
const REACH = 10;
/** Of the gap between neighbours, so that handles never cover the outline between them. */
const HANDLE_SHARE = 0.15;

/** @type {Map<number, number[][]>} The server's matrices from a curve's points to its line. */
const bases = new Map();

/** @param {number} count */
function basisFor(count) {
  if (!bases.has(count)) {
    bases.set(count, []);
    json(`basis/${count}`).then(
      (basis) => run(() => bases.set(count, basis)),
      () => bases.delete(count),
    );
  }
  return bases.get(count) ?? [];
}

/**
 * @param {Point[]} points
 * @returns {Point[]} Along the curve through them, from the first.
 */
export function lineThrough(points) {
  /** @type {(weights: number[], axis: number) => number} */
  const blend = (weights, axis) =>
    weights.reduce((sum, weight, at) => sum + weight * points[at][axis], 0);
  return basisFor(points.length).map((weights) => [blend(weights, 0), blend(weights, 1)]);
}

/**
 * @param {Point[]} points
 * @param {Point | null} at
 * @returns {number} The index of the nearest one within reach, or -1.
 */
export function nearest(points, at) {
  const gaps = at ? points.map((point) => distance(point, at) * viewport.scale) : [];
  return gaps.indexOf(Math.min(REACH, ...gaps));
}

/**
 * @param {Circle} circle
 * @returns {Point} Where its handle for resizing is.
 */
export const rimOf = ([row, column, radius]) => [row, column + radius];

/**
 * @param {string} kind
 * @param {Point | Circle} centre
 * @param {number} r In CSS pixels.
 */
export function disc(kind, centre, r) {
  const { x: cx, y: cy } = viewport.toScreen(centre);
  return svgElement("circle", { class: kind, cx, cy, r });
}

/** @param {Curve} curve */
export function curveMarks({ points, pinned, regions, state }) {
  const line = lineThrough(points).map((point) => viewport.toScreen(point));
  const gaps = points.map((point, at) => distance(point, points[(at + 1) % points.length]));
  const meanGap = (viewport.scale * gaps.reduce((sum, gap) => sum + gap)) / gaps.length;
  const size = Math.max(Math.min(HANDLE_SHARE * meanGap, HANDLE_RADIUS), LEAST_HANDLE_RADIUS);
  return [
    ...regions.map((circle, at) =>
      disc(at ? "region skin" : "region lesion", circle, circle[2] * viewport.scale),
    ),
    ...regions.map((circle) => disc("rim", rimOf(circle), HANDLE_RADIUS - 1)),
    svgElement("polygon", {
      class: `curve ${state}`,
      points: line.map(({ x, y }) => `${x},${y}`).join(" "),
    }),
    ...points.map((point, at) => disc(pinned.includes(at) ? "point pinned" : "point", point, size)),
  ];
}
