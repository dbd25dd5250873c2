"""The connected pieces of masks that are held as `runs`."""

import numpy as np

from lesionfast_kernels.arrays import Floats2, Ints1, Ints2, Longs1, Out
from lesionfast_kernels.compiler import inline, kernel
from lesionfast_kernels.runs import add_end, label, positive_runs

#: The number of pixels, and their half-open box, which is all zeros if there are none.
Extent = tuple[int, tuple[int, int, int, int]]


@kernel
def measure(runs: Ints2) -> Extent:
    if not len(runs):
        return 0, (0, 0, 0, 0)
    area = 0
    left = np.int64(runs[0, 1])
    right = 0
    for run in range(len(runs)):
        area += runs[run, 2] - runs[run, 1]
        left = min(left, runs[run, 1])
        right = max(right, runs[run, 2])
    return area, (np.int64(runs[0, 0]), left, runs[-1, 0] + 1, right)  # type: ignore[return-value]


@kernel
def largest(runs: Ints2) -> tuple[Ints2, int, int]:
    """The largest 8-connected piece (of equals, the first), its size, and that of the next."""
    pieces = label(runs, True)
    sizes = np.zeros(len(runs), np.int64)
    for run in range(len(runs)):
        sizes[pieces[run]] += runs[run, 2] - runs[run, 1]
    best = most = second_most = 0
    for piece in range(len(runs)):
        second_most = max(second_most, min(sizes[piece], most))
        if sizes[piece] > most:
            best = piece
            most = sizes[piece]
    kept = np.empty_like(runs)
    return kept[: _copy_piece(runs, pieces, best, kept)], most, second_most


@kernel
def heaviest(runs: Ints2, row_weights: Longs1, column_weights: Longs1) -> Ints2:
    """The heaviest 8-connected piece (of equals, the first), by separable weights."""
    totals = np.zeros(column_weights.size + 1, np.int64)
    for column in range(column_weights.size):
        totals[column + 1] = totals[column] + column_weights[column]
    pieces = label(runs, True)
    masses = np.zeros(len(runs), np.int64)
    for run in range(len(runs)):
        across = totals[runs[run, 2]] - totals[runs[run, 1]]
        masses[pieces[run]] += row_weights[runs[run, 0]] * across
    best = 0
    for piece in range(len(runs)):
        if masses[piece] > masses[best]:
            best = piece
    kept = np.empty_like(runs)
    return kept[: _copy_piece(runs, pieces, best, kept)]


@inline
def _copy_piece(runs: Ints2, pieces: Ints1, piece: int, kept: Out[Ints2]) -> int:
    count = 0
    for run in range(len(runs)):
        if pieces[run] == piece:
            count = _add_run(kept, count, runs[run, 0], runs[run, 1], runs[run, 2])
    return count


@kernel
def moments(runs: Ints2) -> tuple[float, float, float, float]:
    """The mean row and column of at least one pixel, and then their variances."""
    area = rows = columns = row_squares = column_squares = 0.0
    for run in range(len(runs)):
        # From the first pixel, so that the variance of a single row or column is exactly zero.
        row = float(runs[run, 0] - runs[0, 0])
        length = float(runs[run, 2] - runs[run, 1])
        middle = runs[run, 1] - runs[0, 1] + (length - 1) / 2
        area += length
        rows += length * row
        columns += length * middle
        row_squares += length * row * row
        column_squares += length * middle * middle + length * (length * length - 1) / 12
    row = rows / area
    column = columns / area
    row_variance = row_squares / area - row * row
    column_variance = column_squares / area - column * column
    return runs[0, 0] + row, runs[0, 1] + column, row_variance, column_variance


@kernel
def filled(runs: Ints2) -> Ints2:
    """The runs and their holes: the background that is not 4-connected to the outside."""
    gaps, gap_after = _gaps(runs)
    pieces = label(gaps, False)
    whole = np.empty_like(runs)
    count = 0
    for run in range(len(runs)):
        gap = gap_after[run]
        stop = runs[run, 2] if pieces[gap] == 0 else gaps[gap, 2]
        count = _add_run(whole, count, runs[run, 0], runs[run, 1], stop)
    return whole[:count]


@kernel
def _gaps(runs: Ints2) -> tuple[Ints2, Ints1]:
    """The background's runs, and which of them follows each run of the mask.

    They include a margin all round, so that the outside is their first piece.
    """
    _, (top, left, bottom, right) = measure(runs)
    gaps = np.empty((len(runs) + bottom - top + 2, 3), np.int32)
    gap_after = np.empty(len(runs), np.int32)
    count = run = 0
    for row in range(top - 1, bottom + 1):
        start = left - 1
        while run < len(runs) and runs[run, 0] == row:
            count = _add_run(gaps, count, row, start, runs[run, 1])
            gap_after[run] = count
            start = runs[run, 2]
            run += 1
        count = _add_run(gaps, count, row, start, right + 1)
    return gaps[:count], gap_after


@kernel
def largest_in_field(
    field: Floats2, window: tuple[int, int, int, int], bounds: tuple[int, int, int, int]
) -> tuple[Ints2, Extent]:
    """The largest piece, filled, of what is within bounds and positive in a window's field."""
    top, left, bottom, right = window
    runs = positive_runs(field, bottom - top, right - left)
    count = 0
    for run in range(len(runs)):
        row = top + runs[run, 0]
        start = max(left + runs[run, 1], bounds[1])
        stop = min(left + runs[run, 2], bounds[3])
        if bounds[0] <= row < bounds[2]:
            count = _add_run(runs, count, row, start, stop)
    piece = filled(largest(runs[:count])[0])
    return piece, measure(piece)


@inline
def _add_run(runs: Out[Ints2], count: int, row: int, start: int, stop: int) -> int:
    """Append a run unless it is empty, and join it to the last if they meet."""
    if stop <= start:
        return count
    return add_end(runs, add_end(runs, count, row, start, True), row, stop, False)
