// The list beside the editor. Only the rows in view exist, so its length does not matter.
import { changed, onChange } from "./activity.js";
import { thumbnailPath } from "./api.js";
import { element, fromTemplate, part, setText, showStatus } from "./dom.js";
import { isUnsaved } from "./draft.js";
import { confidenceOf, describe, flagsOf, queue } from "./queue.js";

const ROW_HEIGHT = 68;
/** Browsers limit an element's height. */
const TALLEST = 10_000_000;
/** Rows that only fly past are never fetched. */
const REST_MILLISECONDS = 40;
const scroller = element("list");

/** @type {Map<number, HTMLElement>} By image. */
const rows = new Map();
/** What the last frame showed. */
const drawn = { ids: queue.ids, place: -1, content: "" };
let timer = 0;
let loads = 0;

/** Pixels of the list to one of the scroll bar. */
function stretch() {
  const hidden = queue.ids.length * ROW_HEIGHT - scroller.clientHeight;
  return Math.max(hidden / (TALLEST - scroller.clientHeight), 1);
}

function revealPlace() {
  element("extent").style.height = `${Math.min(queue.ids.length * ROW_HEIGHT, TALLEST)}px`;
  const top = queue.place * ROW_HEIGHT;
  const least = top + 2 * ROW_HEIGHT - scroller.clientHeight;
  scroller.scrollTop = Math.min(Math.max(scroller.scrollTop * stretch(), least), top) / stretch();
}

function draw() {
  if (queue.isGrid) {
    drawn.place = -1;
    return;
  }
  if (drawn.ids !== queue.ids || drawn.place !== queue.place) revealPlace();
  const top = scroller.scrollTop * stretch();
  const first = Math.floor(top / ROW_HEIGHT);
  const ids = queue.ids.slice(first, first + Math.ceil(scroller.clientHeight / ROW_HEIGHT) + 1);
  for (const id of rows.keys()) if (!ids.includes(id)) rows.delete(id);
  const inView = ids.map((id, offset) => rowAt(id, first + offset, top));
  const content = String(ids.map((id) => [id, queue.entries.get(id)?.version]));
  if (content !== drawn.content) {
    element("rows").replaceChildren(...inView);
    clearTimeout(timer);
    timer = setTimeout(() => load(ids).catch(() => {}), REST_MILLISECONDS);
  }
  Object.assign(drawn, { ids: queue.ids, place: queue.place, content });
}

/**
 * @param {number} id
 * @param {number} place
 * @param {number} top Of the part in view.
 */
function rowAt(id, place, top) {
  const row = rows.get(id) ?? fromTemplate("row");
  rows.set(id, row);
  row.dataset.place = String(place);
  row.style.top = `${place * ROW_HEIGHT - top}px`;
  row.ariaCurrent = String(place === queue.place);
  const entry = queue.entries.get(id);
  if (!entry) return row;
  row.title = `${entry.image}\n${describe(entry)}`;
  setText(part(row, ".name bdi"), entry.label);
  setText(part(row, ".number"), confidenceOf(entry));
  setText(part(row, ".flags"), flagsOf(entry));
  showStatus(part(row, ".badge"), isUnsaved(id) ? "unsaved" : entry.status);
  return row;
}

/** @param {number[]} ids */
async function load(ids) {
  const mine = ++loads;
  const unknown = ids.filter((id) => !queue.entries.has(id));
  await queue.fetchEntries(unknown);
  changed(); // Also if the grid has fetched them since the rows were drawn.
  // One at a time, so that the editor's requests never wait behind them.
  for (const id of ids) {
    const row = rows.get(id);
    const entry = queue.entries.get(id);
    if (mine !== loads) return;
    if (!(row && entry) || entry.status === "failed") continue;
    const image = part(row, "img");
    if (image.getAttribute("src") === thumbnailPath(entry)) continue;
    image.src = thumbnailPath(entry);
    await image.decode().catch(() => image.removeAttribute("src"));
  }
}

onChange(draw);
scroller.addEventListener("scroll", changed);
new ResizeObserver(changed).observe(scroller);
