// The image on the stage: opening it, and changing its mask.
import { changed, run } from "./activity.js";
import { json, picture } from "./api.js";
import { nextFrame } from "./dom.js";
import { Draft, drafts } from "./draft.js";
import { complain, say } from "./messages.js";
import { queue } from "./queue.js";
import { viewport } from "./viewport.js";

const PICTURES_AHEAD = 2;

/**
 * @typedef {object} Shown
 * @property {number} id
 * @property {Draft} [draft] Only if both the photograph and its mask are on the stage.
 * @property {ImageBitmap} [preview] The photograph, at the stage's size.
 * @property {ImageBitmap} [full] At its own size, or the preview until that has come.
 * @property {string} [problem] Why there is no draft.
 * @property {number} since When it first stood on the screen.
 * @property {Point} [lastPlace] Where a tool was last used.
 */

class Editor {
  /** @type {Shown | null} */
  shown = null;
  isOpening = true;
  /** @type {Partial<Step> | null} What the gesture under way would make of the present step. */
  preview = null;
  /** How many edits wait for the server. */
  waiting = 0;
  #openings = 0;
  #edits = Promise.resolve();
  /** @type {Map<number, Promise<ImageBitmap | Error>>} */
  #ahead = new Map();

  /** The draft that may be changed now. */
  get draft() {
    return this.isOpening ? undefined : this.shown?.draft;
  }

  /** @returns {Step | undefined} As it is on the screen. */
  get step() {
    const now = this.shown?.draft?.now;
    return now && { ...now, ...this.preview };
  }

  /**
   * The stage changes all at once, and only for the latest call.
   * @param {number | undefined} id
   */
  async open(id) {
    const opening = ++this.#openings;
    this.isOpening = true;
    const loaded = id === undefined ? null : await this.#load(id);
    if (opening !== this.#openings) return;
    const before = this.shown;
    if (before && !before.draft?.changes) drafts.delete(before.id);
    const shown = loaded && this.#present(loaded.id, loaded.details, loaded.preview);
    this.shown = shown;
    this.isOpening = false;
    changed();
    if (!shown) return;
    await nextFrame();
    shown.since = performance.now();
    this.#fetchAhead();
  }

  /**
   * Ask the server for an edit. Edits take turns, and a reply is dropped if the mask or the curve
   * has been changed by hand meanwhile.
   * @param {(draft: Draft, path: string) => Promise<() => void>} request It gives what to do with
   *   the reply.
   */
  edit(request) {
    const { draft, shown } = this;
    if (!(draft && shown)) return;
    this.waiting += 1;
    const turn = this.#edits;
    this.#edits = run(async () => {
      try {
        await turn;
        if (this.shown !== shown) return;
        const before = draft.now;
        const apply = await request(draft, `images/${shown.id}`);
        if (this.shown === shown && draft.now === before && !this.preview) apply();
      } catch (error) {
        if (this.shown === shown) throw error;
      } finally {
        this.waiting -= 1;
      }
    });
  }

  /** The photograph. Its full size is fetched once the zoom shows more than the preview holds. */
  get picture() {
    const { shown } = this;
    if (!(shown?.preview && shown.draft)) return undefined;
    const needed = Math.min(viewport.scale * devicePixelRatio, 1) * shown.draft.shape[1];
    if (shown.preview.width >= needed) return shown.preview;
    if (!shown.full) {
      shown.full = shown.preview;
      picture(`images/${shown.id}/picture`).then(
        (full) => run(() => Object.assign(shown, { full })),
        () => {}, // The preview will do.
      );
    }
    return shown.full;
  }

  /** @param {number} id */
  async #load(id) {
    const fetched = this.#ahead.get(id) ?? fetchPreview(id);
    this.#ahead.delete(id);
    /** @type {Details | Error} */
    const details = await json(`images/${id}`).catch((error) => error);
    const preview = await fetched;
    // A picture that was fetched ahead may have failed for a reason that has passed.
    return { id, details, preview: preview instanceof Error ? await fetchPreview(id) : preview };
  }

  /**
   * @param {number} id
   * @param {Details | Error} details
   * @param {ImageBitmap | Error} preview
   * @returns {Shown}
   */
  #present(id, details, preview) {
    const shown = { id, since: Infinity };
    if (details instanceof Error) return { ...shown, problem: details.message };
    const { entry, drawing, problem, notice } = details;
    queue.note(entry);
    if (!drawing) return { ...shown, problem };
    if (preview instanceof Error) {
      return { ...shown, problem: `The photograph cannot be shown. ${preview.message}` };
    }
    if (notice) say(notice);
    if (this.shown?.id !== id || !this.shown.draft)
      viewport.show(drawing.shape, drawing.orientation);
    return { ...shown, preview, draft: draftOf(entry, drawing) };
  }

  #fetchAhead() {
    const next = queue.ids.slice(queue.place + 1, queue.place + 1 + PICTURES_AHEAD);
    this.#ahead = new Map(next.map((id) => [id, this.#ahead.get(id) ?? fetchPreview(id)]));
  }
}

/**
 * @param {number} id
 * @returns {Promise<ImageBitmap | Error>}
 */
const fetchPreview = (id) =>
  picture(`images/${id}/picture/${viewport.side}`).catch((error) => error);

/**
 * This tab's earlier draft of an image, brought up to date, or else a new one.
 * @param {Entry} entry
 * @param {Drawing} drawing
 */
function draftOf({ id, version }, drawing) {
  const fresh = new Draft(drawing, version);
  const earlier = drafts.get(id);
  if (!earlier || String(earlier.shape) !== String(fresh.shape)) {
    drafts.set(id, fresh);
    return fresh;
  }
  if (!fresh.stored.equals(earlier.stored)) {
    const wasEdited = earlier.isEdited;
    if (earlier.setMask(fresh.stored) && wasEdited) {
      complain("This mask has changed in another tab or run. Undo brings your edit back.");
    }
  }
  earlier.rebase(fresh.stored, version);
  return earlier;
}

export const editor = new Editor();
