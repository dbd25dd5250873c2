// The keyboard.
import { changed } from "./activity.js";
import { perform } from "./commands.js";
import { element } from "./dom.js";
import { pointer } from "./pointer.js";

/** @type {Record<string, string>} */
// biome-ignore format: a table
const KEYS = {
  arrowleft: "previous", arrowup: "previous", k: "previous",
  arrowright: "next", arrowdown: "next", j: "next",
  a: "accept", x: "reject", n: "clear", w: "save", u: "take-back", z: "undo", y: "redo",
  c: "add", d: "remove", b: "brush", e: "eraser", s: "snap",
  "-": "tighter", "+": "looser", "=": "looser", "[": "smaller-brush", "]": "larger-brush",
  p: "pin", delete: "remove-point", backspace: "remove-point", r: "regions", v: "projection",
  f: "fit", l: "close-up", g: "toggle-grid", "/": "find", "?": "help",
  enter: "confirm", escape: "cancel",
};
/** Holding any other key does its work once. */
const REPEATING = ["previous", "next", "tighter", "looser", "smaller-brush", "larger-brush"];

/** @param {KeyboardEvent} event */
function commandOf(event) {
  const key = event.key.toLowerCase();
  // Many keyboards need AltGr or Option for brackets.
  if (key === "[" || key === "]") return event.metaKey ? undefined : KEYS[key];
  if (event.altKey) return undefined;
  if (!(event.ctrlKey || event.metaKey)) return KEYS[key];
  return { s: "save", y: "redo", z: event.shiftKey ? "redo" : "undo" }[key];
}

/** @param {KeyboardEvent} event */
function press(event) {
  const { key, target, repeat } = event;
  if (target instanceof HTMLElement && target.matches("select, #search")) {
    if (key === "Escape" || (key === "Enter" && target.id === "search")) target.blur();
    return;
  }
  if (target === element("brush-size") && key.startsWith("Arrow")) return;
  if (target instanceof HTMLButtonElement && (key === "Enter" || key === " ")) {
    if (repeat) event.preventDefault();
    return;
  }
  if (element("keys").matches(":popover-open")) {
    if (key === "?") perform("help");
    return; // It covers the image.
  }
  hold(event, true);
  const name = commandOf(event);
  if (!name) return;
  event.preventDefault();
  if (!repeat || (REPEATING.includes(name) && document.body.ariaBusy === "false")) perform(name);
}

/**
 * @param {{ key: string }} event
 * @param {boolean} isDown
 */
function hold({ key }, isDown) {
  if (key.toLowerCase() === "h") element("stage").classList.toggle("bare", isDown);
  if (key !== " ") return;
  pointer.pans = isDown;
  changed();
}

export function listenToKeys() {
  addEventListener("keydown", press);
  addEventListener("keyup", (event) => hold(event, false));
  addEventListener("blur", () => {
    for (const key of ["h", " "]) hold({ key }, false);
  });
}
