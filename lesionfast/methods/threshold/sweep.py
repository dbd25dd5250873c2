"""The threshold sweep: one filtered region per threshold, with its area and border gradient."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lesionfast.core.outline import Outline
from lesionfast.core.types import Grey, Mask, Weights
from lesionfast_kernels import borders, histogram, level_sets
from lesionfast_kernels.level_sets import LOOK_AHEAD, NEVER


@dataclass(frozen=True)
class Sweep:
    """Per threshold, the border gradient (NaN if undefined) and filled area (0 if no region)."""

    thresholds: NDArray[np.int64]
    gradients: NDArray[np.float64]
    areas: NDArray[np.int64]
    _padded: Grey
    _starts: NDArray[np.int64]
    _shape: tuple[int, int]

    def growth(self) -> NDArray[np.float64]:
        """The change of the log area per grey level, over ten levels either way."""
        indices, logs = np.arange(self.areas.size), np.log(np.maximum(self.areas, 1))
        below, above = np.maximum(indices - 10, 0), np.minimum(indices + 10, indices[-1])
        return np.asarray(np.abs(logs[above] - logs[below]) / np.maximum(above - below, 1))

    def region(self, threshold: int) -> Outline:
        """The filled region of one of the thresholds."""
        index = threshold - int(self.thresholds[0])
        if not self.areas[index]:
            return Outline.empty(self._shape)
        start, area = int(self._starts[index]), int(self.areas[index])
        return Outline.traced(self._padded, threshold, start, area, self._shape)


def sweep_thresholds(
    grey: Grey, lowest: int, highest: int, weights: Weights, valid: Mask | None = None
) -> Sweep:
    """Keep the heaviest 8-connected region of ``grey <= t`` for each t, fill it and measure it.

    A pixel weighs the product of its row's and its column's weight, each from 0 to 255, and a
    region with a weightless pixel is dropped. Border pixels on the image's edge, or next to an
    invalid pixel, do not count towards the gradient. `highest` is at most 254.
    """
    padded = _pad(grey, NEVER)
    if valid is not None:
        padded[1 : grey.shape[0] + 1, 1 : grey.shape[1] + 1][~valid] = NEVER
    starts = _find_regions(padded, lowest, highest, weights)
    keeps_off_edge = not any(side[0] or side[-1] for side in weights)
    scored = np.empty(0, bool) if valid is None and keeps_off_edge else _interior(grey, valid)
    gradients, areas = np.full(starts.size, np.nan), np.zeros(starts.size, np.int64)
    borders.measure_regions(padded, scored.ravel(), lowest, starts, gradients, areas)
    height, width = grey.shape
    return Sweep(np.arange(lowest, highest + 1), gradients, areas, padded, starts, (height, width))


def border_gradient(grey: Grey, mask: Mask) -> float:
    """Pereira's mean gradient along the normal of any mask's border, off the image's edge."""
    inside = _pad(mask, False)
    flat, width = inside.ravel(), inside.shape[1]
    scored = _interior(grey, None).ravel() & flat
    cracks = [np.flatnonzero(scored & ~np.roll(flat, step)) for step in (1, -1, width, -width)]
    pixels = np.concatenate(cracks).astype(np.uint32)
    return borders.border_gradient(_pad(grey, NEVER), flat.view(np.uint8), 0, pixels)


def _pad(image: NDArray[Any], fill: int) -> NDArray[Any]:
    """Surround with `fill` and round the size up to even. A spare row allows four-byte reads."""
    height, width = image.shape
    padded = np.full(((height + 4) // 2 * 2, (width + 3) // 2 * 2), fill, image.dtype)
    padded[1 : height + 1, 1 : width + 1] = image
    return padded


def _interior(grey: Grey, valid: Mask | None) -> Mask:
    """Padded: the pixels whose whole 3x3 neighbourhood is valid."""
    usable = _pad(np.broadcast_to(True, grey.shape) if valid is None else valid, False)
    usable[1:-1] &= usable[:-2] & usable[2:]
    usable[:, 1:-1] &= usable[:, :-2] & usable[:, 2:]
    return usable


def _find_regions(padded: Grey, lowest: int, highest: int, weights: Weights) -> NDArray[np.int64]:
    rows, columns = padded.shape
    links = np.empty((rows // 2, 4, columns // 2), np.uint8)
    level_sets.link_blocks(padded.view(np.uint16), links)
    basins = np.empty(padded.size // 4, np.uint32)
    count = level_sets.find_basins(padded.view(np.uint16), links, basins)
    sorted_links = _sort_by_level(links.reshape(-1, columns // 2), highest)
    del links
    row_weights, column_weights = np.zeros(rows, np.int64), np.zeros(columns, np.int64)
    row_weights[1 : weights[0].size + 1], column_weights[1 : weights[1].size + 1] = weights
    codes = np.empty(highest + 1 - lowest, np.int64)
    level_sets.heaviest_regions(
        *_sort_by_level(padded, highest),
        *sorted_links,
        basins,
        count,
        row_weights,
        column_weights,
        codes,
    )
    return np.where(codes < 0, -1, (codes >> 16) * columns + (codes & 0xFFFF))


def _sort_by_level(levels: Grey, highest: int) -> tuple[NDArray[np.uint32], NDArray[np.int64]]:
    starts = np.zeros(highest + 2, np.int64)
    np.cumsum(histogram.count_levels(levels.ravel())[: highest + 1], out=starts[1:])
    codes = np.empty(starts[-1] + LOOK_AHEAD, np.uint32)
    level_sets.sort_by_level(levels, starts, codes)
    return codes, starts
