// Which part of the photograph is where on the stage, upright, in CSS pixels.

/** How each EXIF orientation turns the stored pixels, as a matrix's first four numbers. */
// biome-ignore format: a table
const TURNS = [
  [1, 0, 0, 1], [-1, 0, 0, 1], [-1, 0, 0, -1], [1, 0, 0, -1],
  [0, 1, 1, 0], [0, 1, -1, 0], [0, -1, -1, 0], [0, -1, 1, 0],
];
const FITTED_SHARE = 0.97;
const CLOSE_UP_SHARE = 0.6;
const LARGEST_SCALE = 40;

export class Viewport {
  /** From the stored pixels' x and y. It is replaced, never changed. */
  matrix = new DOMMatrix();
  /** @type {Shape} */
  #shape = [1, 1];
  #orientation = 1;
  #width = 1;
  #height = 1;
  #isFitted = true;

  /** CSS pixels to one of the photograph's. */
  get scale() {
    return Math.hypot(this.matrix.a, this.matrix.b);
  }

  /** The stage's longer side, in the screen's own pixels. */
  get side() {
    return Math.ceil(Math.max(this.#width, this.#height) * devicePixelRatio);
  }

  /** @returns {Box} What is in view. It may reach beyond the photograph. */
  get visible() {
    return boxRound([this.toImage(0, 0), this.toImage(this.#width, this.#height)]);
  }

  /**
   * @param {Shape} shape
   * @param {number} orientation
   */
  show(shape, orientation) {
    this.#shape = shape;
    this.#orientation = orientation;
    this.fit();
  }

  /**
   * A zoom that someone chose stays as it is.
   * @param {number} width
   * @param {number} height
   */
  resize(width, height) {
    this.#width = width;
    this.#height = height;
    if (this.#isFitted) this.fit();
  }

  fit() {
    this.#frame(this.#whole, FITTED_SHARE);
    this.#isFitted = true;
  }

  /** @param {Box} box */
  closeUp(box) {
    if (this.#scaleFor(box, CLOSE_UP_SHARE) <= this.#scaleFor(this.#whole, 1)) return this.fit();
    this.#frame(box, CLOSE_UP_SHARE);
    this.#isFitted = false;
  }

  /**
   * @param {number} factor
   * @param {Point} about
   */
  zoom(factor, [row, column]) {
    const least = this.#scaleFor(this.#whole, 0.5);
    const allowed = Math.max(Math.min(this.scale * factor, LARGEST_SCALE), least) / this.scale;
    this.matrix = this.matrix.scale(allowed, allowed, 1, column, row);
    this.#isFitted = false;
  }

  /**
   * @param {Point} grabbed The point that is to come to lie where `to` is now.
   * @param {Point} to
   */
  pan(grabbed, to) {
    this.matrix = this.matrix.translate(to[1] - grabbed[1], to[0] - grabbed[0]);
    this.#isFitted = false;
  }

  /**
   * @param {number} x
   * @param {number} y
   * @returns {Point}
   */
  toImage(x, y) {
    const place = this.matrix.inverse().transformPoint({ x, y });
    return [place.y, place.x];
  }

  /** @param {Point | Circle} point */
  toScreen([row, column]) {
    const { a, b, c, d, e, f } = this.matrix;
    return { x: a * column + c * row + e, y: b * column + d * row + f };
  }

  /**
   * @param {Point} point
   * @returns {Point} The nearest point of the photograph.
   */
  clamp([row, column]) {
    const [, , bottom, right] = this.#whole;
    return [Math.min(Math.max(row, 0), bottom), Math.min(Math.max(column, 0), right)];
  }

  /** @returns {Box} */
  get #whole() {
    return [0, 0, this.#shape[0] - 1, this.#shape[1] - 1];
  }

  /**
   * @param {Box} box
   * @param {number} share Of the stage, that the box is to take.
   */
  #scaleFor([top, left, bottom, right], share) {
    const sides = [bottom - top + 1, right - left + 1];
    const [tall, wide] = this.#orientation > 4 ? sides.reverse() : sides;
    return Math.min(share * Math.min(this.#width / wide, this.#height / tall), LARGEST_SCALE);
  }

  /**
   * @param {Box} box
   * @param {number} share
   */
  #frame(box, share) {
    const [top, left, bottom, right] = box;
    this.matrix = new DOMMatrix()
      .translate(this.#width / 2, this.#height / 2)
      .scale(this.#scaleFor(box, share))
      .multiply(new DOMMatrix([...TURNS[this.#orientation - 1], 0, 0]))
      .translate(-(left + right) / 2, -(top + bottom) / 2);
  }
}

/**
 * @param {Point[]} points
 * @returns {Box}
 */
export function boxRound(points) {
  const rows = points.map(([row]) => row);
  const columns = points.map(([, column]) => column);
  return [Math.min(...rows), Math.min(...columns), Math.max(...rows), Math.max(...columns)];
}

/**
 * @param {Point | Circle} one
 * @param {Point | Circle} other
 */
export const distance = (one, other) => Math.hypot(one[0] - other[0], one[1] - other[1]);

export const viewport = new Viewport();
