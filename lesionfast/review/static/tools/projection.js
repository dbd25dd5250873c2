// What the snake sees, in place of the photograph that it was computed from.
import { run } from "../activity.js";
import { picture } from "../api.js";
import { editor } from "../editor.js";
import { sketchOf } from "./snake.js";

/** @type {{ id: number, sketch: string, picture?: ImageBitmap } | null} The latest request. */
let latest = null;

export const projection = {
  isOn: false,

  /** For the image on the stage. While a new one is computed, that image's last one stays. */
  get picture() {
    const { shown } = editor;
    const curve = shown?.draft?.now.curve;
    if (!(this.isOn && shown && curve)) return undefined;
    const { pinned: _, ...sketch } = sketchOf(curve);
    if (latest?.id !== shown.id || latest.sketch !== JSON.stringify(sketch))
      request(shown.id, sketch);
    return latest?.picture;
  },
};

/**
 * @param {number} id
 * @param {object} sketch
 */
function request(id, sketch) {
  const kept = latest?.id === id ? latest.picture : undefined;
  const mine = { id, sketch: JSON.stringify(sketch), picture: kept };
  latest = mine;
  run(async () => {
    try {
      mine.picture = await picture(`images/${id}/projection`, sketch);
    } catch (error) {
      mine.picture = undefined;
      if (latest === mine && editor.shown?.id === id) throw error;
    }
  });
}
