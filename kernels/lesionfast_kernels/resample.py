"""Resampling by area."""

import numpy as np

from lesionfast_kernels.arrays import Bytes2, Bytes3, Codes1, Doubles2, Longs1, Out, Pairs1
from lesionfast_kernels.compiler import at, inline, kernel
from lesionfast_kernels.intrinsics import PIXEL_LANES, mean_pixel

#: So many rows of bytes add up within 16 bits.
_MOST_ROWS = 256


@kernel
def average_areas(
    band: Bytes3,
    band_top: int,
    cell: int,
    window: tuple[int, int, int, int],
    colours: tuple[int, int, int],
    rows_wanted: tuple[int, int],
    planes: Out[Bytes3],
) -> None:
    """Fill a range of the planes' rows with the exact mean of the area that they cover.

    `band` holds interleaved rows, from `band_top` on, of an image whose pixels are `cell` units
    wide. The planes cover a `window` of top, left, height and width, in those units, and `colours`
    says which channel each of them takes. Halves round up.
    """
    top, left, height, width = window
    _, rows, columns = planes.shape
    channels = band.shape[2]
    first_column = left // cell
    stop_column = (left + width + cell - 1) // cell
    lines = band.reshape(band.shape[0], band.shape[1] * channels)
    starts, weights = _overlaps(left % cell, width, cell, columns)
    size = (stop_column - first_column) * channels
    partial = np.empty(size, np.uint16)
    sums = np.zeros(size + weights.shape[1] * channels + PIXEL_LANES, np.uint32)
    means = np.empty(columns, np.uint32)

    for row in range(rows_wanted[0], rows_wanted[1]):
        # In these units, every edge of an old row and of a new one is a whole number.
        begin = (top - band_top * cell) * rows + row * height
        span = begin, begin + height
        _add_rows(lines, first_column * channels, cell * rows, span, partial, sums)
        for column in range(columns):
            start = starts[column] * channels
            means[column] = mean_pixel(sums, start, channels, weights[column], height * width)
        for plane in range(len(planes)):
            output = planes[plane, row]
            shift = np.uint32(8 * colours[plane])
            for column in range(columns):
                output[column] = means[column] >> shift


@kernel
def _overlaps(left: int, width: int, cell: int, columns: int) -> tuple[Longs1, Doubles2]:
    """For each new column, the first old one under it, and its overlap with that and the next."""
    old_width = cell * columns
    starts = np.empty(columns, np.int64)
    most = 0
    for column in range(columns):
        begin = left * columns + column * width
        starts[column] = begin // old_width
        most = max(most, (begin + width - 1) // old_width + 1 - starts[column])
    weights = np.empty((columns, most), np.float64)
    for column in range(columns):
        begin = left * columns + column * width - starts[column] * old_width
        for old in range(most):
            overlap = min((old + 1) * old_width, begin + width) - max(old * old_width, begin)
            weights[column, old] = max(overlap, 0)
    return starts, weights


@inline
def _add_rows(
    lines: Bytes2,
    left: int,
    row_height: int,
    span: tuple[int, int],
    partial: Out[Pairs1],
    sums: Out[Codes1],
) -> None:
    """Sum the lines from `left` on, each times its overlap with a span."""
    begin, end = span
    row = begin // row_height
    kept = np.uint32(0)  # All ones, once `sums` holds something.
    while begin < end:
        overlap = min((row + 1) * row_height, end) - begin
        count = min((end - begin) // row_height, _MOST_ROWS) if overlap == row_height else 1
        weight = np.uint32(overlap)
        line = lines[row, left:]
        if count == 1:
            for index in range(partial.size):
                sums[index] = (sums[index] & kept) + weight * line[index]
        else:
            _add_whole_rows(lines, row, count, left, partial)
            for index in range(partial.size):
                sums[index] = (sums[index] & kept) + weight * partial[index]
        kept = np.uint32(0xFFFFFFFF)
        begin += count * overlap
        row += count


@inline
def _add_whole_rows(lines: Bytes2, first: int, count: int, left: int, partial: Out[Pairs1]) -> None:
    """The plain sum of several lines. Taking them in pairs halves the stores."""
    one = lines[at(first), left:]
    other = lines[at(first + 1), left:]
    if count % 2:
        for index in range(partial.size):
            partial[index] = one[index]
    else:
        for index in range(partial.size):
            partial[index] = one[index] + other[index]
    for row in range(first + 2 - count % 2, first + count, 2):
        one = lines[at(row), left:]
        other = lines[at(row + 1), left:]
        for index in range(partial.size):
            partial[index] += one[index] + other[index]
