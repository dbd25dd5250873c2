"""Which connected piece of the likely pixels is the lesion."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np


class Runs(NamedTuple):
    """The horizontal runs of pixels in a batch of masks. Each array has a value per run."""

    images: Any
    rows: Any
    starts: Any
    stops: Any
    #: From a value per run to, for each run, the sum of those values over its connected piece.
    sum_over_piece: Callable[[Any], Any]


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
