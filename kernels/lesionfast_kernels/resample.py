"""Resampling by area."""

import numpy as np

from lesionfast_kernels.arrays import Bytes3, Longs1, Out
from lesionfast_kernels.compiler import at, kernel


@kernel
def average_areas(
    band: Bytes3, top: int, cell: int, window: Longs1, first: int, stop: int, planes: Out[Bytes3]
) -> None:
    """Fill rows `first` to `stop` of the planes with the exact mean of the area that they cover.

    `band` holds interleaved rows, from `top` on, of an image whose pixels are `cell` units wide.
    The planes cover a `window` of top, left, height and width, in those units. Halves round up.
    """
    (channels, rows, columns), height, width = planes.shape, window[2], window[3]
    left, right = window[1] // cell, (window[1] + width + cell - 1) // cell
    lines = band.reshape(band.shape[0], band.shape[1] * channels)
    sums = np.empty((right - left) * channels, np.uint32)
    # Running totals along a row turn each output pixel into one difference.
    cells, parts = np.empty(columns + 1, np.int64), np.empty(columns + 1, np.int64)
    for edge in range(columns + 1):
        place = (window[1] - left * cell) * columns + edge * width
        cells[edge] = min(place // (cell * columns), right - left - 1)
        parts[edge] = place - cells[edge] * cell * columns
    totals, tall, scale = np.empty(right - left, np.int64), cell * rows, 1 / (height * width)
    for row in range(first, stop):
        sums[:], begin = 0, window[0] * rows + row * height
        for source in range(begin // tall, (begin + height + tall - 1) // tall):
            overlap = min((source + 1) * tall, begin + height) - max(source * tall, begin)
            line, weight = lines[source - top, left * channels :], np.uint16(overlap)
            for index in range(sums.size):
                sums[index] += weight * line[index]
        for channel in range(channels):
            total = 0
            for column in range(totals.size):
                totals[column] = total
                total += sums[at(column * channels + channel)]
            before, output = parts[0] * sums[channel], planes[channel, row]
            for column in range(columns):
                partial = parts[column + 1] * sums[at(cells[column + 1] * channels + channel)]
                after = totals[at(cells[column + 1])] * cell * columns + partial
                output[column] = np.int32((after - before + 0.25) * scale + 0.5)
                before = after
