"""Resampling by area."""

import numpy as np

from lesionfast_kernels.arrays import Bytes3, Out
from lesionfast_kernels.compiler import at, inline, kernel


@inline
def _overlap(source: int, source_count: int, target: int, target_count: int) -> int:
    """How much of a source cell a target cell covers, where a whole source cell is target_count."""
    end = min((source + 1) * target_count, (target + 1) * source_count)
    return end - max(source * target_count, target * source_count)


@kernel
def average_areas(
    band: Bytes3, top: int, height: int, first: int, stop: int, planes: Out[Bytes3]
) -> None:
    """Fill rows `first` to `stop` of the planes with the exact mean of the pixels that they cover.

    `band` holds interleaved rows, from `top` on, of an image of `height` rows. Halves round up.
    """
    width, (channels, rows, columns) = band.shape[1], planes.shape
    lines = band.reshape(band.shape[0], width * channels)
    sums = np.empty(width * channels, np.uint32)
    # Running totals along a row turn each output pixel into one difference.
    cells, parts = np.empty(columns + 1, np.int64), np.empty(columns + 1, np.int64)
    for edge in range(columns + 1):
        cells[edge] = min(edge * width // columns, width - 1)
        parts[edge] = edge * width - cells[edge] * columns
    totals = np.empty(width, np.int64)
    scale = 1 / (height * width)
    for row in range(first, stop):
        sums[:] = 0
        for source in range(row * height // rows, ((row + 1) * height + rows - 1) // rows):
            line, weight = lines[source - top], np.uint16(_overlap(source, height, row, rows))
            for index in range(sums.size):
                sums[index] += weight * line[index]
        for channel in range(channels):
            total = 0
            for column in range(width):
                totals[column] = total
                total += sums[at(column * channels + channel)]
            before, output = 0, planes[channel, row]
            for column in range(columns):
                cell = cells[column + 1]
                partial = parts[column + 1] * sums[at(cell * channels + channel)]
                after = totals[at(cell)] * columns + partial
                output[column] = np.int32((after - before + 0.25) * scale + 0.5)
                before = after
