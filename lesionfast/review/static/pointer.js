// The pointer on the stage: zooming, panning, and handing gestures to the tool.
import { changed } from "./activity.js";
import { element } from "./dom.js";
import { editor } from "./editor.js";
import { hush } from "./messages.js";
import { viewport } from "./viewport.js";

/** A press that moves fewer CSS pixels than this is a click. */
const LEAST_DRAG = 4;
const ZOOM_PER_PIXEL = 0.002;
const ZOOM_PER_LINE = 0.05;
const LEFT = 0;
const RIGHT = 2;
const surface = element("marks");

export const pointer = {
  /** @type {{ x: number, y: number } | null} On the stage; null while it is elsewhere. */
  place: null,
  /** While Space is held, a drag pans. */
  pans: false,

  /** @returns {Point | null} In the photograph. */
  get at() {
    return this.place && viewport.toImage(this.place.x, this.place.y);
  },
};

/** @type {{ gesture: Gesture, start: PointerEvent, hasMoved: boolean } | null} */
let active = null;

export const isDragging = () => active !== null;

/** @returns {boolean} Whether there was a gesture to cancel. */
export function cancelGesture() {
  if (!active) return false;
  active.gesture.cancel?.();
  end();
  return true;
}

/** @param {() => Tool} tool The one in hand. */
export function listenToPointer(tool) {
  surface.addEventListener("pointerdown", (event) => press(event, tool()));
  surface.addEventListener("pointermove", move);
  surface.addEventListener("pointerup", release);
  surface.addEventListener("pointercancel", cancelGesture);
  surface.addEventListener("contextmenu", (event) => event.preventDefault());
  surface.addEventListener("wheel", zoom, { passive: false });
  surface.addEventListener("pointerleave", () => {
    pointer.place = null;
    changed();
  });
}

/** @param {MouseEvent} event */
function locate(event) {
  const { left, top } = surface.getBoundingClientRect();
  pointer.place = { x: event.clientX - left, y: event.clientY - top };
  changed();
  return viewport.toImage(pointer.place.x, pointer.place.y);
}

/**
 * @param {PointerEvent} event
 * @param {Tool} tool
 */
function press(event, tool) {
  const at = locate(event);
  if (active || !(editor.draft && editor.shown)) return;
  surface.setPointerCapture(event.pointerId);
  const usesTool = event.button === LEFT && !pointer.pans;
  if (usesTool) {
    hush();
    editor.shown.lastPlace = at;
  }
  const onClick = event.button === RIGHT ? tool.rightClick : undefined;
  const gesture = usesTool ? tool.press(at, event) : panning(at, onClick);
  active = { gesture, start: event, hasMoved: false };
}

/**
 * @param {Point} grabbed
 * @param {(at: Point) => void} [onClick]
 * @returns {Gesture}
 */
const panning = (grabbed, onClick) => ({
  move: (to) => viewport.pan(grabbed, to),
  finish(at, isClick) {
    if (!(isClick && onClick)) return;
    hush();
    onClick(at);
  },
});

/** @param {PointerEvent} event */
function move(event) {
  if (active && event.pointerId === active.start.pointerId) {
    const { clientX, clientY } = active.start;
    active.hasMoved ||= Math.hypot(event.clientX - clientX, event.clientY - clientY) >= LEAST_DRAG;
    // Browsers send one event a frame, but a quick stroke bends in between.
    const between = active.hasMoved ? event.getCoalescedEvents() : [];
    for (const each of between.slice(0, -1)) active.gesture.move?.(locate(each));
    if (active.hasMoved) active.gesture.move?.(locate(event));
  }
  locate(event);
}

/** @param {PointerEvent} event */
function release(event) {
  if (event.pointerId !== active?.start.pointerId) return;
  const { gesture, hasMoved } = active;
  end();
  gesture.finish?.(locate(event), !hasMoved);
}

function end() {
  active = null;
  editor.preview = null;
  changed();
}

/** @param {WheelEvent} event */
function zoom(event) {
  event.preventDefault();
  const rate = event.deltaMode === WheelEvent.DOM_DELTA_PIXEL ? ZOOM_PER_PIXEL : ZOOM_PER_LINE;
  viewport.zoom(Math.exp(-event.deltaY * rate), locate(event));
}
