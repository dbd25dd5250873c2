"""The sparse steps of DullRazor. Pixels are indices into flattened images."""

import numpy as np

from lesionfast_kernels.arrays import Bools2, Bytes1, Bytes2, Bytes3, Longs1, Longs2, Out
from lesionfast_kernels.compiler import at, inline, kernel

_BATCH = 256
STRETCH = 64


@inline
def _keep(held: Out[Bytes1], marks: Bytes1, start: int) -> bool:
    """Keep what is also marked from `start` on, and say whether anything is left."""
    left = np.uint8(0)
    for lane in range(STRETCH):
        held[lane] &= marks[at(start + lane)]
        left |= held[lane]
    return bool(left)


@kernel
def trace_strands(
    dark: Bytes1, near_dark: Bytes1, lines: Longs2, flanks: Longs2, strands: Out[Bytes1]
) -> None:
    """Mark each sampled line, through a dark pixel, that is all dark between mostly clear flanks.

    `lines` and `flanks` hold a row of offsets per direction, which the image's padding must cover
    with a stretch to spare. A stretch of pixels is tested at once.
    """
    held, crowded = np.empty(STRETCH, np.uint8), np.empty(STRETCH, np.uint8)
    for first in range(0, dark.size - STRETCH, STRETCH):
        for direction in range(len(lines)):
            held[:] = 1
            if not _keep(held, dark, first):
                break
            passed = 0
            while passed < lines.shape[1] and _keep(
                held, near_dark, first + lines[direction, passed]
            ):
                passed += 1
            if passed < lines.shape[1]:
                continue
            crowded[:] = 0
            for index in range(flanks.shape[1]):
                start = first + flanks[direction, index]
                for lane in range(STRETCH):
                    crowded[lane] += near_dark[at(start + lane)]
            for lane in range(STRETCH):
                crowded[lane] = crowded[lane] <= np.uint8(flanks.shape[1] // 5)
            for index in range(lines.shape[1] if _keep(held, crowded, 0) else 0):
                start = first + lines[direction, index]
                for lane in range(STRETCH):
                    strands[at(start + lane)] |= held[lane]


@inline
def _steps_to_skin(hair: Bools2, row: int, column: int, down: int, right: int, most: int) -> int:
    """Steps to the first pixel off the hair, or `most` + 1 if the image or those end before it."""
    for steps in range(1, most + 1):
        row, column = row + down, column + right
        if not (0 <= row < hair.shape[0] and 0 <= column < hair.shape[1]):
            break
        if not hair[at(row), at(column)]:
            return steps
    return most + 1


@kernel
def fill_across(planes: Out[Bytes3], hair: Bools2, pixels: Longs1, reach: int, blend: bool) -> None:
    """Replace hair pixels from the ends of their shortest chord: blended, or the nearer one's.

    Of equal chords, the first of horizontal, vertical, falling and rising wins. An end that is
    off the image or out of reach is not used, and counts as just beyond `reach`.
    """
    for pixel in pixels:
        row, column = pixel // hair.shape[1], pixel % hair.shape[1]
        shortest, best = 1 << 62, (0, 0, 0, 0)
        for down, right in ((0, 1), (1, 0), (1, 1), (1, -1)):
            ahead = _steps_to_skin(hair, row, column, down, right, reach)
            behind = _steps_to_skin(hair, row, column, -down, -right, reach)
            length = (ahead + behind) * (ahead + behind) * (down * down + right * right)
            if min(ahead, behind) <= reach and length < shortest:
                shortest, best = length, (down, right, ahead, behind)
        down, right, ahead, behind = best
        if not blend or max(ahead, behind) > reach:
            ahead, behind = (ahead, -ahead) if ahead <= behind else (-behind, behind)
        for plane in planes:
            front = plane[row + ahead * down, column + ahead * right]
            back = plane[row - behind * down, column - behind * right]
            span = ahead + behind
            blended = (behind * front + ahead * back + span // 2) // span if span else front
            plane[row, column] = blended


@kernel
def median_at(padded: Bytes2, spacing: int, pixels: Longs1, plane: Out[Bytes2]) -> None:
    """Set pixels to the median of 5x5 samples of the plane's copy, padded by two spacings."""
    source, target, width = padded.ravel(), plane.ravel(), plane.shape[1]
    samples, corners = np.zeros((25, _BATCH), np.uint8), np.empty(_BATCH, np.uint32)
    medians, below = np.empty(_BATCH, np.uint8), np.empty(_BATCH, np.uint8)
    for first in range(0, pixels.size, _BATCH):
        batch = pixels[first : first + _BATCH]
        for index in range(batch.size):
            corners[index] = batch[index] + batch[index] // width * 4 * spacing
        for sample in range(25):
            shifted = source[(sample // 5 * padded.shape[1] + sample % 5) * spacing :]
            for index in range(batch.size):
                samples[sample, index] = shifted[corners[index]]
        medians[:] = 0
        for bit in (128, 64, 32, 16, 8, 4, 2, 1):  # A binary search, for the whole batch at once.
            below[:] = 0
            for sample in range(25):
                for index in range(_BATCH):
                    below[index] += samples[sample, index] < np.uint8(medians[index] | bit)
            for index in range(_BATCH):
                medians[index] |= bit * (below[index] <= 12)
        for index in range(batch.size):
            target[at(batch[index])] = medians[index]
