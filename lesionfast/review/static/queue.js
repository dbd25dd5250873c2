// The images that match the filters, and the place among them. Both are kept in the address.
import { json } from "./api.js";
import { element, setText } from "./dom.js";

export const FILTERS = ["search", "status", "flag", "order"];
const ENTRIES_PER_REQUEST = 100;

class Queue {
  /** @type {number[]} They stay as they are while verdicts are given, so that nothing shifts. */
  ids = [];
  place = 0;
  isGrid = false;
  /** @type {Map<number, Entry>} Those that have been in view. */
  entries = new Map();
  /** @type {Partial<Record<Status, number>>} Of the whole run. */
  counts = {};
  #queries = 0;

  /** Fill the controls from the address, as a reload left it. */
  async restore() {
    const kept = new URLSearchParams(location.hash.slice(1));
    const { flags, methods } = await json("choices");
    for (const flag of flags) element("flag").append(new Option(inWords(flag), flag));
    for (const method of methods) element("method").append(new Option(method));
    for (const id of FILTERS) element(id).value = kept.get(id) ?? "";
    this.isGrid = kept.has("grid");
    await this.filter(Number(kept.get("image")));
  }

  /**
   * @param {number} [preferred] An image to stay at. Otherwise the first open one is chosen.
   * @returns {Promise<boolean>} False if a later call has taken over.
   */
  async filter(preferred = 0) {
    const query = ++this.#queries;
    const { ids, first, counts } = await json(`queue?${filterValues()}`);
    if (query !== this.#queries) return false;
    this.ids = ids;
    this.entries.clear(); // Other tabs may have changed them.
    this.counts = counts;
    this.place = ids.includes(preferred) ? ids.indexOf(preferred) : first;
    return true;
  }

  remember() {
    const kept = filterValues();
    if (this.isGrid) kept.set("grid", "1");
    if (this.ids.length) kept.set("image", String(this.ids[this.place]));
    history.replaceState(null, "", `#${kept}`);
  }

  /** @param {Entry} entry */
  note(entry) {
    this.entries.set(entry.id, entry);
  }

  /** @param {number[]} ids */
  async fetchEntries(ids) {
    for (let start = 0; start < ids.length; start += ENTRIES_PER_REQUEST) {
      const some = ids.slice(start, start + ENTRIES_PER_REQUEST);
      const before = new Map(some.map((id) => [id, this.entries.get(id)]));
      for (const entry of await json(`entries?id=${some.join("&id=")}`)) {
        // A verdict's reply may have overtaken this one.
        if (this.entries.get(entry.id) === before.get(entry.id)) this.note(entry);
      }
    }
  }

  drawCounts() {
    const all = Object.values(this.counts).reduce((sum, count) => sum + count, 0);
    const matches = this.ids.length;
    setText(element("matches"), `${inDigits(matches)} ${matches === 1 ? "match" : "matches"}`);
    setText(element("left"), `${inDigits(this.counts.open ?? 0)} of ${inDigits(all)} left`);
    element("progress").style.width = `${100 - (100 * (this.counts.open ?? 0)) / (all || 1)}%`;
  }
}

function filterValues() {
  const chosen = FILTERS.filter((id) => element(id).value);
  return new URLSearchParams(chosen.map((id) => [id, element(id).value]));
}

/** @param {string} flag */
const inWords = (flag) => flag.replaceAll("_", " ");

/** @param {number} count */
export const inDigits = (count) => count.toLocaleString("en");

/** @param {Entry} entry */
export const confidenceOf = ({ confidence }) =>
  confidence === null ? "" : `Confidence ${confidence.toFixed(2)}`;

/** @param {Entry} entry */
export const flagsOf = ({ flags }) => flags.map(inWords).join(", ");

/** @param {Entry} entry */
export const describe = (entry) =>
  [confidenceOf(entry), flagsOf(entry)].filter(Boolean).join(" · ");

export const queue = new Queue();
