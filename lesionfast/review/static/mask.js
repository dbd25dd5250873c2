// A full-size mask that never changes. An edit makes a new one, which shares the untouched rows, so
// a stroke costs only what it covers and Undo is exact.

/** @typedef {readonly number[]} Row The columns at which its runs start and stop, in order. */

/** @type {Row} */
const EMPTY = [];

export class Mask {
  /**
   * @param {Shape} shape
   * @param {readonly Row[]} rows
   */
  constructor(shape, rows = new Array(shape[0]).fill(EMPTY)) {
    this.shape = shape;
    this.rows = rows;
  }

  /**
   * @param {Shape} shape
   * @param {Runs} runs
   */
  static fromRuns(shape, runs) {
    const rows = new Array(shape[0]).fill(EMPTY);
    for (let at = 0; at < runs.length; at += 3) {
      const row = runs[at];
      if (rows[row] === EMPTY) rows[row] = [];
      rows[row].push(runs[at + 1], runs[at + 2]);
    }
    return new Mask(shape, rows);
  }

  /**
   * The pixels whose centres lie within a radius of the line between two points.
   * @param {Shape} shape
   * @param {Point} from
   * @param {Point} to
   * @param {number} radius
   */
  static stroke(shape, from, to, radius) {
    const rows = new Array(shape[0]).fill(EMPTY);
    const top = Math.max(Math.ceil(Math.min(from[0], to[0]) - radius), 0);
    const bottom = Math.min(Math.max(from[0], to[0]) + radius, shape[0] - 1);
    for (let row = top; row <= bottom; row++) {
      const columns = strokeCrossings(row, from, to, radius);
      const start = Math.max(Math.ceil(Math.min(...columns)), 0);
      const stop = Math.min(Math.floor(Math.max(...columns)) + 1, shape[1]);
      if (start < stop) rows[row] = [start, stop];
    }
    return new Mask(shape, rows);
  }

  /** @returns {Runs} */
  toRuns() {
    /** @type {Runs} */
    const runs = [];
    this.rows.forEach((ends, row) => {
      for (let at = 0; at < ends.length; at += 2) runs.push(row, ends[at], ends[at + 1]);
    });
    return runs;
  }

  /** @param {Mask} other */
  plus(other) {
    return this.#combined(other, (mine, theirs) => mine || theirs);
  }

  /** @param {Mask} other */
  minus(other) {
    return this.#combined(other, (mine, theirs) => mine && !theirs);
  }

  /** @param {Mask} other */
  equals(other) {
    return this === other || this.rows.every((ends, row) => isSameRow(ends, other.rows[row]));
  }

  /** @param {Point} point */
  has([row, column]) {
    const ends = this.rows[Math.round(row)] ?? EMPTY;
    return ends.filter((end) => end <= Math.round(column)).length % 2 === 1;
  }

  /** @returns {Box | null} */
  get box() {
    const top = this.rows.findIndex((ends) => ends.length);
    if (top < 0) return null;
    const bottom = this.rows.findLastIndex((ends) => ends.length);
    const filled = this.rows.filter((ends) => ends.length);
    const left = Math.min(...filled.map((ends) => ends[0]));
    const right = Math.max(...filled.map((ends) => ends[ends.length - 1]));
    return [top, left, bottom, right - 1];
  }

  /**
   * @param {Mask} other Where it is empty, nothing changes.
   * @param {(mine: boolean, theirs: boolean) => boolean} keeps
   */
  #combined(other, keeps) {
    const rows = this.rows.map((ends, row) =>
      other.rows[row].length ? mergeRows(ends, other.rows[row], keeps) : ends,
    );
    return new Mask(this.shape, rows);
  }
}

/**
 * @param {Row} one
 * @param {Row} other
 * @param {(inOne: boolean, inOther: boolean) => boolean} keeps
 * @returns {Row}
 */
export function mergeRows(one, other, keeps) {
  const ends = [];
  let inOne = 0;
  let inOther = 0;
  while (inOne < one.length || inOther < other.length) {
    const column = Math.min(one[inOne] ?? Infinity, other[inOther] ?? Infinity);
    if (one[inOne] === column) inOne++;
    if (other[inOther] === column) inOther++;
    // After an odd number of ends, a row is inside a run.
    const wasInside = ends.length % 2 === 1;
    if (keeps(inOne % 2 === 1, inOther % 2 === 1) !== wasInside) ends.push(column);
  }
  return ends;
}

/**
 * @param {Row} one
 * @param {Row} other
 */
const isSameRow = (one, other) =>
  one === other || (one.length === other.length && one.every((end, at) => end === other[at]));

/**
 * The columns at which a row meets a stroke's two round ends and two straight sides.
 * @param {number} row
 * @param {Point} from
 * @param {Point} to
 * @param {number} radius
 */
function strokeCrossings(row, from, to, radius) {
  const columns = [];
  for (const centre of [from, to]) {
    const half = Math.sqrt(radius ** 2 - (row - centre[0]) ** 2);
    if (half >= 0) columns.push(centre[1] - half, centre[1] + half);
  }
  const down = to[0] - from[0];
  const across = to[1] - from[1];
  const length = Math.hypot(down, across);
  for (const side of [radius / length, -radius / length]) {
    const share = (row - from[0] - side * across) / down;
    if (share >= 0 && share <= 1) columns.push(from[1] - side * down + share * across);
  }
  return columns;
}
