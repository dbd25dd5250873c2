// Connects the page's controls to what they do, and shows the first image.
import { changed, onChange, run } from "./activity.js";
import { perform } from "./commands.js";
import { element } from "./dom.js";
import { drafts, isUnsaved } from "./draft.js";
import { editor } from "./editor.js";
import { grid } from "./grid.js";
import { listenToKeys } from "./keys.js";
import "./list.js";
import { hush } from "./messages.js";
import { refilter, show, showImage } from "./navigation.js";
import { FILTERS, queue } from "./queue.js";
import { startCurve } from "./tools/snake.js";
import { hasJustDecided } from "./verdicts.js";

/** @param {() => unknown} action Something that a person asked for. */
function act(action) {
  hush();
  run(action);
}

for (const button of document.querySelectorAll("button:not([popovertarget])")) {
  if (!(button instanceof HTMLButtonElement)) continue;
  button.addEventListener("click", ({ detail: clicks }) => {
    if (clicks) button.blur(); // Or Enter and Space would press it again.
    if (clicks > 1 && button.classList.contains("once")) return;
    perform(button.dataset.command ?? button.id);
  });
}

// A choice made with the pointer gives the keys back to the page. One that is typed does not, since
// its next letter would then be a command.
for (const control of document.querySelectorAll("select, [type=range]")) {
  if (!(control instanceof HTMLElement)) continue;
  let isTyped = true;
  for (const kind of ["pointerdown", "keydown"]) {
    control.addEventListener(kind, () => {
      isTyped = kind === "keydown";
    });
  }
  control.addEventListener("change", () => isTyped || control.blur());
}

for (const id of FILTERS) element(id).addEventListener("input", () => act(refilter));
element("bank").addEventListener("change", changed);
element("method").addEventListener("change", () => {
  const method = element("method").value;
  element("method").value = "";
  act(() => startCurve({ method }));
});

element("rows").addEventListener("click", ({ target }) => {
  const row = /** @type {Element} */ (target).closest("li");
  if (row) act(() => show(Number(row.dataset.place)));
});

element("tiles").addEventListener("click", ({ target, detail: clicks }) => {
  const button = /** @type {Element} */ (target).closest("button");
  const id = Number(button?.closest("li")?.dataset.id);
  if (clicks) button?.blur();
  if (button?.matches(".mark")) act(() => grid.toggle(id));
  else if (button) act(() => showImage(id, false));
});

addEventListener("beforeunload", (event) => {
  if ([...drafts.keys()].some(isUnsaved)) event.preventDefault();
});

onChange(() => {
  queue.drawCounts();
  element("undo").disabled = !(editor.shown?.draft?.canGo(-1) || hasJustDecided());
});
listenToKeys();
run(async () => {
  await queue.restore();
  await show();
});
