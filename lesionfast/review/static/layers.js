// The two canvases of the stage. Each is drawn again only when what it shows has changed.
import { element } from "./dom.js";
import { mergeRows } from "./mask.js";
import { viewport } from "./viewport.js";

const OUTLINE = "#00e5ff";
const TINT = "#00e5ff14";
const OUTLINE_WIDTH = 1.5;
/** From this zoom on, pixels are drawn as squares, which is what the brush paints. */
const CRISP_SCALE = 6;

class Layer {
  /** @type {unknown[]} */
  #drawn = [];

  /** @param {string} id */
  constructor(id) {
    this.canvas = /** @type {HTMLCanvasElement} */ (document.getElementById(id));
    this.context = /** @type {CanvasRenderingContext2D} */ (this.canvas.getContext("2d"));
  }

  /**
   * @param {unknown[]} content
   * @returns {boolean} Whether it was cleared, and must be drawn.
   */
  begin(...content) {
    const width = Math.round(element("stage").clientWidth * devicePixelRatio);
    const height = Math.round(element("stage").clientHeight * devicePixelRatio);
    const wanted = [width, height, viewport.matrix, ...content];
    if (wanted.every((each, at) => each === this.#drawn[at])) return false;
    this.#drawn = wanted;
    if (this.canvas.width !== width) this.canvas.width = width;
    if (this.canvas.height !== height) this.canvas.height = height;
    this.context.resetTransform();
    this.context.clearRect(0, 0, width, height);
    return true;
  }
}

const photoLayer = new Layer("photo");
const maskLayer = new Layer("mask");

/** From the stored pixels' edges to the canvas's pixels. */
const toCanvas = () =>
  new DOMMatrix().scale(devicePixelRatio).multiply(viewport.matrix).translate(-0.5, -0.5);

/**
 * @param {ImageBitmap | undefined} picture At any size.
 * @param {Shape | undefined} shape
 */
export function drawPhoto(picture, shape) {
  if (!(photoLayer.begin(picture) && picture && shape)) return;
  const { context } = photoLayer;
  context.setTransform(toCanvas());
  context.imageSmoothingEnabled = (viewport.scale * shape[1]) / picture.width < CRISP_SCALE;
  context.drawImage(picture, 0, 0, shape[1], shape[0]);
}

/**
 * @param {import("./mask.js").Mask | undefined} mask
 * @param {boolean} isTinted
 */
export function drawMask(mask, isTinted) {
  if (!(maskLayer.begin(mask, isTinted) && mask)) return;
  const { context } = maskLayer;
  const scale = viewport.scale * devicePixelRatio;
  // Turned like the photograph, but in whole pixels of the canvas, which are quick to fill.
  const { a, b, c, d, e, f } = toCanvas();
  const [xx, xy, yx, yy] = [a, b, c, d].map(Math.sign);
  context.setTransform(xx, xy, yx, yy, Math.round(e), Math.round(f));
  const [top, , bottom] = viewport.visible;
  const first = Math.max(Math.floor(top), 0);
  const last = Math.min(Math.ceil(bottom) + 1, mask.rows.length);
  /** @param {number} edge */
  const place = (edge) => Math.round(edge * scale);

  context.fillStyle = TINT;
  for (let row = first; isTinted && row < last; row++) {
    const height = place(row + 1) - place(row);
    const ends = height ? mask.rows[row].map(place) : [];
    for (let at = 0; at < ends.length; at += 2) {
      context.fillRect(ends[at], place(row), ends[at + 1] - ends[at], height);
    }
  }

  context.fillStyle = OUTLINE;
  const line = linePainter(context);
  for (let row = first; row <= last; row++) {
    const ends = mask.rows[row] ?? [];
    const y = place(row);
    for (const end of ends) line(place(end), y, 0, place(row + 1) - y);
    const changes = mergeRows(mask.rows[row - 1] ?? [], ends, (above, here) => above !== here);
    for (let at = 0; at < changes.length; at += 2) {
      const x = place(changes[at]);
      line(x, y, place(changes[at + 1]) - x, 0);
    }
  }
}

/**
 * Paints the lines between pixels. Zoomed out, many fall on the same place, and are painted once.
 * @param {CanvasRenderingContext2D} context
 * @returns {(x: number, y: number, width: number, height: number) => void}
 */
function linePainter(context) {
  const thickness = Math.round(OUTLINE_WIDTH * devicePixelRatio);
  const half = thickness >> 1;
  const begun = new Set();
  let begunAt = -1;
  return (x, y, width, height) => {
    if (y !== begunAt) begun.clear();
    begunAt = y;
    if (width + height === 0 && begun.has(x)) return;
    begun.add(x);
    context.fillRect(x - half, y - half, width + thickness, height + thickness);
  };
}
