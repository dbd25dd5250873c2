// Everything that a button or a key can do, by the button's id.
import { run } from "./activity.js";
import { element } from "./dom.js";
import { editor } from "./editor.js";
import { hush, pendingAnswer } from "./messages.js";
import { show, step } from "./navigation.js";
import { cancelGesture, isDragging } from "./pointer.js";
import { queue } from "./queue.js";
import { chooseTool, toolName } from "./stage.js";
import { resizeBrush } from "./tools/brush.js";
import { adjust } from "./tools/pieces.js";
import { projection } from "./tools/projection.js";
import * as snake from "./tools/snake.js";
import { decide, decidePage, hasJustDecided, takeBack } from "./verdicts.js";
import { viewport } from "./viewport.js";

/** @param {() => unknown} action */
const withSnake = (action) => () => toolName() === "snake" && action();

/** @type {Record<string, () => unknown>} */
const COMMANDS = {
  previous: () => step(-1),
  next: () => step(1),
  "show-single": () => show(queue.place, false),
  "show-grid": () => show(queue.place, true),
  "toggle-grid": () => show(queue.place, !queue.isGrid),
  find: () => element("search").focus(),
  help: () => element("keys").togglePopover(),

  accept: () => (queue.isGrid ? decidePage() : decide("accept")),
  reject: () => decide("reject"),
  clear: () => decide("clear"),
  save: () => decide("save"),
  revert: () => decide("revert"),
  "take-back": takeBack,
  undo: () => (hasJustDecided() ? takeBack() : editor.draft?.go(-1)),
  redo: () => editor.draft?.go(1),

  add: () => chooseTool("add"),
  remove: () => chooseTool("remove"),
  brush: () => chooseTool("brush"),
  eraser: () => chooseTool("eraser"),
  snake: () => chooseTool("snake"),
  tighter: () => adjust(-1),
  looser: () => adjust(1),
  "smaller-brush": () => resizeBrush(-1),
  "larger-brush": () => resizeBrush(1),
  fit: () => viewport.fit(),
  "close-up"() {
    const box = editor.step?.mask.box;
    if (box) viewport.closeUp(box);
  },

  snap: () => (toolName() === "snake" && editor.step?.curve ? snake.snap() : chooseTool("snake")),
  "use-curve": withSnake(snake.useCurve),
  pin: withSnake(snake.togglePin),
  "remove-point": withSnake(snake.removePoint),
  regions: withSnake(snake.toggleRegions),
  projection: withSnake(() => {
    projection.isOn = !projection.isOn;
  }),
  cancel: () => cancelGesture() || snake.dropCurve(),
};

/** @param {string} name "confirm" answers a question or, if none is asked, uses the curve. */
export function perform(name) {
  if (isDragging() && name !== "cancel") return;
  const command = name === "confirm" ? (pendingAnswer() ?? COMMANDS["use-curve"]) : COMMANDS[name];
  hush();
  run(command);
}
