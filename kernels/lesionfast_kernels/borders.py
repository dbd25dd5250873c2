"""Borders of regions, and the image gradient across them.

A crack is a side of a region's pixel that faces the outside. Images come padded, so that every
pixel of a region has eight neighbours, and pixels are indices into the flattened image.
"""

import numpy as np

from lesionfast_kernels.arrays import Bools1, Bytes1, Bytes2, Codes1, Doubles1, Longs1, Out
from lesionfast_kernels.compiler import at, inline, kernel
from lesionfast_kernels.intrinsics import choose, four_bytes

_BATCH = 256  # Cracks at a time, whose neighbourhoods stay in the first-level cache.
_SOBEL_GAIN = 8  # Its response to a slope of one level a pixel.
_Triple = tuple[np.float32, np.float32, np.float32]


@inline
def _trace(
    levels: Bytes1, width: int, threshold: int, start: int, inner: Out[Codes1], outer: Out[Codes1]
) -> int:
    # The walk heads along `ahead`, with the outside at `aside`. It begins on a top side.
    pixel = start
    ahead = 1
    aside = -width
    count = 0
    while True:
        inner[at(count)] = pixel
        outer[at(count)] = pixel + aside
        count += 1
        turns_out = levels[at(pixel + ahead + aside)] <= threshold
        goes_on = levels[at(pixel + ahead)] <= threshold
        pixel, ahead, aside = (
            choose(turns_out, pixel + ahead + aside, choose(goes_on, pixel + ahead, pixel)),
            choose(turns_out, aside, choose(goes_on, ahead, -aside)),
            choose(turns_out, -ahead, choose(goes_on, aside, ahead)),
        )
        if (pixel - start) | (ahead - 1) == 0:  # Both as at the start, in one branch.
            return count


@kernel
def trace(
    padded: Bytes2, threshold: int, start: int, inner: Out[Codes1], outer: Out[Codes1]
) -> int:
    """Walk clockwise round the 8-connected region of ``padded <= threshold`` that `start` begins.

    Lists the pixel on either side of each outer crack, and returns their number. There are at
    most four per pixel of the region, and two per pixel of the image.
    """
    return _trace(padded.ravel(), padded.shape[1], threshold, start, inner, outer)


@inline
def _levels_in(word: int) -> _Triple:
    """The first three bytes of a word."""
    return (
        np.float32(np.int32(word & 255)),
        np.float32(np.int32(word >> 8 & 255)),
        np.float32(np.int32(word >> 16 & 255)),
    )


@inline
def _matches_in(word: int, mark: int) -> _Triple:
    """1 for each of those bytes that equals the mark, else 0."""
    return (
        np.float32(np.uint8(word) == np.uint8(mark)),
        np.float32(np.uint8(word >> 8) == np.uint8(mark)),
        np.float32(np.uint8(word >> 16) == np.uint8(mark)),
    )


@inline
def _sobel(above: _Triple, level: _Triple, below: _Triple) -> tuple[np.float32, np.float32]:
    falling = below[2] - above[0]
    rising = below[0] - above[2]
    down, right = below[1] - above[1], level[2] - level[0]
    return falling + rising + down + down, falling - rising + right + right


@kernel
def border_gradient(padded: Bytes2, marks: Bytes1, outside: int, cracks: Codes1) -> float:
    """Mean absolute gradient along the border's normal, or NaN if no border pixel has a normal.

    `cracks` lists each border pixel once per crack. Its neighbours outside the region are those
    whose mark equals `outside`.
    """
    levels = padded.ravel()
    width = padded.shape[1]
    words = np.empty((6, _BATCH), np.uint32)
    total = pixels = 0.0
    for first in range(0, cracks.size, _BATCH):
        batch = cracks[first : first + _BATCH]
        for index in range(batch.size):  # Gather first, so that the arithmetic vectorises.
            for row in range(3):
                left = batch[index] + (row - 1) * width - 1
                words[row, index] = four_bytes(levels, left)
                words[row + 3, index] = four_bytes(marks, left)
        batch_total = batch_pixels = np.float32(0)
        for index in range(batch.size):
            down, right = _sobel(
                _levels_in(words[0, index]),
                _levels_in(words[1, index]),
                _levels_in(words[2, index]),
            )
            above = _matches_in(words[3, index], outside)
            level = _matches_in(words[4, index], outside)
            below = _matches_in(words[5, index], outside)
            normal_down, normal_right = _sobel(above, level, below)
            length = np.sqrt(normal_down * normal_down + normal_right * normal_right)
            # A pixel's cracks share its one vote.
            share = np.float32(length > 0) / (above[1] + level[0] + level[2] + below[1])
            across = abs(down * normal_down + right * normal_right) / max(length, np.float32(1))
            batch_total += share * across
            batch_pixels += share
        total = total + float(batch_total)
        pixels = pixels + float(batch_pixels)
    return total / pixels / _SOBEL_GAIN


@kernel
def measure_regions(
    padded: Bytes2,
    scored: Bools1,
    lowest: int,
    starts: Longs1,
    gradients: Out[Doubles1],
    areas: Out[Longs1],
) -> None:
    """Border gradient and filled area of the region that begins at each threshold's start pixel.

    Thresholds count from `lowest`, and a negative start is skipped. Only `scored` pixels count
    towards the gradient; all do if it is empty.
    """
    levels = padded.ravel()
    width = padded.shape[1]
    marks = np.zeros(levels.size, np.uint8)
    inner = np.empty(2 * levels.size, np.uint32)
    outer = np.empty(2 * levels.size, np.uint32)
    for index in range(starts.size):
        if starts[index] < 0:
            continue
        count = _trace(levels, width, lowest + index, starts[index], inner, outer)
        area = 0
        before = at(count - 1)
        for crack in range(count):  # Marks tell the outside from a hole just behind the border.
            inside = np.int64(inner[crack])
            outside = np.int64(outer[crack])
            to_corner = choose(inner[before] == inside, outer[before] - inside, 0)
            marks[at(outside)] = marks[at(outside + to_corner)] = index + 1
            before = at(crack)
        for crack in range(count):  # Each run adds its end and subtracts its beginning.
            inside = np.int64(inner[crack])
            outside = np.int64(outer[crack])
            end = outside if outside == inside + 1 else 0
            beginning = inside if inside == outside + 1 else 0
            area += int(end - beginning)
        if scored.size:
            traced = count
            count = 0
            for crack in range(traced):
                inner[at(count)] = inner[crack]
                count += scored[inner[crack]]
        gradients[index] = border_gradient(padded, marks, index + 1, inner[:count])
        areas[index] = area
