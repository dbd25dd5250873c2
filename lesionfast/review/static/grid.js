// A page of overlays, all in view at once, on which the bad ones are marked.
import { changed, onChange } from "./activity.js";
import { thumbnailPath } from "./api.js";
import { element, fromTemplate, nextFrame, part, setText, showStatus } from "./dom.js";
import { isUnsaved } from "./draft.js";
import { describe, inDigits, queue } from "./queue.js";

export const PAGE_SIZE = 48;
const TILE_ASPECT = 4 / 3;

/**
 * @typedef {object} Tile
 * @property {Entry} entry As it was when its overlay was fetched.
 * @property {HTMLElement} node
 * @property {boolean} isShown
 */

class Grid {
  /** @type {Tile[]} */
  tiles = [];
  /** @type {Set<number>} The images marked as bad. */
  marked = new Set();
  /** How often a mark has been set or cleared. */
  changes = 0;
  /** When the whole page first stood on the screen. */
  since = Infinity;
  #openings = 0;
  /** Which page has been fetched while the editor is shown. */
  #prepared = "";
  /** @type {Map<string, Promise<HTMLImageElement | null>>} This page's overlays and the next's. */
  #overlays = new Map();

  get start() {
    return queue.place - (queue.place % PAGE_SIZE);
  }

  /** Those that a verdict on the page applies to. */
  get undecided() {
    return this.tiles.filter(canDecide).map(({ entry }) => entry);
  }

  async open() {
    const opening = ++this.#openings;
    this.since = Infinity;
    this.#prepared = "";
    const [here, next] = await this.#entries();
    if (opening !== this.#openings) return;
    this.tiles = here.map(newTile);
    element("tiles").replaceChildren(...this.tiles.map(({ node }) => node));
    changed();
    await Promise.all(this.tiles.map((tile) => this.#fill(tile)));
    changed();
    await nextFrame();
    if (opening !== this.#openings) return;
    this.since = performance.now();
    this.#fetchAhead(next, opening);
  }

  /** Fetch the page at the queue's place meanwhile, so that it opens at once. */
  async prepare() {
    const page = String(queue.ids.slice(this.start, this.start + PAGE_SIZE));
    if (page === this.#prepared) return;
    this.#prepared = page;
    const opening = ++this.#openings;
    const [here] = await this.#entries().catch(() => [[]]);
    await this.#fetchAhead(here, opening);
  }

  /** @param {number} id */
  toggle(id) {
    const isOpen = this.undecided.some((entry) => entry.id === id);
    if (!this.marked.delete(id) && isOpen) this.marked.add(id);
    this.changes += 1;
  }

  /** @returns {Promise<Entry[][]>} This page's and the next's. Other overlays are let go. */
  async #entries() {
    const ids = queue.ids.slice(this.start, this.start + 2 * PAGE_SIZE);
    await queue.fetchEntries(ids);
    const pages = [ids.slice(0, PAGE_SIZE), ids.slice(PAGE_SIZE)].map((page) =>
      page.flatMap((id) => queue.entries.get(id) ?? []),
    );
    const wanted = new Set(pages.flat().map(thumbnailPath));
    for (const path of this.#overlays.keys()) if (!wanted.has(path)) this.#overlays.delete(path);
    return pages;
  }

  /** @param {Tile} tile */
  async #fill(tile) {
    const image = await this.#overlay(tile.entry);
    if (image) part(tile.node, ".mark").replaceChildren(image);
    else part(tile.node, ".mark").textContent = "Cannot be shown";
    tile.isShown = image !== null;
  }

  /**
   * One at a time, so that a verdict never waits behind them.
   * @param {Entry[]} entries
   * @param {number} opening
   */
  async #fetchAhead(entries, opening) {
    for (const entry of entries) {
      if (opening === this.#openings) await this.#overlay(entry);
    }
  }

  /** @param {Entry} entry */
  #overlay(entry) {
    const path = thumbnailPath(entry);
    const overlay = this.#overlays.get(path) ?? loadImage(path, entry.image);
    this.#overlays.set(path, overlay);
    overlay.then((image) => image ?? this.#overlays.delete(path));
    return overlay;
  }
}

/**
 * @param {string} src
 * @param {string} alt
 * @returns {Promise<HTMLImageElement | null>}
 */
const loadImage = (src, alt) =>
  new Promise((done) => {
    const image = Object.assign(new Image(), { src, alt, draggable: false });
    image.onload = () => done(image);
    image.onerror = () => done(null);
  });

/** @param {Tile} tile */
const canDecide = ({ entry, isShown }) =>
  isShown && entry.status === "open" && !isUnsaved(entry.id);

/**
 * @param {Entry} entry
 * @returns {Tile}
 */
function newTile(entry) {
  const node = fromTemplate("tile");
  node.dataset.id = String(entry.id);
  node.title = `${entry.image}\n${describe(entry)}`;
  setText(part(node, ".name bdi"), entry.label);
  return { entry, node, isShown: false };
}

/** The number of columns that makes the tiles largest, with no scrolling. */
function arrange() {
  const { clientWidth, clientHeight, style } = element("tiles");
  const count = Math.max(grid.tiles.length, 1);
  /** @param {number} columns */
  const width = (columns) =>
    Math.min(clientWidth / columns, (TILE_ASPECT * clientHeight) / Math.ceil(count / columns));
  const widths = Array.from({ length: count }, (_, at) => width(at + 1));
  style.setProperty("--columns", String(widths.indexOf(Math.max(...widths)) + 1));
}

function draw() {
  if (!queue.isGrid) return;
  arrange();
  for (const tile of grid.tiles) {
    const { id, status } = tile.entry;
    const isMarked = canDecide(tile) && grid.marked.has(id);
    const badge = isUnsaved(id) ? "unsaved" : isMarked ? "bad" : status;
    part(tile.node, ".mark").ariaPressed = String(isMarked);
    tile.node.classList.toggle("decided", status !== "open");
    showStatus(part(tile.node, ".badge"), badge === "open" ? "" : badge);
  }
  const { undecided, start, tiles } = grid;
  const bad = undecided.filter(({ id }) => grid.marked.has(id)).length;
  const range = `${inDigits(start + 1)} to ${inDigits(start + tiles.length)}`;
  setText(element("page"), tiles.length ? range : "No image matches these filters.");
  setText(
    element("page-verdict"),
    `Accept ${undecided.length - bad}${bad ? `, reject ${bad}` : ""}`,
  );
  element("accept-page").disabled = !undecided.length;
  element("previous-page").disabled = start === 0;
  element("next-page").disabled = start + PAGE_SIZE >= queue.ids.length;
}

export const grid = new Grid();

onChange(draw);
new ResizeObserver(changed).observe(element("tiles"));
