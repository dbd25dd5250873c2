"""The border of a mask: its length, and polygons that follow it."""

import numpy as np

from lesionfast_kernels.arrays import Bools1, Doubles2, Ints2, Out
from lesionfast_kernels.compiler import inline, kernel


@kernel
def simplify(points: Doubles2, tolerance: float, keep: Out[Bools1]) -> None:
    """Douglas and Peucker's method: mark the vertices of a chain that stays within `tolerance`.

    `keep` comes with its first and last point marked. Each stretch between two marks is split at
    its farthest point until that is near enough, so no stack is needed.
    """
    first = 0
    while first < len(points) - 1:
        last = first + 1
        while last < len(points) - 1 and not keep[last]:
            last += 1
        farthest = first
        most = tolerance * tolerance
        for index in range(first + 1, last):
            distance = _squared_distance(points, index, first, last)
            if distance > most:
                most = distance
                farthest = index
        if farthest == first:
            first = last
        else:
            keep[farthest] = True


@inline
def _squared_distance(points: Doubles2, index: int, first: int, last: int) -> float:
    """From a point to the segment between two others."""
    down = points[last, 0] - points[first, 0]
    across = points[last, 1] - points[first, 1]
    row = points[index, 0] - points[first, 0]
    column = points[index, 1] - points[first, 1]
    squared_length = down * down + across * across
    along = (row * down + column * across) / squared_length if squared_length > 0 else 0.0
    along = min(max(along, 0.0), 1.0)
    return float((row - along * down) ** 2 + (column - along * across) ** 2)


@kernel
def perimeter(runs: Ints2) -> float:
    """Crofton's estimate, from the border's crossings of lines in four directions."""
    area = 0
    for index in range(len(runs)):
        area += runs[index, 2] - runs[index, 1]
    along_rows = 2 * len(runs)
    # A line enters the mask at each pixel whose predecessor is outside, and leaves as often.
    down_columns = 2 * (area - _shared_with_next_row(runs, 0))
    diagonal = 2 * (2 * area - _shared_with_next_row(runs, 1) - _shared_with_next_row(runs, -1))
    return float(np.pi / 8 * (along_rows + down_columns + np.sqrt(0.5) * diagonal))


@inline
def _shared_with_next_row(runs: Ints2, shift: int) -> int:
    """How many pixels have another one row below and `shift` columns on."""
    shared = 0
    upper = 0
    lower = 0
    while upper < len(runs) and lower < len(runs):
        gap = runs[lower, 0] - runs[upper, 0]
        stop = runs[upper, 2] + shift
        if gap == 1:
            shared += max(
                min(stop, runs[lower, 2]) - max(runs[upper, 1] + shift, runs[lower, 1]), 0
            )
        if gap < 1 or (gap == 1 and runs[lower, 2] < stop):
            lower += 1
        else:
            upper += 1
    return shared
