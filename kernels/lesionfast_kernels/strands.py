"""Finding hair as chains of short, dark ridges, and filling it in.

A grid is flattened, so that a step in any direction is one offset. A set of cells is a row of
64-bit words, with a bit for each cell.
"""

import numpy as np

from lesionfast_kernels.arrays import (
    Bools1,
    Bools2,
    Bytes1,
    Bytes2,
    Bytes3,
    Codes1,
    Codes2,
    Floats2,
    Ints2,
    Longs1,
    Longs2,
    Longs3,
    Out,
)
from lesionfast_kernels.compiler import at, inline, kernel

_FAR_AWAY = 1e9
_WORD = 64


@kernel
def darkest_in_cells(grey: Bytes2, side: int, margin: int, cells: Out[Bytes2]) -> None:
    """The least value in each square of pixels, with a margin of cells that repeat the edge.

    Squares of one pixel take in the next row and column, so that the thinnest hair is unbroken.
    """
    window = max(side, 2)
    height, width = grey.shape
    rows = (height + side - 1) // side
    columns = (width + side - 1) // side
    darkest = np.empty(width + window, np.uint8)
    across = np.empty(width, np.uint8)
    for row in range(rows):
        darkest[:] = 255
        for line in grey[row * side : row * side + window]:
            for column in range(width):
                darkest[column] = min(darkest[column], line[column])
        across[:] = 255
        for shift in range(window):
            for column in range(width):
                across[column] = min(across[column], darkest[at(column + shift)])
        output = cells[margin + row]
        for column in range(columns):
            output[at(margin + column)] = across[at(column * side)]
        output[:margin] = output[margin]
        output[margin + columns :] = output[margin + columns - 1]
    for row in range(margin):
        for column in range(cells.shape[1]):
            cells[row, column] = cells[margin, column]
            cells[at(margin + rows + row), column] = cells[margin + rows - 1, column]


@kernel
def measure_segments(
    cells: Bytes1, along: Longs1, reach: int, darkest: Out[Bytes1], typical: Out[Bytes1]
) -> None:
    """The least of four samples `along` from each cell, and a level that leans to the lightest.

    No offset exceeds `reach`, and so many cells are left out at either end.
    """
    first, second = cells[reach + along[0] :], cells[reach + along[1] :]
    third, fourth = cells[reach + along[2] :], cells[reach + along[3] :]
    least, level = darkest[reach:], typical[reach:]
    for index in range(cells.size - 2 * reach):
        a, b, c, d = first[index], second[index], third[index], fourth[index]
        least[index] = min(min(a, c), min(b, d))
        level[index] = (np.uint16(max(a, c)) + np.uint16(max(b, d)) + 1) >> 1


@kernel
def mark_ridges(
    levels: Bytes1, flanks: Bytes1, across: Longs1, reach: int, contrast: int, marks: Out[Bools1]
) -> None:
    """Mark the levels that are darker, by more than `contrast`, than a flank on each side.

    `across` holds two offsets to one side, and two to the other. `reach` is as above.
    """
    near_left, far_left = flanks[reach + across[0] :], flanks[reach + across[1] :]
    near_right, far_right = flanks[reach + across[2] :], flanks[reach + across[3] :]
    own, is_ridge = levels[reach:], marks[reach:]
    for index in range(levels.size - 2 * reach):
        left = max(near_left[index], far_left[index])
        right = max(near_right[index], far_right[index])
        depth = np.uint8(max(min(left, right), own[index]) - own[index])
        is_ridge[index] = depth > np.uint8(contrast)


@kernel
def gather(sets: Longs2, links: Longs3, output: Out[Longs2]) -> None:
    """Row i of the output gets the cells from which any of its links leads to a marked cell.

    A link is a row of `sets` and an offset. The sets need two spare words at their end.
    """
    for row in range(len(links)):
        output[row] = 0
        for link in links[row]:
            _add_shifted(output[row], sets[link[0]], link[1])


@kernel
def follow(sets: Out[Longs2], allowed: Longs2, links: Longs3, steps: int) -> None:
    """Add the allowed cells that `gather` finds, so many times over.

    Only what the last step added is followed, and only in the rows where there is any.
    """
    newest, found = sets.copy(), np.empty_like(sets)
    has_newest, has_found = np.ones(len(sets), np.bool_), np.empty(len(sets), np.bool_)
    for _ in range(steps):
        for row in range(len(sets)):
            has_found[row] = False
            for link in links[row]:
                if has_newest[link[0]]:
                    if not has_found[row]:
                        found[row] = 0
                    has_found[row] = True
                    _add_shifted(found[row], newest[link[0]], link[1])
            if has_found[row]:
                has_found[row] = _keep_new(found[row], allowed[row], sets[row])
        newest, found = found, newest
        has_newest, has_found = has_found, has_newest


@inline
def _keep_new(found: Out[Longs1], allowed: Longs1, known: Out[Longs1]) -> bool:
    anything = 0
    for index in range(found.size):
        new = found[index] & allowed[index] & ~known[index]
        found[index] = new
        known[index] |= new
        anything |= new
    return anything != 0


@inline
def _add_shifted(output: Out[Longs1], source: Longs1, offset: int) -> None:
    skipped, bits = divmod(offset, _WORD)
    target = output[max(-skipped, 0) :]
    low, high = source[max(skipped, 0) :], source[max(skipped, 0) + 1 :]
    right, left = np.uint64(bits), np.uint64(_WORD - 1 - bits)
    for index in range(source.size - abs(skipped) - 1):
        carried = np.uint64(high[index]) << left << np.uint64(1)  # No shift may be by a whole word.
        target[index] |= np.int64(np.uint64(low[index]) >> right | carried)


@kernel
def darker_than_cells(grey: Bytes2, levels: Bytes2, side: int, dark: Out[Bools2]) -> None:
    """Whether each pixel is below the level of the square cell that it lies in."""
    width = grey.shape[1]
    owners = (np.arange(width) // side).astype(np.uint32)
    limits = np.empty(width, np.uint8)
    for row in range(len(grey)):
        if row % side == 0:
            cells = levels[row // side]
            for column in range(width):
                limits[column] = cells[owners[column]]
        _below(grey[row], limits, dark[row])


@inline
def _below(values: Bytes1, limits: Bytes1, output: Out[Bools1]) -> None:
    for index in range(values.size):
        output[index] = values[index] < limits[index]


@kernel
def fill_from_sides(rgb: Out[Bytes3], hair: Bools2, runs: Ints2, blend: bool) -> None:
    """Replace hair from the first skin to the left, right, top and bottom: all, or the nearest.

    `runs` holds the hair's rows, starts and stops, in raster order. A row's hair is listed with
    its four sources first, so that blending them vectorises.
    """
    height, width = hair.shape
    # For each column, the skin at either end of the hair that was last met in it.
    end_colours = np.empty((2, width), np.uint32)
    end_rows = np.empty((2, width), np.float32)
    known_until = np.zeros(width, np.int64)
    # For each of the row's hair pixels.
    columns = np.empty(width, np.uint32)
    colours = np.empty((4, width), np.uint32)
    distances = np.empty((4, width), np.float32)
    blended = np.empty(width, np.uint32)

    count = 0
    for run in range(len(runs)):
        row, start, stop = runs[run, 0], runs[run, 1], runs[run, 2]
        left_colour, left = _source(rgb, row, start - 1, start - 1)
        right_colour, right = _source(rgb, row, stop, stop)
        for signed_column in range(start, stop):
            column, place = at(signed_column), at(count)
            if known_until[column] <= row:
                end = row + 1
                while end < height and hair[at(end), column]:
                    end += 1
                known_until[column] = end
                above = _source(rgb, row - 1, signed_column, row - 1)
                end_colours[0, column], end_rows[0, column] = above
                end_colours[1, column], end_rows[1, column] = _source(rgb, end, signed_column, end)
            columns[place] = column
            colours[0, place] = left_colour
            colours[1, place] = right_colour
            colours[2, place] = end_colours[0, column]
            colours[3, place] = end_colours[1, column]
            distances[0, place] = np.float32(signed_column) - left
            distances[1, place] = np.float32(signed_column) - right
            distances[2, place] = np.float32(row) - end_rows[0, column]
            distances[3, place] = np.float32(row) - end_rows[1, column]
            count += 1

        if run + 1 == len(runs) or runs[run + 1, 0] != row:
            if blend:
                _blend(colours, distances, blended[:count])
            else:
                _nearest(colours, distances, blended[:count])
            line = rgb[row]
            for index in range(count):
                colour, column = blended[index], columns[index]
                line[column, 0], line[column, 1], line[column, 2] = (
                    colour,
                    colour >> 8,
                    colour >> 16,
                )
            count = 0


@inline
def _source(rgb: Bytes3, row: int, column: int, place: int) -> tuple[np.uint32, np.float32]:
    """A pixel's colour as one word, and its place. Beyond the image it is white and far away."""
    if not (0 <= row < rgb.shape[0] and 0 <= column < rgb.shape[1]):
        return np.uint32(0xFFFFFF), np.float32(_FAR_AWAY)
    pixel = rgb[at(row), at(column)]
    return np.uint32(pixel[0] | pixel[1] << 8 | pixel[2] << 16), np.float32(place)


@inline
def _blend(colours: Codes2, distances: Floats2, output: Out[Codes1]) -> None:
    """Weigh by the inverse square of the distance."""
    one = np.float32(1)
    for index in range(output.size):
        a = one / (distances[0, index] * distances[0, index])
        b = one / (distances[1, index] * distances[1, index])
        c = one / (distances[2, index] * distances[2, index])
        d = one / (distances[3, index] * distances[3, index])
        unit = one / (a + b + c + d)
        shares = a * unit, b * unit, c * unit, d * unit
        words = colours[0, index], colours[1, index], colours[2, index], colours[3, index]
        red, green, blue = _mix(words, shares, 0), _mix(words, shares, 8), _mix(words, shares, 16)
        output[index] = red | green << 8 | blue << 16


@inline
def _mix(words: tuple[int, ...], shares: tuple[float, ...], shift: int) -> np.int32:
    """One channel's mean, but no more than its second lightest source, so that no glint spreads."""
    a = np.float32(np.int32(words[0] >> shift & 255))
    b = np.float32(np.int32(words[1] >> shift & 255))
    c = np.float32(np.int32(words[2] >> shift & 255))
    d = np.float32(np.int32(words[3] >> shift & 255))
    mean = a * shares[0] + b * shares[1] + c * shares[2] + d * shares[3]
    second_lightest = max(min(max(a, b), max(c, d)), max(min(a, b), min(c, d)))
    return np.int32(min(mean, second_lightest) + np.float32(0.5))


@inline
def _nearest(colours: Codes2, distances: Floats2, output: Out[Codes1]) -> None:
    for index in range(output.size):
        best = 0
        for side in range(1, 4):
            if abs(distances[side, index]) < abs(distances[best, index]):
                best = side
        output[index] = colours[best, index]
