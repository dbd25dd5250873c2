// Storing verdicts, and taking them back. A verdict applies only to what someone has had time to
// see, and never replaces another one unasked.
import { json } from "./api.js";
import { drafts } from "./draft.js";
import { editor } from "./editor.js";
import { grid } from "./grid.js";
import { Mask } from "./mask.js";
import { ask, complain, hideReceipt, mention, say, showReceipt } from "./messages.js";
import { show, showImage, step } from "./navigation.js";
import { isDragging } from "./pointer.js";
import { queue } from "./queue.js";

/** Nobody judges an image in less time, so a press that comes sooner was meant for the last. */
const LEAST_LOOK_MILLISECONDS = 250;
const TOO_SOON = "That came before the image was on the screen, so it was not stored.";

/**
 * @typedef {object} Given A verdict on one image or on a page, which can be taken back.
 * @property {Outcome[]} outcomes
 * @property {boolean} isPage
 * @property {{ stored: Mask, shown: Mask }} [masks] As they were just before.
 */

/** @type {Given[]} */
const given = [];
/** @type {Map<number, string>} The version that this tab last gave each image. */
const ownVersions = new Map();
let isStoring = false;
/** @type {ReturnType<typeof onScreen> | null} As the last verdict left it. */
let afterVerdict = null;

/** The page or image that is shown, and how often it has been changed. */
const onScreen = () =>
  queue.isGrid
    ? { view: grid.tiles, changes: grid.changes }
    : { view: editor.shown, changes: editor.shown?.draft?.changes };

/** @param {number} since */
const isSeen = (since) => !isStoring && performance.now() - since >= LEAST_LOOK_MILLISECONDS;

const canTakeBack = () => given.length > 0;

/** Whether the last thing done was a verdict, which is then what Undo should take back. */
export function hasJustDecided() {
  const { view, changes } = onScreen();
  return afterVerdict?.view === view && afterVerdict.changes === changes;
}

/**
 * @param {Decision[]} decisions
 * @returns {Promise<Outcome[]>}
 */
async function store(decisions) {
  isStoring = true;
  try {
    const { outcomes, counts, notice } = await json("decisions", { decisions });
    queue.counts = counts;
    for (const { entry, error } of outcomes) {
      queue.note(entry);
      if (!error) ownVersions.set(entry.id, entry.version);
    }
    if (notice) complain(`Saved. ${notice}`);
    return outcomes;
  } catch (error) {
    hideReceipt();
    throw error;
  } finally {
    isStoring = false;
  }
}

/**
 * Give a verdict on the image on the stage, with its mask as it is shown.
 * @param {"accept" | "reject" | "clear" | "revert" | "save"} action
 * @returns {Promise<unknown>}
 */
export async function decide(action, isConfirmed = false) {
  const { shown, draft } = editor;
  if (editor.isOpening || isStoring) return say(TOO_SOON);
  const entry = shown && queue.entries.get(shown.id);
  if (!(shown && draft && entry) || isDragging()) return;
  if (!isSeen(shown.since)) return say(TOO_SOON);
  if (editor.waiting) return say("The mask was still changing, so nothing was stored.");
  if (draft.hasUnusedCurve) {
    return complain("The curve is not in the mask yet. Use it (Enter) or drop it (Esc) first.");
  }
  if (action === "save" && !draft.isEdited) return;

  const isChangeOfMind = entry.status !== "open" && !draft.isEdited && action !== "revert";
  if (isChangeOfMind && !isConfirmed) {
    const isRejected = entry.status === "rejected";
    if (action === (isRejected ? "reject" : "accept")) return moveOn();
    const change = { accept: "Accept it", reject: "Reject it", clear: "Empty its mask", save: "" };
    const question = `This image is already ${entry.status}. ${change[action]} instead?`;
    return ask(question, () => editor.shown === shown && decide(action, true));
  }

  const masks = { stored: draft.stored, shown: draft.now.mask };
  const [outcome] = await store([decisionOn(entry.id, draft, action)]);
  if (outcome.error) return refused(outcome.error, shown);
  given.push({ outcomes: [outcome], isPage: false, masks });
  const { status, label, version } = outcome.entry;
  const done = { accept: "Accepted", reject: "Rejected", clear: "No lesion in", save: "Saved" };
  showReceipt(`${action === "revert" ? "Reverted" : done[action]} ${label}`, status);

  const stored = action === "clear" ? new Mask(draft.shape) : masks.shown;
  if (action === "clear") draft.setMask(stored);
  draft.rebase(stored, version);
  if (action === "save" || editor.shown !== shown || editor.isOpening) return;
  if (action === "revert") return show(); // Opening it again brings the computed mask.
  await moveOn();
  afterVerdict = onScreen();
}

/**
 * @param {number} id
 * @param {import("./draft.js").Draft} draft
 * @param {Decision["kind"] | "save"} action
 * @returns {Decision}
 */
function decisionOn(id, { version, isEdited, now: { mask, curve } }, action) {
  const decision = { id, version, kind: action === "save" ? "accept" : action };
  if (!isEdited) return decision;
  const used = curve?.state === "used" ? { points: curve.points, pinned: curve.pinned } : undefined;
  return { ...decision, mask: mask.toRuns(), curve: used };
}

/**
 * @param {string} reason
 * @param {object} shown What was on the stage.
 */
async function refused(reason, shown) {
  hideReceipt();
  const hadEdit = editor.draft?.isEdited;
  if (editor.shown === shown) await show();
  const isReplaced = hadEdit && editor.draft && !editor.draft.isEdited;
  complain(`Not saved. ${reason}${isReplaced ? " Undo brings your edit back." : ""}`);
}

async function moveOn() {
  const hasMoved = await step(1);
  if (!hasMoved && queue.isGrid) await show();
  if (!hasMoved) mention(queue.counts.open ? "That was the last one here." : "All are reviewed.");
  return hasMoved;
}

/** Reject the marked images on the grid's page, and accept the other open ones. */
export async function decidePage() {
  if (!isSeen(grid.since)) return say(TOO_SOON);
  const { undecided, tiles } = grid;
  if (!undecided.length) return moveOn();
  const outcomes = await store(
    undecided.map(({ id, version }) => ({
      id,
      version,
      kind: grid.marked.has(id) ? "reject" : "accept",
    })),
  );
  const stored = outcomes.filter(({ error }) => !error);
  const rejected = stored.filter(({ entry }) => entry.status === "rejected").length;
  if (stored.length) {
    given.push({ outcomes: stored, isPage: true });
    showReceipt(`Accepted ${stored.length - rejected}, rejected ${rejected}`, "accepted");
  }
  const isStillHere = queue.isGrid && grid.tiles === tiles;
  if (isStillHere) await (stored.length === outcomes.length ? moveOn() : show());
  if (isStillHere && stored.length) afterVerdict = onScreen();
  reportRefusals(outcomes, "Not saved");
}

/** Take back the last verdict, and show its image or page as it was just before. */
export async function takeBack() {
  const last = given.at(-1);
  if (isStoring) return;
  if (!last) return say("There is no verdict to undo.");
  const outcomes = await store(
    last.outcomes.map(({ entry: { id }, revisions }) => ({
      id,
      version: ownVersions.get(id) ?? "",
      kind: "restore",
      revisions,
    })),
  );
  given.pop();
  afterVerdict = null;
  const [{ entry, error }] = outcomes;
  const draft = drafts.get(entry.id);
  if (draft && last.masks && !error) {
    draft.setMask(last.masks.shown);
    draft.rebase(last.masks.stored, entry.version);
  }
  const undone = outcomes.filter((each) => !each.error).length;
  const subject = outcomes.length > 1 ? `${undone} images` : entry.label;
  if (undone) showReceipt(`Undid the verdict on ${subject}`, "", canTakeBack());
  else hideReceipt();
  await showImage(entry.id, last.isPage);
  reportRefusals(outcomes, "Not undone");
}

/**
 * @param {Outcome[]} outcomes
 * @param {string} heading
 */
function reportRefusals(outcomes, heading) {
  const [first, ...more] = outcomes.filter(({ error }) => error);
  const others = more.length ? ` and ${more.length} more` : "";
  if (first) complain(`${heading}: ${first.entry.label}${others}. ${first.error}`);
}
