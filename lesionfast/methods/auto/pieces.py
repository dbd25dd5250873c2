"""Which connected piece of the likely pixels is the lesion."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from lesionfast.core.outline import Outline
from lesionfast.core.types import Mask


class Runs(NamedTuple):
    """The horizontal runs of pixels in a batch of masks. Each array has a value per run."""

    images: Any
    rows: Any
    starts: Any
    stops: Any
    #: From a value per run to, for each run, the sum of those values over its connected piece.
    sum_over_piece: Callable[[Any], Any]


def choose_piece(likely: Mask, marked: Mask | None = None) -> Mask:
    """The largest piece, or the one nearest to a mark, with its holes filled."""
    outline = Outline.from_mask(likely)
    if not outline.runs.size:
        return likely
    pieces = outline.pieces()
    rows, starts, stops = outline.runs.T
    runs = Runs(0, rows, starts, stops, lambda values: np.bincount(pieces, values)[pieces])
    best_run = merits(runs, None if marked is None else marked[None]).argmax()
    return outline.select(pieces == pieces[best_run]).filled().to_mask()


def each_piece(likely: Mask, most: int) -> list[Mask]:
    """The largest pieces, in order of size."""
    outline = Outline.from_mask(likely)
    pieces = outline.pieces()
    sizes = outline.piece_sizes()
    largest = np.argsort(-sizes, kind="stable")[: min(np.count_nonzero(sizes), most)]
    return [outline.select(pieces == piece).to_mask() for piece in largest]


def merits(runs: Runs, marks: Any = None, xp: Any = np) -> Any:
    """A score per run. The lesion is the piece of an image's first run with the highest score.

    That is the largest piece. If some pixels of the (n, height, width) `marks` are true, it is the
    piece that overlaps them most or, if none does, the one nearest to their centroid.
    """
    images, rows, starts, stops, sum_over_piece = runs
    sizes = sum_over_piece(stops - starts)
    if marks is None:
        return sizes

    marked_so_far = marks.cumsum(axis=2)
    marked_in_run = marked_so_far[images, rows, stops - 1] - marked_so_far[images, rows, starts]
    overlaps = sum_over_piece(marked_in_run + marks[images, rows, starts])

    mark_row = _mean_index(marks.sum(axis=2), xp)[images]
    mark_column = _mean_index(marks.sum(axis=1), xp)[images]
    nearest_column = mark_column.clip(starts, stops - 1)
    distances = xp.hypot(rows - mark_row, mark_column - nearest_column)

    is_marked = marked_so_far[:, :, -1].any(axis=1)[images]
    return xp.where(is_marked, xp.where(overlaps > 0, overlaps, -distances), sizes)


def _mean_index(counts: Any, xp: Any) -> Any:
    """The mean place along each row of (n, length) counts, or 0 for a row of zeros."""
    indices = xp.arange(counts.shape[1], device=counts.device)
    return (counts * indices).sum(axis=1) / counts.sum(axis=1).clip(1)
