"""Grey reconstruction by dilation, 8-connected, in images framed with their lowest level.

Sweeps that vectorise do nearly all of the work. A priority flood then finishes exactly, so a
spiral costs O(n log n), not a sweep per turn. Levels are integers, which processors compare
at twice the rate of floats.
"""

import numpy as np

from lesionfast_kernels.arrays import Codes1, Floats2, Ints2, Out, Values1, Values2
from lesionfast_kernels.compiler import at, inline, kernel, kernels_for
from lesionfast_kernels.intrinsics import LANES, raise_leftwards, raise_rightwards

_STRETCH = 32  # Pixels that are searched for seeds at once.


@kernels_for("int32", "int64")
def reorder(bits: Out[Values1]) -> None:
    """Turn the bits of floats into integers of the same order, or back. Both zeros become 0."""
    sign_bit = np.iinfo(bits.dtype).min
    for index in range(bits.size):
        bits[index] = sign_bit - bits[index] if bits[index] < 0 else bits[index]


@kernel
def keep_highest(negated: Ints2, highest: Out[Floats2]) -> float:
    """Raise floats to those whose negated bits stand within a frame. Returns the summed rise."""
    rise = 0.0
    for row in range(len(highest)):
        bits, line = negated[row + 1, 1:], highest[row]
        for column in range(line.size):
            new = max(line[column], np.int32(-bits[column]).view(np.float32))
            rise += new - line[column]
            line[column] = new
    return rise


@kernels_for("int32", "int64")
def sweep(marker: Out[Values2], mask: Values2, downwards: bool) -> int:
    """Raise each pixel from its four neighbours that came before it. Returns how many rose.

    The frame lets it run on from row to row. It leaves out the pixels beyond the last whole vector.
    """
    values, ceilings, width = marker.ravel(), mask.ravel(), marker.shape[1]
    first = (width + LANES) // LANES * LANES
    last = (values.size - width - 1) // LANES * LANES - LANES
    carry = values[0]
    total = 0
    if downwards:
        for index in range(first, last + 1, LANES):
            carry, raised = raise_rightwards(values, ceilings, index, index - width, carry)
            total += raised
    else:
        for index in range(last, first - 1, -LANES):
            carry, raised = raise_leftwards(values, ceilings, index, index + width, carry)
            total += raised
    return total


@inline
def _push(levels: Out[Values1], pixels: Out[Codes1], slot: int, level: int, pixel: int) -> None:
    """Add to a max-heap, whose free slot is given."""
    while slot and levels[at((slot - 1) >> 1)] < level:
        parent = (slot - 1) >> 1
        levels[at(slot)] = levels[at(parent)]
        pixels[at(slot)] = pixels[at(parent)]
        slot = parent
    levels[at(slot)] = level
    pixels[at(slot)] = pixel


@inline
def _drop_top(levels: Out[Values1], pixels: Out[Codes1], count: int) -> None:
    """Take the highest off a heap of `count`."""
    slot = 0
    while 2 * slot + 2 < count:
        child = 2 * slot + 1
        child += levels[at(child + 1)] > levels[at(child)]
        levels[at(slot)] = levels[at(child)]
        pixels[at(slot)] = pixels[at(child)]
        slot = child
    _push(levels, pixels, slot, levels[at(count - 1)], pixels[at(count - 1)])


@inline
def _spread(marker: Values2, mask: Values2, row: int, output: Out[Values1]) -> None:
    """The highest level round each pixel of a row, up to the mask. The frame is left out."""
    above, own, below, ceilings = marker[row - 1], marker[row], marker[row + 1], mask[row]
    for left in range(own.size - 2):
        near = max(own[left], own[left + 1], own[left + 2])
        near = max(near, above[left], above[left + 1], above[left + 2])
        near = max(near, below[left], below[left + 1], below[left + 2])
        output[left] = min(near, ceilings[left + 1])


@inline
def _any_higher(levels: Values1, others: Values1, first: int) -> bool:
    found = False
    for index in range(_STRETCH):
        found |= levels[at(first + index)] > others[at(first + index)]
    return found


@kernels_for("int32", "int64")
def flood(marker: Out[Values2], mask: Values2) -> None:
    """Finish the reconstruction from any state.

    A pixel enters the heap at most twice: once as a seed, and once when the flood raises it, which
    is final since levels only fall. For the same reason it enters the stack at most once a level.
    """
    height, width = marker.shape
    values = marker.ravel()
    ceilings = mask.ravel()
    levels = np.empty(2 * values.size, marker.dtype)
    pixels = np.empty(2 * values.size, np.uint32)
    spread = np.empty(width - 2, marker.dtype)
    count = 0
    for row in range(1, height - 1):  # The seeds are the pixels that a neighbour can raise.
        _spread(marker, mask, row, spread)
        own = marker[row, 1:]
        for first in range(0, spread.size, _STRETCH):
            stop = first + _STRETCH
            if stop <= spread.size and not _any_higher(spread, own, first):
                continue
            for column in range(first, min(stop, spread.size)):
                if spread[at(column)] > own[at(column)]:
                    own[column] = spread[column]
                    _push(levels, pixels, count, spread[column], row * width + column + 1)
                    count += 1
    stack = np.empty(values.size, np.uint32)
    while count:
        level = levels[0]
        stack[0] = pixels[0]
        _drop_top(levels, pixels, count)
        count -= 1
        waiting = 1 if values[stack[0]] == level else 0
        while waiting:
            waiting -= 1
            pixel = stack[at(waiting)]
            for step in (-width - 1, -width, -width + 1, -1, 1, width - 1, width, width + 1):
                near = at(pixel + step)
                new = min(level, ceilings[near])
                if values[near] >= new:
                    continue
                values[near] = new
                if new == level:
                    stack[at(waiting)] = near
                    waiting += 1
                else:
                    _push(levels, pixels, count, new, near)
                    count += 1
