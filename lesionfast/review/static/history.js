/** The sketches of one image, to undo and redo. */
export class History {
  #at;

  /** @param {Drawing} drawing */
  constructor({ curves }) {
    /** @type {Sketch[]} */
    this.steps = curves.map((curve) => ({ ...curve, regions: [] }));
    this.#at = curves.length - 1;
    /** @type {Curve} The curve that stands for the stored mask. */
    this.stored = this.now;
  }

  get now() {
    return this.steps[this.#at];
  }

  get isEdited() {
    return String(this.now.points) !== String(this.stored.points);
  }

  get hasNewPins() {
    return String(this.now.pinned) !== String(this.stored.pinned);
  }

  /**
   * Take on what the server now holds, as a step that can be undone.
   * @param {Drawing} drawing
   */
  adopt({ curves }) {
    this.stored = curves[curves.length - 1];
    if (this.isEdited) this.push(this.stored);
  }

  /** @param {Partial<Sketch>} change */
  push(change) {
    const next = { ...this.now, ...change };
    this.#at += 1;
    this.steps.splice(this.#at, Infinity, next);
  }

  /** @param {number} step */
  canGo(step) {
    return this.#at + step in this.steps;
  }

  /** @param {number} step */
  go(step) {
    if (this.canGo(step)) this.#at += step;
  }
}
