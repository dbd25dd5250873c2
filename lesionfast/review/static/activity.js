// Redrawing after a change, and knowing whether the page is at work.
import { complain } from "./messages.js";

/** @type {(() => void)[]} */
const renderers = [];
let isScheduled = false;
let tasks = 0;

/** @param {() => void} render Called once before the frame that follows any change. */
export function onChange(render) {
  renderers.push(render);
}

export function changed() {
  document.body.ariaBusy = "true";
  if (isScheduled) return;
  isScheduled = true;
  requestAnimationFrame(() => {
    isScheduled = false;
    for (const render of renderers) render();
    document.body.ariaBusy = String(tasks > 0 || isScheduled);
  });
}

/**
 * Start something, show its error if it fails, and redraw when it ends.
 * @param {() => unknown} action
 */
export async function run(action) {
  tasks += 1;
  changed();
  try {
    await action();
  } catch (error) {
    complain(error instanceof Error ? error.message : String(error));
  } finally {
    tasks -= 1;
    changed();
  }
}
