"""What is done to a photograph at the network's size, before the network sees it."""

import numpy as np

from lesionfast_kernels.arrays import Bools1, Bools2, Bytes1, Bytes2, Bytes3, Floats2, Floats3, Out
from lesionfast_kernels.compiler import inline, kernel

#: So many pixels can be counted on 16 bits, of which a register holds more.
_COUNTED_AT_ONCE = 1 << 15


@kernel
def has_flat_side(planes: Bytes3, most: int) -> bool:
    """Whether no plane varies by more than `most` along one of the four outermost lines."""
    for end in (0, -1):
        if _range(planes[:, end]) <= most or _range(planes[:, :, end]) <= most:
            return True
    return False


@inline
def _range(lines: Bytes2) -> int:
    """The most by which one of the lines varies."""
    widest = 0
    for line in range(len(lines)):
        lowest = highest = lines[line, 0]
        for place in range(lines.shape[1]):
            lowest = min(lowest, lines[line, place])
            highest = max(highest, lines[line, place])
        widest = max(widest, np.int64(highest - lowest))  # type: ignore[assignment]
    return widest


@kernel
def normalise(
    planes: Bytes3, valid: Bools2, rank: int, densities: Floats2, inputs: Out[Floats3]
) -> bool:
    """Look up each valid level in its skin's row of `densities`, and say if all results are zero.

    A plane's skin is the level of this rank among its valid pixels. Invalid pixels give zero.
    """
    is_valid = valid.reshape(valid.size)
    nonzero = False
    for plane in range(len(planes)):
        levels = planes[plane].reshape(valid.size)
        table = densities[_level_of_rank(levels, is_valid, rank)]
        values = inputs[plane].reshape(valid.size)
        for pixel in range(levels.size):
            values[pixel] = table[levels[pixel]]
        for pixel in range(levels.size):
            value = values[pixel] if is_valid[pixel] else np.float32(0)
            values[pixel] = value
            nonzero |= value != 0
    return not nonzero


@inline
def _level_of_rank(levels: Bytes1, is_valid: Bools1, rank: int) -> int:
    """By bisection: eight counts vectorise, which a histogram does not."""
    level = 0
    for bit in range(7, -1, -1):
        trial = np.uint8(level | 1 << bit)
        below = 0
        for first in range(0, levels.size, _COUNTED_AT_ONCE):
            some = levels[first : first + _COUNTED_AT_ONCE]
            counted = is_valid[first:]
            count = np.uint16(0)
            for pixel in range(some.size):
                count = np.uint16(count + ((some[pixel] < trial) & counted[pixel]))
            below += np.int64(count)  # type: ignore[assignment]
        if below <= rank:
            level |= 1 << bit
    return level
