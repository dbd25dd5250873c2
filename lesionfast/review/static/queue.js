// The list of images. Only the rows in view exist, so its length does not matter.
import { element, json, showStatus } from "./common.js";

const ROW = 76;
const TALLEST = 10_000_000; // Browsers limit an element's height.
const [scroller, list] = [element("queue"), element("rows")];

export class Queue {
  /** @type {number[]} */
  ids = [];
  place = -1;
  /** @type {Map<number, Entry>} */
  #entries = new Map();
  /** @type {Map<number, HTMLLIElement>} */
  #rows = new Map();
  #timer = 0;

  /**
   * @param {(place: number) => void} choose
   * @param {(id: number) => boolean} isUnsaved
   */
  constructor(choose, isUnsaved) {
    this.choose = choose;
    this.isUnsaved = isUnsaved;
    scroller.addEventListener("scroll", () => this.draw());
    new ResizeObserver(() => this.draw()).observe(scroller);
  }

  /** @param {number[]} ids */
  reset(ids) {
    this.ids = ids;
    this.#entries.clear();
    this.#rows.clear();
    list.replaceChildren();
    element("extent").style.height = `${Math.min(ids.length * ROW, TALLEST)}px`;
    scroller.scrollTop = 0;
  }

  /** @param {number} place */
  select(place) {
    this.place = place;
    const [top, scale] = [place * ROW, this.#scale()];
    const least = top + 2 * ROW - scroller.clientHeight;
    scroller.scrollTop = Math.min(Math.max(scroller.scrollTop * scale, least), top) / scale;
    this.draw();
  }

  /**
   * @param {Details} details
   * @param {boolean} hasNewMask
   */
  update({ id, entry }, hasNewMask) {
    this.#entries.set(id, entry);
    if (hasNewMask) this.#rows.get(id)?.querySelector("img")?.removeAttribute("src");
    this.draw();
  }

  draw() {
    const top = scroller.scrollTop * this.#scale();
    const first = Math.floor(top / ROW);
    const shown = this.ids.slice(first, first + Math.ceil(scroller.clientHeight / ROW) + 1);
    for (const [id, row] of this.#rows) {
      if (shown.includes(id)) continue;
      row.remove();
      this.#rows.delete(id);
    }
    shown.forEach((id, index) => {
      const row = this.#rows.get(id) ?? this.#newRow(id, first + index);
      row.style.top = `${(first + index) * ROW - top}px`;
      row.ariaCurrent = String(first + index === this.place);
      this.#fill(row, id);
    });
    // Rows that only fly past are never fetched.
    clearTimeout(this.#timer);
    this.#timer = setTimeout(() => this.#load(shown).catch(() => {}), 40);
  }

  #scale() {
    const hidden = this.ids.length * ROW - scroller.clientHeight;
    return Math.max(hidden / (TALLEST - scroller.clientHeight), 1);
  }

  /**
   * @param {number} id
   * @param {number} place
   */
  #newRow(id, place) {
    const row = list.appendChild(document.createElement("li"));
    row.append(...["img", "b", "small", "span"].map((tag) => document.createElement(tag)));
    row.addEventListener("click", () => this.choose(place));
    this.#rows.set(id, row);
    return row;
  }

  /**
   * @param {HTMLLIElement} row
   * @param {number} id
   */
  #fill(row, id) {
    const entry = this.#entries.get(id);
    if (!entry) return;
    const [, name, about, badge] = /** @type {HTMLElement[]} */ ([...row.children]);
    const flags = entry.flags.replaceAll(" ", ", ").replaceAll("_", " ");
    name.textContent = entry.image;
    about.textContent = `${entry.confidence?.toFixed(2) ?? ""} ${flags}`;
    row.title = `${entry.image}\n${flags}`;
    showStatus(badge, this.isUnsaved(id) ? "unsaved" : entry.status);
  }

  /** @param {number[]} shown */
  async #load(shown) {
    const missing = shown.filter((id) => !this.#entries.has(id));
    const found = missing.length ? await json(`entries?id=${missing.join("&id=")}`) : [];
    for (const [index, id] of missing.entries()) this.#entries.set(id, found[index]);
    for (const id of shown) {
      const row = this.#rows.get(id);
      if (row) this.#fill(row, id);
    }
    // One at a time, so that the editor's requests never wait behind them.
    for (const id of shown) {
      const image = this.#rows.get(id)?.querySelector("img");
      if (!image || image.src || this.#entries.get(id)?.status === "failed") continue;
      image.alt = "";
      image.src = `images/${id}/thumbnail?${Date.now()}`;
      await image.decode().catch(() => {});
    }
  }
}
