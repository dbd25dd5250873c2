// One image's mask with all that Undo and Redo can reach. Drafts outlive a step to another image.
import { Mask } from "./mask.js";

export class Draft {
  /** @type {Step[]} */
  #steps;
  #place;

  /**
   * @param {Drawing} drawing
   * @param {string} version
   */
  constructor({ shape, history }, version) {
    this.#steps = history.map(({ mask, curve }) => ({
      mask: Mask.fromRuns(shape, mask),
      curve: curve && toCurve(shape, curve, "used"),
    }));
    this.#place = this.#steps.length - 1;
    this.shape = shape;
    /** The mask as the server has it, at this version. */
    this.stored = this.now.mask;
    this.version = version;
    /** How often it has been edited, undone or redone in this tab. */
    this.changes = 0;
  }

  get now() {
    return this.#steps[this.#place];
  }

  get isEdited() {
    return !this.now.mask.equals(this.stored);
  }

  get hasUnusedCurve() {
    return this.now.curve?.state === "moved";
  }

  /** @param {Step} step */
  push(step) {
    this.#steps.splice(++this.#place, Infinity, step);
    this.changes += 1;
  }

  /**
   * @param {Mask} mask
   * @returns {boolean} Whether any pixel changed.
   */
  setMask(mask) {
    if (mask.equals(this.now.mask)) return false;
    this.push({ mask, curve: null });
    return true;
  }

  /**
   * Show or hide a curve that is not an edit, and so takes no step to undo.
   * @param {Curve | null} curve
   */
  offer(curve) {
    this.#steps[this.#place] = { mask: this.now.mask, curve };
  }

  /** @param {-1 | 1} direction */
  canGo(direction) {
    return this.#place + direction in this.#steps;
  }

  /** @param {-1 | 1} direction */
  go(direction) {
    if (!this.canGo(direction)) return;
    this.#place += direction;
    this.changes += 1;
  }

  /**
   * Take note of what the server has now.
   * @param {Mask} stored
   * @param {string} version
   */
  rebase(stored, version) {
    this.stored = stored;
    this.version = version;
  }
}

/** @type {Map<number, Draft>} By image. */
export const drafts = new Map();

/** @param {number} id */
export function isUnsaved(id) {
  const draft = drafts.get(id);
  return Boolean(draft && (draft.isEdited || draft.hasUnusedCurve));
}

/**
 * @param {Shape} shape
 * @param {SentCurve} sent
 * @param {Curve["state"]} state
 * @returns {Curve}
 */
export const toCurve = (shape, { points, pinned, others }, state) => ({
  points,
  pinned,
  regions: [],
  others: Mask.fromRuns(shape, others),
  state,
});
