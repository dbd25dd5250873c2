// Moving through the queue, one image or one page at a time.
import { element } from "./dom.js";
import { editor } from "./editor.js";
import { grid, PAGE_SIZE } from "./grid.js";
import { cancelGesture } from "./pointer.js";
import { queue } from "./queue.js";

/** Show the queue's place, in the editor or in the grid. */
export async function show(place = queue.place, isGrid = queue.isGrid) {
  cancelGesture();
  queue.place = place;
  queue.isGrid = isGrid;
  queue.remember();
  element("single").hidden = isGrid;
  element("grid").hidden = !isGrid;
  element("show-single").ariaPressed = String(!isGrid);
  element("show-grid").ariaPressed = String(isGrid);
  await Promise.all([editor.open(isGrid ? undefined : queue.ids[place]), isGrid && grid.open()]);
  if (!queue.isGrid) grid.prepare();
}

/**
 * @param {-1 | 1} direction
 * @returns {Promise<boolean>} Whether the queue goes on that way.
 */
export async function step(direction) {
  const place = queue.isGrid ? grid.start + direction * PAGE_SIZE : queue.place + direction;
  if (!(place in queue.ids)) return false;
  await show(place);
  return true;
}

/**
 * Show an image, even one that the filters now leave out.
 * @param {number} id
 * @param {boolean} isGrid
 */
export function showImage(id, isGrid) {
  if (!queue.ids.includes(id)) queue.ids = queue.ids.toSpliced(queue.place, 0, id);
  return show(queue.ids.indexOf(id), isGrid);
}

export async function refilter() {
  if (await queue.filter()) await show();
}
