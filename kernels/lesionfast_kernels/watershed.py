"""Watershed by steepest descent, 8-connected, in images padded with infinity."""

import numpy as np

from lesionfast_kernels.arrays import Bytes2, Ints1, Ints2, Out, Values2
from lesionfast_kernels.compiler import at, inline, kernel, kernels_for
from lesionfast_kernels.intrinsics import choose

#: The way of a pixel that has none, and of the padding.
STAYS, OUTSIDE = 8, 9
#: A bit that keeps the first ring of a plateau from passing for its exits.
_FRESH = np.uint8(16)


@inline
def _steps(width: int) -> tuple[int, ...]:
    """The eight ways, in order of preference."""
    return -width, width, -1, 1, -width - 1, width + 1, -width + 1, width - 1


@kernels_for("float32", "float64")
def descend(relief: Values2, ways: Out[Bytes2]) -> None:
    """Point each pixel to its lowest neighbour, if that is lower; the first of equals."""
    for row in range(1, relief.shape[0] - 1):
        above = relief[row - 1]
        level = relief[row]
        below = relief[row + 1]
        line = ways[row, 1:]
        for left in range(relief.shape[1] - 2):
            around = (
                above[left + 1],
                below[left + 1],
                level[left],
                level[left + 2],
                above[left],
                below[left + 2],
                above[left + 2],
                below[left],
            )
            lowest = level[left + 1]
            best = np.int32(STAYS)
            for way in range(8):
                best = np.int32(way) if around[way] < lowest else best
                lowest = min(lowest, around[way])
            line[left] = best


@kernels_for("float32", "float64")
def cross_plateaus(relief: Values2, ways: Out[Bytes2]) -> None:
    """Point each plateau pixel one step nearer to the plateau's exits; the first of equals.

    Breadth first, a ring at a time. A pixel is queued once, when it stops being STAYS. What is
    still STAYS afterwards belongs to a regional minimum.
    """
    height, width = relief.shape
    levels = relief.ravel()
    pointers = ways.ravel()
    steps = _steps(width)
    queue = np.empty(levels.size, np.uint32)
    end = 0
    exits = np.empty(width, np.uint8)
    for row in range(1, height - 1):
        first = row * width + 1
        own = levels[first : first + width - 2]
        stays = pointers[first:]
        exits[:] = STAYS
        for way in range(7, -1, -1):
            others = levels[first + steps[way] :]
            leaves = pointers[first + steps[way] :]
            for column in range(own.size):
                is_exit = (others[column] == own[column]) & (leaves[column] < STAYS)
                exits[column] = np.uint8(way) if is_exit else exits[column]
        for column in range(own.size):
            joins = (stays[column] == STAYS) & (exits[column] != STAYS)
            stays[column] = choose(joins, _FRESH | exits[column], stays[column])
            queue[at(end)] = first + column
            end += joins
    for pixel in queue[:end]:
        pointers[pixel] ^= _FRESH
    begin = 0
    while begin < end:
        current = queue[begin:end]
        begin = end
        for way in range(8):
            step = steps[way]
            for pixel in current:
                # Two neighbours without a lower neighbour are level, so no heights are needed.
                near = at(pixel - step)
                joins = pointers[near] == STAYS
                pointers[near] = choose(joins, way, pointers[near])
                queue[at(end)] = near
                end += joins


@kernel
def number_runs(runs: Ints2, numbers: Ints1, labels: Out[Ints2]) -> None:
    """Paint each run with its number."""
    for run in range(len(runs)):
        labels[runs[run, 0], runs[run, 1] : runs[run, 2]] = numbers[run]


@kernel
def follow_ways(ways: Bytes2, labels: Out[Ints2]) -> None:
    """Give every pixel the label of the minimum that it drains to. Nothing here is padded.

    `labels` starts with zeros, and each minimum's negated label. Until a pixel has such a label
    too, it holds the index of a pixel downstream. Every pass at least halves the distance left,
    and scans in alternate directions, so that a path along the scan is resolved at once.
    """
    pointers = ways.ravel()
    links = labels.ravel()
    steps = np.zeros(STAYS + 1, np.int32)
    for way, step in enumerate(_steps(ways.shape[1])):
        steps[way] = step
    waiting = np.empty(links.size + 1, np.uint32)
    count = 0
    for pixel in range(links.size):
        below = pixel + steps[pointers[pixel]]
        further = links[at(below)]
        link = choose(further == 0, below, further)
        links[pixel] = link
        waiting[at(count)] = pixel
        count += link >= 0
    spare = np.empty(count + 1, np.uint32)
    while count:
        pixels = waiting[:count]
        count = 0
        for index in range(pixels.size - 1, -1, -1):
            link = links[at(links[pixels[index]])]
            links[pixels[index]] = link
            spare[at(count)] = pixels[index]
            count += link >= 0
        waiting, spare = spare, waiting
    for pixel in range(links.size):
        links[pixel] = -links[pixel]
