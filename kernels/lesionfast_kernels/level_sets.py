"""The heaviest 8-connected region of ``grey <= t``, for all t in one pass.

The regions only grow and merge as t rises, so one union-find serves every t. Its nodes are 2x2
blocks, since the pixels of a block all touch each other. That quarters the nodes, and most links
between blocks are dropped beforehand, in loops that vectorise.

Images come padded with NEVER, on all sides and to an even size. A code is ``row << 16 | column``,
so codes sort in raster order.
"""

import numpy as np

from lesionfast_kernels.arrays import Bytes2, Bytes3, Codes1, Longs1, Out, Pairs1, Pairs2
from lesionfast_kernels.compiler import at, inline, kernel
from lesionfast_kernels.intrinsics import choose, prefetch

#: The level of padding and of excluded pixels. No threshold reaches it.
NEVER = 255
#: Lists of codes end with this many spare zeros, so that the pass may look ahead.
LOOK_AHEAD = 16
#: The weight of a pixel that disqualifies its region. No true weights sum to this much.
_BARRED = 1 << 44
_RIGHT, _DOWN, _FALLING, _RISING = range(4)


@inline
def _west(pair: int) -> np.uint8:
    return np.uint8(pair & 255)


@inline
def _east(pair: int) -> np.uint8:
    return np.uint8(pair >> 8)


@inline
def _lower(one: np.uint8, other: np.uint8) -> np.uint8:
    return one if one < other else other


@inline
def _higher(one: np.uint8, other: np.uint8) -> np.uint8:
    return one if one > other else other


@inline
def _link_row(top: Pairs1, bottom: Pairs1, under: Pairs1, links: Out[Bytes2]) -> None:
    """The level at which each block of a row first touches its neighbours to the right and down."""
    right, down, falling, rising = links[_RIGHT], links[_DOWN], links[_FALLING], links[_RISING]
    for block in range(top.size):
        own = _lower(_west(bottom[block]), _east(bottom[block]))
        down[block] = _higher(own, _lower(_west(under[block]), _east(under[block])))
    for block in range(top.size - 1):
        own = _lower(_east(top[block]), _east(bottom[block]))
        right[block] = _higher(own, _lower(_west(top[block + 1]), _west(bottom[block + 1])))
    for block in range(top.size - 1):
        # Where four blocks meet, a diagonal matters only if it closes before either other pixel.
        north_west, north_east = _east(bottom[block]), _west(bottom[block + 1])
        south_west, south_east = _east(under[block]), _west(under[block + 1])
        fall, rise = _higher(north_west, south_east), _higher(north_east, south_west)
        falling[block] = fall if fall < _lower(north_east, south_west) else np.uint8(NEVER)
        rising[block] = rise if rise < _lower(north_west, south_east) else np.uint8(NEVER)
    right[-1] = falling[-1] = rising[-1] = NEVER


@kernel
def link_blocks(pairs: Pairs2, links: Out[Bytes3]) -> None:
    """Fill (block row, direction, block column) with the links' levels; NEVER if redundant.

    `pairs` is the padded image, viewed two pixels at a time.
    """
    rows, columns = links.shape[0], links.shape[2]
    for row in range(rows):
        under = pairs[2 * row + 2] if row + 1 < rows else pairs[0]
        _link_row(pairs[2 * row], pairs[2 * row + 1], under, links[row])
    # The last link to close a square of four blocks joins nothing new. Ties go against the bottom,
    # top, right and left link in that order, which is one total order over the whole image.
    top, last = np.empty(columns, np.uint8), np.zeros(columns + 1, np.uint8)
    for block in range(columns):
        top[block] = links[0, _RIGHT, block]
    for row in range(rows - 1):
        upper, lower, down = links[row, _RIGHT], links[row + 1, _RIGHT], links[row, _DOWN]
        for block in range(columns - 1):
            left, right = down[block], down[block + 1]
            across, along = _higher(top[block], lower[block]), _higher(left, right)
            bottom_or_top = np.uint8(2) if lower[block] >= top[block] else np.uint8(1)
            right_or_left = np.uint8(4) if right >= left else np.uint8(3)
            last[block + 1] = bottom_or_top if across >= along else right_or_left
        for block in range(columns):
            top[block] = lower[block]
        for block in range(columns):
            own, before = last[block + 1], last[block]
            upper[block] |= np.uint8(NEVER * (own == 1))
            lower[block] |= np.uint8(NEVER * (own == 2))
            down[block] |= np.uint8(NEVER * ((own == 3) | (before == 4)))


@kernel
def sort_by_level(levels: Bytes2, starts: Longs1, codes: Out[Codes1]) -> None:
    """List the codes of level v from ``starts[v]`` on. The last start ends the levels wanted."""
    cursors, kept = np.empty(starts.size, np.int64), np.empty(levels.shape[1] + 1, np.uint32)
    for level in range(starts.size):
        cursors[level] = starts[level]
    for row in range(levels.shape[0]):
        line, count = levels[row], 0
        for column in range(line.size):  # No branch: which entries are wanted is a coin toss.
            kept[at(count)] = column
            count += line[column] < starts.size - 1
        for index in range(count):
            level = line[kept[index]]
            codes[at(cursors[level])] = row << 16 | kept[index]
            cursors[level] += 1
    codes[starts[-1] :] = 0


@inline
def _find(parents: Out[Codes1], node: int) -> int:
    root = parents[parents[at(node)]]
    while parents[root] != root:
        parents[root] = parents[parents[root]]
        root = parents[root]
    parents[at(node)] = root
    return int(root)


@inline
def _block_of(code: int, columns: int) -> int:
    return (code >> 17) * columns + ((code & 0xFFFF) >> 1)


@inline
def _ends_of(link: int, columns: int) -> tuple[int, int]:
    block, direction = (link >> 18) * columns + (link & 0xFFFF), link >> 16 & 3
    return (
        block + (direction == _RISING),
        block + (direction != _RIGHT) * columns + (direction & 1 == 0),
    )


@kernel
def heaviest_regions(
    pixels: Codes1,
    pixel_starts: Longs1,
    links: Codes1,
    link_starts: Longs1,
    row_weights: Longs1,
    column_weights: Longs1,
    winners: Out[Longs1],
) -> None:
    """Give each of the last thresholds the code of its heaviest region's first pixel, or -1.

    A pixel weighs the product of its row's and its column's weight, each at most 255. A region
    with a pixel of weight zero is passed over. Of equal regions, the first in raster order wins.
    """
    columns, blocks = column_weights.size // 2, row_weights.size * column_weights.size // 4
    parents, firsts = np.empty(blocks, np.uint32), np.empty(blocks, np.uint32)
    weights = np.empty(blocks, np.int64)
    for block in range(blocks):
        parents[block], firsts[block], weights[block] = block, 0xFFFFFFFF, 0
    roots, live = np.empty(blocks + 1, np.uint32), 0
    lowest = pixel_starts.size - 1 - winners.size
    for level in range(pixel_starts.size - 1):
        for index in range(link_starts[level], link_starts[level + 1]):
            for soon in _ends_of(links[at(index + LOOK_AHEAD)], columns):
                prefetch(parents, soon)
                prefetch(weights, soon)
                prefetch(firsts, soon)
            one, other = _ends_of(links[at(index)], columns)
            one, other = at(_find(parents, one)), at(_find(parents, other))
            in_order = weights[one] >= weights[other]
            heavy, light = choose(in_order, one, other), choose(in_order, other, one)
            moved, weights[light] = weights[light], 0
            weights[heavy] += moved
            firsts[heavy] = min(firsts[heavy], firsts[light])
            parents[light] = heavy
        for index in range(pixel_starts[level], pixel_starts[level + 1]):
            prefetch(parents, _block_of(pixels[at(index + LOOK_AHEAD)], columns))
            code = pixels[at(index)]
            root = at(_find(parents, _block_of(code, columns)))
            roots[at(live)] = root
            live += weights[root] == 0
            weight = row_weights[at(code >> 16)] * column_weights[at(code & 0xFFFF)]
            weights[root] += weight if weight else _BARRED
            firsts[root] = min(firsts[root], code)
        if level < lowest:
            continue
        best, first, kept = 0, -1, 0
        for root in roots[:live]:
            weight = weights[root] if weights[root] < _BARRED else 0
            roots[at(kept)] = root
            kept += weight > 0
            if weight > best or (weight == best and firsts[root] < first):
                best, first = weight, firsts[root]
        winners[level - lowest], live = first, kept
