// The editor's part of the page: the tool in hand, the photograph, and the bars round it.
import { changed, onChange } from "./activity.js";
import { element, setText, showStatus } from "./dom.js";
import { isUnsaved } from "./draft.js";
import { editor } from "./editor.js";
import { drawMask, drawPhoto } from "./layers.js";
import { listenToPointer, pointer } from "./pointer.js";
import { describe, queue } from "./queue.js";
import { brushTool, eraserTool } from "./tools/brush.js";
import { addTool, removeTool } from "./tools/pieces.js";
import { projection } from "./tools/projection.js";
import { dropUnusedCurve, snakeTool, startCurve } from "./tools/snake.js";
import { viewport } from "./viewport.js";

const TOOLS = {
  add: addTool,
  remove: removeTool,
  brush: brushTool,
  eraser: eraserTool,
  snake: snakeTool,
};
/** @typedef {keyof typeof TOOLS} ToolName */

/** @type {ToolName} */
let chosen = "add";

/** @returns {ToolName} A curve that waits to be used is never out of sight. */
export const toolName = () => (editor.shown?.draft?.hasUnusedCurve ? "snake" : chosen);

/** @param {ToolName} name */
export function chooseTool(name) {
  chosen = name;
  const now = editor.draft?.now;
  if (name !== "snake") dropUnusedCurve();
  else if (now?.mask.box && !now.curve)
    startCurve({ point: pointer.at ?? editor.shown?.lastPlace });
}

function drawStage() {
  const { shown, step } = editor;
  const tool = TOOLS[toolName()];
  const projected = tool === snakeTool ? projection.picture : undefined;
  drawPhoto(projected ?? editor.picture, step?.mask.shape);
  drawMask(step?.mask, tool.tints ?? false);
  element("marks").replaceChildren(...((step && tool.marks?.()) ?? []));
  element("stage").classList.toggle("panning", pointer.pans);
  element("stage").classList.toggle("waiting", editor.waiting > 0 || editor.isOpening);
  const nothing = editor.isOpening ? "" : "No image matches these filters.";
  setText(element("problem"), shown ? (shown.problem ?? "") : nothing);
  setText(element("hint"), step ? tool.hint() : "");
}

function drawBars() {
  const { shown } = editor;
  const draft = shown?.draft;
  const entry = shown && queue.entries.get(shown.id);
  const curve = draft?.now.curve;
  setText(element("name"), entry?.image ?? "");
  element("name").title = entry?.image ?? "";
  setText(element("about"), entry ? describe(entry) : "");
  showStatus(element("state"), entry && isUnsaved(entry.id) ? "unsaved" : (entry?.status ?? ""));
  element("single").dataset.tool = toolName();

  const isEnabled = {
    previous: queue.place > 0,
    next: queue.place + 1 < queue.ids.length,
    accept: draft,
    reject: draft,
    clear: draft,
    save: draft?.isEdited,
    revert: draft && (draft.isEdited || entry?.status !== "open"),
    tighter: draft,
    looser: draft,
    redo: draft?.canGo(1),
    snap: curve,
    "use-curve": curve && curve.state !== "used",
    regions: curve,
    projection: curve,
    method: draft,
  };
  for (const [id, value] of Object.entries(isEnabled)) element(id).disabled = !value;
  for (const name of Object.keys(TOOLS)) element(name).ariaPressed = String(name === toolName());
  element("regions").ariaPressed = String(Boolean(curve?.regions.length));
  element("projection").ariaPressed = String(projection.isOn);
}

onChange(drawStage);
onChange(drawBars);
listenToPointer(() => TOOLS[toolName()]);
new ResizeObserver(([{ contentRect }]) => {
  if (contentRect.width) viewport.resize(contentRect.width, contentRect.height);
  changed();
}).observe(element("stage"));
