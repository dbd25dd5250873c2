"""The sparse steps of DullRazor. Pixels are indices into flattened images."""

import numpy as np

from lesionfast_kernels.arrays import Bools2, Bytes1, Bytes2, Bytes3, Longs1, Longs2, Out
from lesionfast_kernels.compiler import at, inline, kernel

#: Pixels whose lines are tested together: one or two vectors.
STRETCH = 64
#: A strand's flanks may be dark at one sample in so many, where other hairs cross it.
_FLANK_SAMPLES_PER_DARK = 5
_BATCH = 256  # Pixels whose medians are searched together.
_MEDIAN_SIDE = 5
_MEDIAN_SAMPLES = _MEDIAN_SIDE**2
_NO_CHORD = 1 << 62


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
    held = np.empty(STRETCH, np.uint8)
    crowded = np.empty(STRETCH, np.uint8)
    for first in range(0, dark.size - STRETCH, STRETCH):
        for direction in range(len(lines)):
            held[:] = 1
            if not _keep(held, dark, first):
                break
            passed = 0
            while passed < lines.shape[1]:
                if not _keep(held, near_dark, first + lines[direction, passed]):
                    break
                passed += 1
            if passed < lines.shape[1]:
                continue
            crowded[:] = 0
            for index in range(flanks.shape[1]):
                start = first + flanks[direction, index]
                for lane in range(STRETCH):
                    crowded[lane] += near_dark[at(start + lane)]
            for lane in range(STRETCH):
                crowded[lane] = crowded[lane] <= np.uint8(
                    flanks.shape[1] // _FLANK_SAMPLES_PER_DARK
                )
            if not _keep(held, crowded, 0):
                continue
            for index in range(lines.shape[1]):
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
        shortest = _NO_CHORD
        best = (0, 0, 0, 0)
        for down, right in ((0, 1), (1, 0), (1, 1), (1, -1)):
            ahead = _steps_to_skin(hair, row, column, down, right, reach)
            behind = _steps_to_skin(hair, row, column, -down, -right, reach)
            length = (ahead + behind) * (ahead + behind) * (down * down + right * right)
            if min(ahead, behind) <= reach and length < shortest:
                shortest = length
                best = (down, right, ahead, behind)
        down, right, ahead, behind = best
        if not blend or max(ahead, behind) > reach:
            # Both ends become the nearer one.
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
    source = padded.ravel()
    target = plane.ravel()
    width = plane.shape[1]
    samples = np.zeros((_MEDIAN_SAMPLES, _BATCH), np.uint8)
    corners = np.empty(_BATCH, np.uint32)
    medians = np.empty(_BATCH, np.uint8)
    below = np.empty(_BATCH, np.uint8)
    for first in range(0, pixels.size, _BATCH):
        batch = pixels[first : first + _BATCH]
        for index in range(batch.size):
            corners[index] = batch[index] + batch[index] // width * (_MEDIAN_SIDE - 1) * spacing
        for sample in range(_MEDIAN_SAMPLES):
            row, column = divmod(sample, _MEDIAN_SIDE)
            shifted = source[(row * padded.shape[1] + column) * spacing :]
            for index in range(batch.size):
                samples[sample, index] = shifted[corners[index]]
        medians[:] = 0
        for bit in (128, 64, 32, 16, 8, 4, 2, 1):  # A binary search, for the whole batch at once.
            below[:] = 0
            for sample in range(_MEDIAN_SAMPLES):
                for index in range(_BATCH):
                    below[index] += samples[sample, index] < np.uint8(medians[index] | bit)
            for index in range(_BATCH):
                medians[index] |= bit if below[index] <= _MEDIAN_SAMPLES // 2 else 0
        for index in range(batch.size):
            target[at(batch[index])] = medians[index]
