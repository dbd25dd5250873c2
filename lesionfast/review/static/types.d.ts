/** Row, then column, with pixel centres at the integers. */
type Point = [number, number];
/** Row, column and radius. */
type Circle = [number, number, number];

interface Entry {
  image: string;
  confidence: number | null;
  flags: string;
  status: string;
}

interface Curve {
  points: Point[];
  pinned: number[];
}

interface Drawing {
  shape: Point;
  orientation: number;
  contour: Point[];
  /** The earlier corrections, and last the curve that stands for the mask. */
  curves: Curve[];
}

interface Details {
  id: number;
  entry: Entry;
  counts: Counts;
  version: string;
  notice: string | null;
  drawing: Drawing | null;
}

/** One step of the editor's history. It is never changed, only replaced. */
interface Sketch extends Curve {
  /** On the lesion and on the skin, or none. */
  regions: Circle[];
}

type Counts = Record<string, number>;
