"""Masks as runs: (K, 3) rows of row, start and stop, in raster order."""

import numpy as np

from lesionfast_kernels.arrays import (
    Bools1,
    Bools2,
    Bytes2,
    Doubles2,
    Floats1,
    Floats2,
    Ints1,
    Ints2,
    Out,
)
from lesionfast_kernels.compiler import at, inline, kernel, strict

_STRETCH = 64


@kernel
def paint(runs: Ints2, image: Out[Bytes2], value: int) -> None:
    for run in range(len(runs)):
        image[runs[run, 0], runs[run, 1] : runs[run, 2]] = value


@kernel
def decode(runs: Ints2, mask: Out[Bools2]) -> None:
    """Write every pixel of the mask, once."""
    width = mask.shape[1]
    pixels = mask.reshape(mask.size)
    done = 0
    for run in range(len(runs)):
        start = runs[run, 0] * width + runs[run, 1]
        stop = runs[run, 0] * width + runs[run, 2]
        _fill(pixels[done:start], False)
        _fill(pixels[start:stop], True)
        done = stop
    _fill(pixels[done:], False)


@inline
def _fill(pixels: Out[Bools1], value: bool) -> None:
    """LLVM makes a `memset` of this."""
    for index in range(pixels.size):
        pixels[index] = value


@kernel
def encode(mask: Bools2) -> Ints2:
    height, width = mask.shape
    count = 0
    for row in range(height):
        line, rises = mask[row], np.int32(0)
        for column in range(width - 1):
            rises = np.int32(rises + (line[column + 1] > line[column]))
        count += rises + line[0]
    runs, count = np.empty((count, 3), np.int32), 0
    ends = np.empty(width + 1, np.int32)
    for row in range(height):
        inside, found = False, 0
        for first in range(0, width, _STRETCH):
            stretch, changes = mask[row, first : first + _STRETCH], False
            for column in range(stretch.size):
                changes |= stretch[column] != inside
            for column in range(stretch.size if changes else 0):  # No branch, for ragged masks.
                ends[at(found)] = first + column
                found += stretch[column] != inside
                inside = stretch[column]
        ends[found] = width
        for end in range(0, found, 2):
            runs[count, 0], runs[count, 1], runs[count, 2] = row, ends[end], ends[end + 1]
            count += 1
    return runs


@inline
def add_end(runs: Out[Ints2], count: int, row: int, column: int, begins: bool) -> int:
    """Begin or end a run at `column`, dropping empty runs and joining those that meet."""
    if not begins:
        runs[count, 2] = column
        return count + 1 if column > runs[count, 1] else count
    if count and runs[count - 1, 0] == row and runs[count - 1, 2] == column:
        return count - 1
    runs[count, 0], runs[count, 1] = row, column
    return count


@kernel
def positive_runs(field: Floats2, height: int, width: int) -> Ints2:
    """Runs of the pixels where the field, interpolated between aligned pixel centres, is positive.

    Each zero crossing gives the end of a run directly, and only the field's columns that may have
    one are visited.
    """
    rows, columns = field.shape
    runs = np.empty((height * (columns // 2 + 1) + 1, 3), np.int32)
    borders = np.empty(columns, np.int32)
    count = border_count = 0
    listed = -1
    for row in range(height):
        upper, share = _position(row, rows, height)
        above = field[upper]
        below = field[min(upper + 1, rows - 1)]
        if upper != listed:
            border_count = _list_borders(above, below, borders)
            listed = upper
        inside = _blend(above[0], below[0], share) > 0
        if inside:
            count = add_end(runs, count, row, 0, True)
        for column in borders[:border_count]:
            after = _blend(above[at(column + 1)], below[at(column + 1)], share)
            if (after > 0) != inside:
                inside = not inside
                before = _blend(above[at(column)], below[at(column)], share)
                crossing = _crossing(column, before, after, columns, width)
                end = np.floor(crossing) + 1 if inside else np.ceil(crossing)
                count = add_end(runs, count, row, min(max(int(end), 0), width), inside)
        if inside:
            count = add_end(runs, count, row, width, False)
    return runs[:count].copy()


@inline
def _list_borders(above: Floats1, below: Floats1, borders: Out[Ints1]) -> int:
    """List the columns after which the sign may change between two rows, and count them."""
    positives = np.int32(0)
    for column in range(above.size):
        positives = np.int32(positives + (above[column] > 0) + (below[column] > 0))
    if not positives:
        return 0
    count = 0
    before = int(above[0] > 0) + int(below[0] > 0)
    for column in range(above.size - 1):
        after = int(above[column + 1] > 0) + int(below[column + 1] > 0)
        borders[at(count)] = column
        count += (before + after) % 4 != 0  # Some of the four corners are positive, but not all.
        before = after
    return count


@strict
def _position(row: int, rows: int, height: int) -> tuple[int, float]:
    """The field's row above a pixel's centre, and the share of the way to the next."""
    position = min(max((row + 0.5) * rows / height - 0.5, 0.0), rows - 1.0)
    return int(position), position - int(position)


@strict
def _blend(above: float, below: float, share: float) -> float:
    return (1 - share) * above + share * below


@strict
def _crossing(column: int, before: float, after: float, columns: int, width: int) -> float:
    """Where the field is zero between one of its columns and the next, in the mask's columns."""
    zero = column + before / (before - after)
    return (zero + 0.5) * width / columns - 0.5


@inline
def find_root(parents: Out[Ints1], node: int) -> int:
    """The root of a node in a union-find forest, halving the path to it."""
    while parents[at(node)] != node:
        parents[at(node)] = parents[at(parents[at(node)])]
        node = parents[at(node)]
    return node


@kernel
def label(runs: Ints2, diagonals: bool) -> Ints1:
    """Give each run the index of the first run of its 4- or, with diagonals, 8-connected piece."""
    pieces, behind = np.empty(len(runs), np.int32), 0
    for run in range(len(runs)):
        pieces[run] = run
        row, start, stop = runs[run, 0], runs[run, 1] - diagonals, runs[run, 2] + diagonals
        while runs[behind, 0] < row - 1 or (runs[behind, 0] < row and runs[behind, 2] <= start):
            behind += 1
        above = behind
        while runs[above, 0] < row and runs[above, 1] < stop:
            one, other = find_root(pieces, run), find_root(pieces, above)
            pieces[max(one, other)] = min(one, other)
            above += 1
    for run in range(len(runs)):
        pieces[run] = pieces[pieces[run]]
    return pieces


@kernel
def polygon_runs(vertices: Doubles2, height: int, width: int) -> Ints2:
    """Runs of the pixel centres inside a closed (2, n) polygon, by the even-odd rule."""
    ys, xs = vertices[0], vertices[1]
    firsts, stops = np.empty(ys.size, np.int64), np.zeros(height + 2, np.int64)
    for corner in range(ys.size):
        firsts[corner] = min(max(np.ceil(ys[corner]), 0), height)
    for corner in range(ys.size):
        for row in range(
            min(firsts[corner - 1], firsts[corner]), max(firsts[corner - 1], firsts[corner])
        ):
            stops[at(row + 1)] += 1
    for row in range(height + 1):
        stops[row + 1] += stops[row]
    ends, filled = np.empty(stops[-1], np.int64), stops.copy()
    for corner in range(ys.size):
        y, x = ys[corner - 1], xs[corner - 1]
        down, right = ys[corner] - y, xs[corner] - x
        for row in range(
            min(firsts[corner - 1], firsts[corner]), max(firsts[corner - 1], firsts[corner])
        ):
            end, slot = int(min(max(np.ceil(x + (row - y) * right / down), 0), width)), filled[row]
            while slot > stops[row] and ends[slot - 1] > end:  # A row has few, so insertion sorts.
                ends[slot], slot = ends[slot - 1], slot - 1
            ends[slot], filled[row] = end, filled[row] + 1
    runs, count = np.empty((ends.size // 2 + 1, 3), np.int32), 0
    for row in range(height):
        for slot in range(stops[row], stops[row + 1]):
            count = add_end(runs, count, row, ends[slot], slot % 2 == 0)
    return runs[:count]
