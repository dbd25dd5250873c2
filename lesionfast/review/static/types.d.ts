/** A row and a column of the stored pixels. Whole numbers are pixels' centres. */
type Point = [number, number];
/** A row, a column and a radius. */
type Circle = [number, number, number];
/** A height and a width. */
type Shape = [number, number];
/** The least row and column, then the greatest. */
type Box = [number, number, number, number];
/** A mask on the wire: the row, start and stop of each run of pixels, in raster order. */
type Runs = number[];

type Status = "open" | "accepted" | "corrected" | "rejected" | "failed";

/** What the list and the grid show of an image. */
interface Entry {
  id: number;
  image: string;
  /** The name without the words that most names share. */
  label: string;
  confidence: number | null;
  flags: string[];
  status: Status;
  /** Changes with everything that a verdict rests on. */
  version: string;
}

/** An image as the server sends it. It has either a drawing or a problem. */
interface Details {
  entry: Entry;
  drawing?: Drawing;
  problem?: string;
  notice?: string;
}

interface Drawing {
  shape: Shape;
  orientation: number;
  /** The computed mask, then each correction. The last is the stored mask. */
  history: { mask: Runs; curve: SentCurve | null }[];
}

interface SentCurve {
  points: Point[];
  pinned: number[];
  others: Runs;
}

/** The snake on one piece. */
interface Curve {
  /** The curve passes through them. */
  points: Point[];
  pinned: number[];
  /** The lesion and the skin that the snake learns from, or neither. */
  regions: Circle[];
  /** The mask without the piece that the curve stands for. */
  others: import("./mask.js").Mask;
  /** "fitted" follows the piece untouched, "moved" is not yet in the mask, and "used" is. */
  state: "fitted" | "moved" | "used";
}

/** One state that Undo can return to. */
interface Step {
  mask: import("./mask.js").Mask;
  curve: Curve | null;
}

interface Decision {
  id: number;
  version: string;
  kind: "accept" | "reject" | "clear" | "revert" | "restore";
  mask?: Runs;
  curve?: { points: Point[]; pinned: number[] };
  /** For "restore": how many revisions the image had at the time to go back to. */
  revisions?: number;
}

interface Outcome {
  entry: Entry;
  /** How many revisions the image had before. */
  revisions: number;
  error: string | null;
}

/** What a tool does from a press to its release. */
interface Gesture {
  move?(to: Point): void;
  /** A press that hardly moved is a click. */
  finish?(at: Point, isClick: boolean): void;
  cancel?(): void;
}

interface Tool {
  hint(): string;
  press(at: Point, event: PointerEvent): Gesture;
  rightClick?(at: Point): void;
  /** What it shows over the photograph, in the screen's coordinates. */
  marks?(): SVGElement[];
  /** Whether the mask's inside is tinted, which tells a hole from a piece. */
  tints?: boolean;
}
