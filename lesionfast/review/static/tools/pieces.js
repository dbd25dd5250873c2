// The tools that work on a whole piece: add or redraw it, remove it, make it tighter or looser.
import { json } from "../api.js";
import { svgElement } from "../dom.js";
import { editor } from "../editor.js";
import { Mask } from "../mask.js";
import { say } from "../messages.js";
import { pointer } from "../pointer.js";
import { boxRound, viewport } from "../viewport.js";

/** @type {[Point, Point] | null} The corners of the box that is being dragged. */
let corners = null;

/**
 * @param {string} tool The server's name for it.
 * @param {object} where
 * @param {string} ifSame What to say if no pixel changes.
 */
function change(tool, where, ifSame) {
  editor.edit(async (draft, path) => {
    const runs = await json(`${path}/${tool}`, { mask: draft.now.mask.toRuns(), ...where });
    return () => draft.setMask(Mask.fromRuns(draft.shape, runs)) || say(ifSame);
  });
}

/** @param {Point} point */
const removeAt = (point) => change("remove", { point }, "There is no piece here.");

/**
 * A click, or a drag that spans a box.
 * @param {Point} from
 * @param {(point: Point) => void} onClick
 * @param {(box: Box) => void} onBox
 * @returns {Gesture}
 */
function clickOrBox(from, onClick, onBox) {
  const cancel = () => {
    corners = null;
  };
  return {
    cancel,
    move(to) {
      corners = [viewport.clamp(from), viewport.clamp(to)];
    },
    finish(_, isClick) {
      const isOnPhotograph = String(viewport.clamp(from)) === String(from);
      if (corners) onBox(boxRound(corners));
      else if (isClick && isOnPhotograph) onClick(from);
      cancel();
    },
  };
}

function boxMarks() {
  if (!corners) return [];
  const [from, to] = corners.map((corner) => viewport.toScreen(corner));
  return [
    svgElement("path", { class: "guide", d: `M${from.x} ${from.y}H${to.x}V${to.y}H${from.x}Z` }),
  ];
}

const NOTHING_NEW = "That gives the outline that is there already. Try a box, or the brush.";

/** @type {Tool} */
export const addTool = {
  hint: () =>
    "Click a lesion or drag a box round it. On a piece, that redraws it. Right-click removes one.",
  press: (from) =>
    clickOrBox(
      from,
      (point) => change("add", { point }, NOTHING_NEW),
      (box) => change("add", { box }, NOTHING_NEW),
    ),
  rightClick: removeAt,
  marks: boxMarks,
};

/** @type {Tool} */
export const removeTool = {
  hint: () => "Click a piece to remove it, or drag a box to clear all that is inside.",
  press: (from) =>
    clickOrBox(from, removeAt, (box) => change("remove", { box }, "There is nothing in that box.")),
  rightClick: removeAt,
  marks: boxMarks,
  tints: true,
};

/**
 * @typedef {object} Adjustment
 * @property {Mask} base The mask before the first of a series of presses.
 * @property {Point | undefined} point
 * @property {number} steps
 */

/** @type {WeakMap<Step, Adjustment>} How a step came about, so that a press back is exact. */
const adjustments = new WeakMap();

/**
 * Move the border of the piece by the pointer, or else of the one last worked on, or the largest.
 * @param {-1 | 1} direction Outwards is positive.
 */
export function adjust(direction) {
  const point = pointer.at ?? editor.shown?.lastPlace;
  editor.edit(async (draft, path) => {
    const { mask } = draft.now;
    const before = adjustments.get(draft.now) ?? { base: mask, point, steps: 0 };
    const reply = await json(`${path}/adjust`, {
      mask: mask.toRuns(),
      point,
      series: { base: before.base.toRuns(), point: before.point, steps: before.steps },
      direction,
    });
    return () => {
      draft.push({ mask: Mask.fromRuns(draft.shape, reply.mask), curve: null });
      const series = reply.continues ? before : { base: mask, point, steps: 0 };
      adjustments.set(draft.now, { ...series, steps: series.steps + direction });
    };
  });
}
