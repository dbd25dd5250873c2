// The paper's snake, on one piece. Its curve is a proposal: no pixel changes until it is used.
import { json } from "../api.js";
import { element } from "../dom.js";
import { toCurve } from "../draft.js";
import { editor } from "../editor.js";
import { Mask } from "../mask.js";
import { say } from "../messages.js";
import { pointer } from "../pointer.js";
import { boxRound, distance, viewport } from "../viewport.js";
import { curveMarks, disc, lineThrough, nearest, rimOf } from "./curve.js";

const FEWEST_POINTS = 3;
const MOST_POINTS = 64;
/** A curve that spans fewer CSS pixels than this is brought closer. */
const LEAST_SPAN = 120;
/** Of the curve's span. */
const REGION_RADIUS = 0.15;
const HINTS = {
  none: "Click a piece to put a curve on it, or drag a circle out from a lesion's centre.",
  fitted: "Drag a point, or Snap. Using the curve will replace this piece's fine detail and holes.",
  moved: "Using the curve will replace this piece's fine detail and holes. Esc drops the curve.",
  used: "Shift-click pins a point, a click on the curve adds one, and a right-click removes one.",
};

/** @type {Circle | null} The new circle that is being dragged out. */
let ring = null;

const presentCurve = () => editor.draft?.now.curve;

/** @param {Curve} curve What the server needs of it. */
export const sketchOf = ({ points, pinned, regions }) => ({
  points,
  pinned,
  regions,
  bank: element("bank").value,
});

/**
 * @param {Curve} curve
 * @param {Partial<Curve>} change
 * @returns {Curve}
 */
const withChange = (curve, change) => ({
  ...curve,
  ...change,
  state: change.points ? "moved" : curve.state,
});

/** @param {Partial<Curve>} change */
function changeCurve(change) {
  const { draft } = editor;
  if (!draft?.now.curve) return;
  draft.push({ mask: draft.now.mask, curve: withChange(draft.now.curve, change) });
}

/** @param {Point[]} points */
function spanOf(points) {
  const [top, left, bottom, right] = boxRound(points);
  return Math.max(bottom - top, right - left);
}

/**
 * Put a curve on the piece nearest to a point, or on the largest; or make one that is new.
 * @param {{ point?: Point, circle?: Circle, method?: string }} from
 */
export function startCurve(from) {
  editor.edit(async (draft, path) => {
    const sent = await json(`${path}/curve`, { mask: draft.now.mask.toRuns(), ...from });
    return () => {
      const curve = toCurve(draft.shape, sent, from.circle || from.method ? "moved" : "fitted");
      if (curve.state === "fitted" && !draft.now.curve) draft.offer(curve);
      else draft.push({ mask: draft.now.mask, curve });
      if (spanOf(curve.points) * viewport.scale < LEAST_SPAN)
        viewport.closeUp(boxRound(curve.points));
    };
  });
}

export function snap() {
  editor.edit(async ({ now: { curve } }, path) => {
    if (!curve) return () => {};
    const points = await json(`${path}/snap`, sketchOf(curve));
    if (points) return () => changeCurve({ points });
    return () => say("The curve is at rest. If it is off, move it nearer to the border.");
  });
}

export function useCurve() {
  editor.edit(async (draft, path) => {
    const { curve } = draft.now;
    if (!curve || curve.state === "used") return () => {};
    const inside = Mask.fromRuns(draft.shape, await json(`${path}/fill`, sketchOf(curve)));
    return () =>
      draft.push({ mask: curve.others.plus(inside), curve: { ...curve, state: "used" } });
  });
}

/** Undo brings it back. */
export function dropUnusedCurve() {
  const { draft } = editor;
  if (draft?.hasUnusedCurve) draft.push({ mask: draft.now.mask, curve: null });
}

/** A curve that has not been moved is no edit, so there is nothing to undo. */
export function dropCurve() {
  if (presentCurve()?.state === "fitted") editor.draft?.offer(null);
  else dropUnusedCurve();
}

export function togglePin(at = pointer.at) {
  const { points = [], pinned = [] } = presentCurve() ?? {};
  const index = nearest(points, at);
  if (index < 0) return;
  const rest = pinned.filter((each) => each !== index);
  changeCurve({ pinned: pinned.includes(index) ? rest : [...rest, index] });
}

export function removePoint(at = pointer.at) {
  const { points = [], pinned = [] } = presentCurve() ?? {};
  const index = nearest(points, at);
  if (index < 0 || points.length <= FEWEST_POINTS) return;
  changeCurve({
    points: points.toSpliced(index, 1),
    pinned: pinned.filter((each) => each !== index).map((each) => each - Number(each > index)),
  });
}

export function toggleRegions() {
  const curve = presentCurve();
  if (!curve) return;
  if (curve.regions.length) return changeCurve({ regions: [] });
  const [top, left, bottom, right] = boxRound(curve.points);
  const radius = REGION_RADIUS * spanOf(curve.points);
  const row = (top + bottom) / 2;
  const hasRoomOnTheLeft = left > curve.others.shape[1] - right;
  const skin = viewport.clamp([row, hasRoomOnTheLeft ? left - 2 * radius : right + 2 * radius]);
  changeCurve({
    regions: [
      [row, (left + right) / 2, radius],
      [...skin, radius],
    ],
  });
}

/**
 * @param {Curve} curve
 * @param {(to: Point) => Partial<Curve>} changeAt
 * @returns {Gesture}
 */
function dragging(curve, changeAt) {
  editor.preview = {}; // From the press on, a late reply must not move the curve.
  return {
    move(to) {
      editor.preview = { curve: withChange(curve, changeAt(to)) };
    },
    finish(at, isClick) {
      if (!isClick) changeCurve(changeAt(at));
    },
  };
}

/**
 * @param {Curve} curve
 * @param {Point} from
 * @returns {Gesture | undefined} If the press is on a part of the curve.
 */
function grab(curve, from) {
  const { points, pinned, regions } = curve;
  /** @type {(start: Point | Circle, to: Point) => Point} */
  const carried = (start, to) =>
    viewport.clamp([start[0] + to[0] - from[0], start[1] + to[1] - from[1]]);

  const point = nearest(points, from);
  if (point >= 0) {
    return dragging(curve, (to) => ({ points: points.with(point, carried(points[point], to)) }));
  }
  const rim = nearest(regions.map(rimOf), from);
  if (rim >= 0) {
    const [row, column] = regions[rim];
    return dragging(curve, (to) => ({
      regions: regions.with(rim, [row, column, distance(to, regions[rim])]),
    }));
  }
  const region = regions.findLastIndex((circle) => distance(from, circle) < circle[2]);
  if (region >= 0) {
    const circle = regions[region];
    return dragging(curve, (to) => ({
      regions: regions.with(region, [...carried(circle, to), circle[2]]),
    }));
  }
  const line = lineThrough(points);
  const sample = nearest(line, from);
  if (sample < 0 || points.length >= MOST_POINTS) return;
  const index = Math.floor((sample * points.length) / line.length) + 1;
  /** @param {Point} to */
  const added = (to) => ({
    points: points.toSpliced(index, 0, carried(line[sample], to)),
    pinned: pinned.map((each) => each + Number(each >= index)),
  });
  return { ...dragging(curve, added), finish: (at) => changeCurve(added(at)) };
}

/**
 * @param {Point} centre
 * @returns {Gesture}
 */
function chooseOrCircle(centre) {
  const cancel = () => {
    ring = null;
  };
  return {
    cancel,
    move(to) {
      ring = [...centre, distance(centre, to)];
    },
    finish() {
      const { mask, curve } = editor.draft?.now ?? {};
      if (ring) startCurve({ circle: ring });
      else if ((curve?.others ?? mask)?.has(centre)) startCurve({ point: centre });
      cancel();
    },
  };
}

/** @type {Tool} */
export const snakeTool = {
  hint: () => HINTS[editor.step?.curve?.state ?? "none"],

  press(at, event) {
    if (event.shiftKey) return { finish: () => togglePin(at) };
    const curve = presentCurve();
    return (curve && grab(curve, at)) ?? chooseOrCircle(at);
  },

  rightClick: removePoint,

  marks() {
    const curve = editor.step?.curve;
    const marks = curve ? curveMarks(curve) : [];
    return ring ? [...marks, disc("guide", ring, ring[2] * viewport.scale)] : marks;
  },
};
