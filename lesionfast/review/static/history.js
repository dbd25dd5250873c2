/** The sketches of one image, to undo and redo. */
export class History {
  #at = 0;

  /** @param {Drawing} drawing */
  constructor({ points, pinned }) {
    /** @type {Sketch[]} */
    this.steps = [{ points, pinned, regions: [] }];
    /** The points that stand for the stored mask. */
    this.stored = points;
  }

  get now() {
    return this.steps[this.#at];
  }

  get isEdited() {
    return JSON.stringify(this.now.points) !== JSON.stringify(this.stored);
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
