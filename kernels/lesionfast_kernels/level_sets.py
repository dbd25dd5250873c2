"""The heaviest 8-connected region of ``grey <= t``, for all t in one pass.

The regions only grow and merge as t rises, so one union-find serves every t. The pixels of a 2x2
block all touch each other, and most blocks touch a darker block as soon as they have any pixel. So
its nodes are basins of such blocks, which are few enough to stay in the cache. Most links between
blocks are dropped beforehand, in loops that vectorise.

Images come padded with NEVER, on all sides and to an even size. A code is ``row << 16 | column``,
so codes sort in raster order.
"""

import numpy as np

from lesionfast_kernels.arrays import Bytes1, Bytes2, Bytes3, Codes1, Longs1, Out, Pairs1, Pairs2
from lesionfast_kernels.compiler import at, inline, kernel
from lesionfast_kernels.intrinsics import choose, prefetch

#: The level of padding and of excluded pixels. No threshold reaches it.
NEVER = 255
#: Lists of codes end with this many spare zeros, so that the pass may look ahead.
LOOK_AHEAD = 16
#: The weight of a pixel that disqualifies its region. No true weights sum to this much.
_BARRED = 1 << 44
_RIGHT, _DOWN, _FALLING, _RISING = range(4)
# The side of a square of four blocks whose link closes last.
_TOP_SIDE, _BOTTOM_SIDE, _LEFT_SIDE, _RIGHT_SIDE = map(np.uint8, range(1, 5))
#: A code is ``row << CODE_SHIFT | column``.
CODE_SHIFT = 16
COLUMN_BITS = (1 << CODE_SHIFT) - 1
_NO_PIXEL = 0xFFFFFFFF  # It sorts after every code.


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
def _never_if(condition: bool) -> np.uint8:
    """What to OR into a link's level to drop it, without a branch."""
    return np.uint8(NEVER) if condition else np.uint8(0)


@inline
def _link_row(top: Pairs1, bottom: Pairs1, under: Pairs1, links: Out[Bytes2]) -> None:
    """The level at which each block of a row first touches its neighbours to the right and down."""
    right = links[_RIGHT]
    down = links[_DOWN]
    falling = links[_FALLING]
    rising = links[_RISING]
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
        fall = _higher(north_west, south_east)
        rise = _higher(north_east, south_west)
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
    top = np.empty(columns, np.uint8)
    last = np.zeros(columns + 1, np.uint8)
    for block in range(columns):
        top[block] = links[0, _RIGHT, block]
    for row in range(rows - 1):
        upper = links[row, _RIGHT]
        lower = links[row + 1, _RIGHT]
        down = links[row, _DOWN]
        for block in range(columns - 1):
            left, right = down[block], down[block + 1]
            across = _higher(top[block], lower[block])
            along = _higher(left, right)
            bottom_or_top = _BOTTOM_SIDE if lower[block] >= top[block] else _TOP_SIDE
            right_or_left = _RIGHT_SIDE if right >= left else _LEFT_SIDE
            last[block + 1] = bottom_or_top if across >= along else right_or_left
        for block in range(columns):
            top[block] = lower[block]
        for block in range(columns):
            own = last[block + 1]
            before = last[block]
            upper[block] |= _never_if(own == _TOP_SIDE)
            lower[block] |= _never_if(own == _BOTTOM_SIDE)
            down[block] |= _never_if((own == _LEFT_SIDE) | (before == _RIGHT_SIDE))


@kernel
def _downhill(pairs: Pairs2, links: Bytes3) -> Codes1:
    """Give each block a neighbour that it joins with its first pixel, or else itself.

    That neighbour is darker, or as dark and earlier, so the pointers form no circle.
    """
    rows, _, columns = links.shape
    darkest = np.empty((rows, columns), np.uint8)
    targets = np.empty(darkest.size, np.uint32)
    for row in range(rows):
        top, bottom = pairs[2 * row], pairs[2 * row + 1]
        for block in range(columns):
            west = _lower(_west(top[block]), _west(bottom[block]))
            darkest[row, block] = _lower(west, _lower(_east(top[block]), _east(bottom[block])))
    levels = darkest.ravel()
    flat_links = links.ravel()
    for block in range(targets.size):
        targets[block] = block
    # The first and last rows may stay as they are, which spares all tests for the edge.
    for row in range(1, rows - 1):
        first = row * columns
        own, east, south = levels[first:], levels[first + 1 :], levels[first + columns :]
        left, right = flat_links[4 * first - 1 :], links[row, _RIGHT]
        up, down = links[row - 1, _DOWN], links[row, _DOWN]
        line = targets[first : first + columns]
        for block in range(columns):
            level = own[block]
            step = columns if (down[block] == level) & (south[block] < level) else 0
            step = 1 if (right[block] == level) & (east[block] < level) else step
            step = -1 if left[block] == level else step
            step = -columns if up[block] == level else step
            line[block] += step if level < NEVER else 0
    return targets


@inline
def _drop_links_within(one: Codes1, other: Codes1, links: Out[Bytes1]) -> None:
    for block in range(links.size):
        links[block] |= _never_if(one[block] == other[block])


@kernel
def find_basins(pairs: Pairs2, links: Out[Bytes3], basins: Out[Codes1]) -> int:
    """Number each block's basin, drop the links within basins, and return how many there are.

    At any threshold, those blocks of a basin that have a pixel are connected.
    """
    rows, _, columns = links.shape
    targets = _downhill(pairs, links)
    count = 0
    for block in range(basins.size):  # A pass each way shortens nearly all paths to one step.
        basins[block] = count
        count += targets[block] == block
        targets[block] = targets[targets[block]]
    for block in range(basins.size - 1, -1, -1):
        targets[at(block)] = targets[targets[at(block)]]
    for block in range(basins.size):
        basins[block] = basins[at(_find(targets, block))]
    for row in range(rows - 1):
        own, below = basins[row * columns :], basins[(row + 1) * columns :]
        _drop_links_within(own, own[1:], links[row, _RIGHT])
        _drop_links_within(own, below, links[row, _DOWN])
        _drop_links_within(own, below[1:], links[row, _FALLING, :-1])
        _drop_links_within(own[1:], below, links[row, _RISING])
    return count


@kernel
def sort_by_level(levels: Bytes2, starts: Longs1, codes: Out[Codes1]) -> None:
    """List the codes of level v from ``starts[v]`` on. The last start ends the levels wanted."""
    cursors = np.empty(starts.size, np.int64)
    kept = np.empty(levels.shape[1] + 1, np.uint32)
    for level in range(starts.size):
        cursors[level] = starts[level]
    for row in range(levels.shape[0]):
        line = levels[row]
        count = 0
        for column in range(line.size):  # No branch: which entries are wanted is a coin toss.
            kept[at(count)] = column
            count += line[column] < starts.size - 1
        for index in range(count):
            level = line[kept[index]]
            codes[at(cursors[level])] = row << CODE_SHIFT | kept[index]
            cursors[level] += 1
    codes[starts[-1] :] = 0


@inline
def _find(parents: Out[Codes1], node: int) -> int:
    """The root of a node's tree. The path to it is halved on the way."""
    root = parents[parents[at(node)]]
    while parents[root] != root:
        parents[root] = parents[parents[root]]
        root = parents[root]
    parents[at(node)] = root
    return int(root)


@inline
def _block_of(code: int, columns: int) -> int:
    """The index of a pixel's block."""
    row, column = code >> CODE_SHIFT, code & COLUMN_BITS
    return (row >> 1) * columns + (column >> 1)


@inline
def _ends_of(link: int, columns: int) -> tuple[int, int]:
    """The two blocks that a link joins. Its code's row is 4 * the block's row + the direction."""
    row, column = link >> CODE_SHIFT, link & COLUMN_BITS
    block = (row >> 2) * columns + column
    direction = row & 3
    starts_right = direction == _RISING
    ends_below = direction != _RIGHT
    ends_right = direction & 1 == 0  # For _RIGHT and _FALLING.
    return block + starts_right, block + ends_below * columns + ends_right  # Without a branch.


@kernel
def heaviest_regions(
    pixels: Codes1,
    pixel_starts: Longs1,
    links: Codes1,
    link_starts: Longs1,
    basins: Codes1,
    count: int,
    row_weights: Longs1,
    column_weights: Longs1,
    winners: Out[Longs1],
) -> None:
    """Give each of the last thresholds the code of its heaviest region's first pixel, or -1.

    A pixel weighs the product of its row's and its column's weight, each at most 255. A region
    with a pixel of weight zero is passed over. Of equal regions, the first in raster order wins.
    """
    columns = column_weights.size // 2
    parents = np.empty(count, np.uint32)
    firsts = np.empty(count, np.uint32)
    weights = np.empty(count, np.int64)
    for basin in range(count):
        parents[basin] = basin
        firsts[basin] = _NO_PIXEL
        weights[basin] = 0
    roots = np.empty(count + 1, np.uint32)
    live = 0
    lowest = pixel_starts.size - 1 - winners.size
    for level in range(pixel_starts.size - 1):
        for index in range(link_starts[level], link_starts[level + 1]):  # Regions merge.
            for soon in _ends_of(links[at(index + LOOK_AHEAD)], columns):
                prefetch(basins, soon)
            one, other = _ends_of(links[at(index)], columns)
            one = at(_find(parents, basins[at(one)]))
            other = at(_find(parents, basins[at(other)]))
            in_order = weights[one] >= weights[other]
            heavy, light = choose(in_order, one, other), choose(in_order, other, one)
            moved = weights[light]
            weights[light] = 0
            weights[heavy] += moved
            firsts[heavy] = min(firsts[heavy], firsts[light])
            parents[light] = heavy
        for index in range(pixel_starts[level], pixel_starts[level + 1]):  # Regions grow.
            prefetch(basins, _block_of(pixels[at(index + LOOK_AHEAD)], columns))
            code = pixels[at(index)]
            root = at(_find(parents, basins[at(_block_of(code, columns))]))
            roots[at(live)] = root
            live += weights[root] == 0  # Only a new region stays in the list.
            weight = row_weights[at(code >> CODE_SHIFT)] * column_weights[at(code & COLUMN_BITS)]
            weights[root] += weight if weight else _BARRED
            firsts[root] = min(firsts[root], code)
        if level < lowest:
            continue
        # Find the heaviest, and drop the merged and the barred from the list.
        best = 0
        first = -1
        kept = 0
        for root in roots[:live]:
            weight = weights[root] if weights[root] < _BARRED else 0
            roots[at(kept)] = root
            kept += weight > 0
            if weight > best or (weight == best and firsts[root] < first):
                best = weight
                first = firsts[root]
        winners[level - lowest] = first
        live = kept
