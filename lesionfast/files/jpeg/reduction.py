"""An indexed JPEG at an eighth or a quarter of its size, from its blocks' lowest frequencies."""

import functools

import numpy as np
from numpy.typing import NDArray

from lesionfast.core.types import Box
from lesionfast.files.jpeg.header import BLOCK
from lesionfast.files.jpeg.index import BlockIndex
from lesionfast_kernels import jpeg_pixels

#: The reductions that need no decoder.
EIGHTH = 8
QUARTER = 4


def reduce(index: BlockIndex, mcus: Box, reduction: int) -> NDArray[np.uint8]:
    """A box of MCUs as (rows, columns, channels), in grey or RGB, without the frame's padding."""
    frame = index.frame
    top, left, bottom, right = mcus
    size = len(index.layout.blocks)
    columns = frame.grid[1]
    side = BLOCK // reduction
    if reduction == QUARTER:
        stream, offset = index.stream(top * columns + left, (bottom - 1) * columns + right)

    planes = []
    for component, (first, _, pair) in zip(
        frame.components, index.layout.components.tolist(), strict=True
    ):
        across, down = component.across, component.down
        grid = np.array([(top * columns + left) * size + first, size, columns * size, across, down])
        quantisers = _quantisers(index.header.quantisation_tables[component.quantisation_table])
        plane = np.empty(((bottom - top) * down * side, (right - left) * across * side), np.uint8)
        if reduction == EIGHTH:
            jpeg_pixels.block_means(index.dc, grid, int(quantisers[0]), plane)
        else:
            dc_codes, ac_codes = index.automaton.codes[2 * pair : 2 * pair + 2]
            interval = index.interval * size
            jpeg_pixels.quadrant_means(
                stream,
                offset,
                index.ends,
                index.dc,
                grid,
                interval,
                dc_codes,
                ac_codes,
                quantisers,
                plane,
            )
        planes.append(plane)

    pixels = frame.pixels_of(mcus)
    height = -(-(pixels[2] - pixels[0]) // reduction)
    width = -(-(pixels[3] - pixels[1]) // reduction)
    if len(planes) == 1:
        return np.ascontiguousarray(planes[0][:height, :width, None])
    rgb = np.empty((height, width, 3), np.uint8)
    jpeg_pixels.to_rgb(planes[0], planes[1], planes[2], rgb)
    return rgb


@functools.lru_cache(maxsize=64)
def _quantisers(table: bytes) -> NDArray[np.int64]:
    is_wide = table[0] >> 4
    return np.frombuffer(table, ">u2" if is_wide else "u1", offset=1).astype(np.int64)
