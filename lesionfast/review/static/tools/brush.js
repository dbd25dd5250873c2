// The brush and the eraser. Their size is on the screen, so zooming in makes them finer.
import { element, svgElement } from "../dom.js";
import { editor } from "../editor.js";
import { Mask } from "../mask.js";
import { pointer } from "../pointer.js";
import { viewport } from "../viewport.js";

/** In the photograph's pixels: a smaller disc could fall between their centres. */
const LEAST_RADIUS = Math.SQRT1_2;
const RESIZE_FACTOR = 1.25;
const slider = element("brush-size");

const radius = () => Math.max(slider.valueAsNumber / 2 / viewport.scale, LEAST_RADIUS);

/** @param {-1 | 1} direction */
export function resizeBrush(direction) {
  const size = slider.valueAsNumber;
  slider.valueAsNumber = Math.round(size * RESIZE_FACTOR ** direction) + direction;
}

/**
 * @param {string} hint
 * @param {(mask: Mask, stroke: Mask) => Mask} combine
 * @returns {Tool}
 */
const paintingTool = (hint, combine) => ({
  hint: () => hint,
  tints: true,

  press(start) {
    const { draft } = editor;
    if (!draft) return {};
    let { mask } = draft.now;
    let last = start;
    /** @param {Point} to */
    const move = (to) => {
      mask = combine(mask, Mask.stroke(mask.shape, last, to, radius()));
      last = to;
      editor.preview = { mask };
    };
    move(start);
    return {
      move,
      finish(at) {
        move(at);
        editor.preview = null;
        draft.setMask(mask);
      },
    };
  },

  marks() {
    if (!pointer.place) return [];
    const { x: cx, y: cy } = pointer.place;
    return [svgElement("circle", { class: "tip", cx, cy, r: radius() * viewport.scale })];
  },
});

export const brushTool = paintingTool(
  "Paint what belongs to the lesion. The wheel zooms, and the right button or Space pans.",
  (mask, stroke) => mask.plus(stroke),
);

export const eraserTool = paintingTool(
  "Rub out what does not belong. The wheel zooms, and the right button or Space pans.",
  (mask, stroke) => mask.minus(stroke),
);
