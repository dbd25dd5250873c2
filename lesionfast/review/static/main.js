// Ties the queue, the canvas and the server together. Actions run one after another, so that a
// quick key never meets an image that is only half there.
import { Canvas, loadBasis } from "./canvas.js";
import { element, json, request, showPicture, showStatus } from "./common.js";
import { History } from "./history.js";
import { Queue } from "./queue.js";

const PREVIEW_SIDE = 1200;
/** @type {Record<string, string>} */
// biome-ignore format: a table
const KEYS = {
  arrowleft: "previous", arrowup: "previous", k: "previous", arrowright: "next", arrowdown: "next", j: "next",
  a: "accept", x: "reject", w: "save", s: "snap", z: "undo", y: "redo", c: "circle", r: "regions",
  v: "projection", n: "clear", escape: "cancel", f: "fit", p: "pin", delete: "remove", backspace: "remove",
};

/** @type {Details | null} */
let current = null;
/** @type {Map<number, { version: string, history: History }>} Unsaved work outlives a step away. */
const drafts = new Map();
/** @type {Map<number, Promise<Blob | null>>} The next pictures in the queue. */
const fetched = new Map();
let [pending, timer, isSharp, showsProjection] = [Promise.resolve(), 0, false, false];

const history = () => (current?.drawing ? drafts.get(current.id)?.history : undefined);
/** Pins alone must not turn a computed mask into a curve. */
const canSave = () =>
  history()?.isEdited || (history()?.hasNewPins && current?.entry.status === "corrected");
/** @param {number} id */
const isUnsaved = (id) => drafts.get(id)?.history.isEdited ?? false;
const sketched = () => ({ ...history()?.now, bank: element("bank").value });
const queue = new Queue((place) => run(() => open(place)), isUnsaved);
const canvas = new Canvas(
  (change) => {
    history()?.push(change);
    canvas.sketch = history()?.now ?? null;
    run(() => {});
  },
  (circle) => run(async () => restart(await json("circle", { circle }))),
  sharpen,
);

/** @param {() => unknown} action */
function run(action) {
  document.body.ariaBusy = "true";
  /** @param {Error} error */
  const complain = (error) => say(error.message, true);
  const mine = pending
    .then(action)
    .catch(complain)
    .then(render)
    .catch(complain)
    .then(() => {
      if (pending === mine) document.body.ariaBusy = "false";
    });
  pending = mine;
}

/** @param {string} text */
function say(text, isProblem = false) {
  element("message").textContent = text;
  element("message").className = isProblem ? "problem" : "";
  clearTimeout(timer);
  if (text && !isProblem) timer = setTimeout(() => say(current?.notice ?? "", true), 2500);
}

async function render() {
  const [steps, status] = [history(), current?.entry.status ?? ""];
  if (steps) await loadBasis(steps.now.points.length);
  canvas.sketch = steps?.now ?? null;
  canvas.draw();
  queue.draw();
  element("canvas").classList.toggle("edited", steps?.isEdited ?? false);
  element("name").textContent = current?.entry.image ?? "No image matches";
  showStatus(element("state"), steps?.isEdited ? "unsaved" : status);
  for (const id of [
    "accept",
    "reject",
    "clear",
    "snap",
    "circle",
    "start",
    "regions",
    "projection",
  ]) {
    element(id).disabled = !steps;
  }
  element("save").disabled = !canSave();
  element("revert").disabled = !steps || status === "open";
  element("undo").disabled = !steps?.canGo(-1);
  element("redo").disabled = !steps?.canGo(1);
  element("regions").ariaPressed = String(Boolean(steps?.now.regions.length));
  element("projection").ariaPressed = String(showsProjection);
  element("circle").ariaPressed = String(element("canvas").classList.contains("drawing"));
  if (!(steps && showsProjection)) return showPicture("projected", null);
  const projection = await request(`images/${current?.id}/projection`, sketched());
  showPicture("projected", await projection.blob());
}

/** @param {number} id */
function fetchPicture(id) {
  const picture = request(`images/${id}/preview`).then(
    (each) => each.blob(),
    () => null,
  );
  fetched.set(id, picture);
  return picture;
}

/** @param {number} place */
async function open(place) {
  const id = queue.ids[place];
  if (id === undefined) return;
  const [details, picture] = await Promise.all([
    json(`images/${id}`),
    fetched.get(id) ?? fetchPicture(id),
  ]);
  element("canvas").classList.remove("drawing");
  if (current && !isUnsaved(current.id)) drafts.delete(current.id);
  showPicture("photo", picture);
  isSharp = false;
  present(details);
  canvas.fit();
  queue.select(place);
  const ahead = queue.ids.slice(place + 1, place + 3);
  for (const each of fetched.keys()) if (!ahead.includes(each)) fetched.delete(each);
  for (const each of ahead) if (!fetched.has(each)) fetchPicture(each);
  // This makes the server compute the features now, so that the first snap is quick too.
  const prepare = () => request(`images/${id}/projection`, sketched()).catch(() => {});
  setTimeout(() => current === details && details.drawing && prepare(), 300);
}

/** @param {Details} details */
function present(details) {
  current = details;
  const { id, drawing, version } = details;
  if (drawing && !drafts.has(id)) drafts.set(id, { version, history: new History(drawing) });
  count(details.counts);
  queue.update(details, false);
  canvas.show(drawing);
  say(details.notice ?? "", true);
}

/** @param {number} scale Screen pixels to one of the photograph's. */
async function sharpen(scale) {
  const [id, side] = [current?.id, Math.max(...(current?.drawing?.shape ?? [0]))];
  if (isSharp || side <= PREVIEW_SIDE || scale * side * devicePixelRatio <= PREVIEW_SIDE) return;
  isSharp = true;
  const picture = await request(`images/${id}/full`).then(
    (each) => each.blob(),
    () => null,
  );
  if (picture && current?.id === id) showPicture("photo", picture);
}

/**
 * @param {Partial<Curve>} change
 * @param {string} ifSame What to say if nothing moves.
 */
function reshape(change, ifSame) {
  element("canvas").classList.remove("drawing");
  const isSame = String(change.points) === String(history()?.now.points);
  if (!isSame) history()?.push(change);
  say(isSame ? ifSame : "");
}

/** @param {Point[]} points */
const restart = (points) => reshape({ points, pinned: [] }, "That is the outline already");

/** @param {"accept" | "reject" | "correct" | "clear" | "revert"} decision */
async function decide(decision) {
  const draft = current && drafts.get(current.id);
  if (!current || !draft) return;
  const [path, { history: steps, version }] = [`images/${current.id}`, draft];
  /** @param {Details} details */
  const adopt = (details) => {
    draft.version = details.version;
    if (details.drawing) steps.adopt(details.drawing);
    present(details);
    queue.update(details, true);
  };
  try {
    adopt(await json(`${path}/${decision}`, { ...steps.now, version }));
  } catch (error) {
    if (!(error instanceof Error) || error.cause !== 409) throw error;
    const advice = steps.isEdited ? " Undo brings your outline back." : "";
    adopt(await json(path));
    throw new Error(`${error.message}, and is now shown as stored.${advice}`);
  }
}

/** @param {Counts} counts */
function count(counts) {
  const all = Object.values(counts).reduce((sum, each) => sum + each, 0);
  element("left").textContent =
    `${(counts.open ?? 0).toLocaleString()} of ${all.toLocaleString()} left`;
}

async function filter() {
  const query = new URLSearchParams({
    status: element("status").value,
    flag: element("flag").value,
  });
  const { ids, counts, flags, methods, first } = await json(`queue?${query}`);
  for (const [id, names] of [
    ["flag", flags],
    ["start", methods],
  ]) {
    if (element(id).length === 1)
      element(id).append(...names.map((/** @type {string} */ name) => new Option(name)));
  }
  count(counts);
  queue.reset(ids);
  fetched.clear();
  if (ids.length) return open(first);
  current = null;
  canvas.show(null);
}

/** @type {Record<string, () => unknown>} */
const actions = {
  previous: () => open(queue.place - 1),
  next: () =>
    queue.place + 1 < queue.ids.length ? open(queue.place + 1) : say("This is the last image"),
  accept: () => decide(canSave() ? "correct" : "accept").then(actions.next),
  reject: () => decide("reject").then(actions.next),
  clear: () => decide("clear").then(actions.next),
  save: () => canSave() && decide("correct").then(() => say("Saved")),
  revert: () => decide("revert").then(() => say("Reverted. Undo brings a correction back")),
  undo: () => history()?.go(-1),
  redo: () => history()?.go(1),
  fit: () => canvas.fit(),
  cancel: () => element("canvas").classList.remove("drawing"),
  pin: () => canvas.togglePin(),
  remove: () => canvas.removePoint(),
  async snap() {
    const points = await json(`images/${current?.id}/snap`, sketched());
    reshape({ points }, "The curve is at rest. If it is off, move it nearer to the border");
  },
  circle() {
    if (element("canvas").classList.toggle("drawing"))
      say("Drag from the circle's centre outwards");
  },
  projection() {
    showsProjection = !showsProjection;
  },
  regions() {
    const steps = history();
    if (!steps || !current?.drawing) return;
    const [{ points, regions }, [height, width]] = [steps.now, current.drawing.shape];
    const [y, x] = [0, 1].map(
      (axis) => points.reduce((sum, each) => sum + each[axis], 0) / points.length,
    );
    const radius = Math.min(height, width) / 16;
    const skin = x > width / 2 ? 2.5 * radius : width - 2.5 * radius;
    steps.push({
      regions: regions.length
        ? []
        : [
            [y, x, radius],
            [y, skin, radius],
          ],
    });
  },
};

for (const button of document.querySelectorAll("button")) {
  button.addEventListener("click", () => run(actions[button.id]));
}
for (const select of document.querySelectorAll("select")) {
  select.addEventListener("change", () => {
    const method = select.value;
    select.blur();
    if (select.id === "start") {
      select.value = "";
      run(async () => restart(await json(`images/${current?.id}/start`, { method })));
    } else run(select.id === "bank" ? () => {} : filter);
  });
}
addEventListener("keydown", (event) => {
  const [key, hasCommand] = [event.key.toLowerCase(), event.ctrlKey || event.metaKey];
  const name = hasCommand
    ? { s: "save", y: "redo", z: event.shiftKey ? "redo" : "undo" }[key]
    : KEYS[key];
  if (event.altKey || event.target instanceof HTMLSelectElement) return;
  if (key === "h") element("canvas").classList.add("bare");
  if (!name) return;
  event.preventDefault();
  // A held key must not pass verdicts on images that nobody has seen.
  const mayRepeat =
    !["accept", "reject", "clear"].includes(name) && document.body.ariaBusy === "false";
  if (!event.repeat || mayRepeat) run(actions[name]);
});
addEventListener("keyup", () => element("canvas").classList.remove("bare"));
addEventListener(
  "beforeunload",
  (event) => [...drafts.keys()].some(isUnsaved) && event.preventDefault(),
);
run(filter);
