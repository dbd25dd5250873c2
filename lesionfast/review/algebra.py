"""Unions, differences and offsets of outlines. They cost by the run, and not by the pixel."""

import math

import numpy as np
from numpy.typing import NDArray

from lesionfast.core.outline import Outline
from lesionfast.core.types import Shape

#: How many shifted runs a dilation merges at a time, which bounds its memory.
_RUNS_AT_ONCE = 1 << 18


def from_runs(runs: NDArray[np.integer], shape: Shape) -> Outline:
    """The pixels of (K, 3) runs, which may be in any order, overlap, and leave the image."""
    height, width = shape
    rows = runs[:, 0]
    starts = runs[:, 1].clip(0, width)
    stops = runs[:, 2].clip(0, width)
    counts = (rows >= 0) & (rows < height) & (starts < stops)
    if not counts.any():
        return Outline.empty(shape)

    # With a spare column, no run touches one of the next row.
    stride = width + 1
    offsets = rows * stride
    starts = np.sort((offsets + starts)[counts])
    stops = np.sort((offsets + stops)[counts])
    is_gap = starts[1:] > stops[:-1]
    rows, starts = np.divmod(starts[np.append(True, is_gap)], stride)
    stops = stops[np.append(is_gap, True)] - rows * stride
    return Outline(shape, np.column_stack([rows, starts, stops]).astype(np.int32))


def union(one: Outline, other: Outline) -> Outline:
    """The pixels of either."""
    return from_runs(np.concatenate([one.runs, other.runs]), one.shape)


def complement(outline: Outline) -> Outline:
    """The image's other pixels."""
    height, width = outline.shape
    rows, starts, stops = outline.runs.T
    # A row has a gap before each run, and one more that ends at its edge.
    every_row = np.arange(height)
    gap_rows = np.concatenate([every_row, rows])
    gap_starts = np.concatenate([np.zeros(height, int), stops])
    gap_stops = np.concatenate([np.full(height, width), starts])
    by_start = np.lexsort((gap_starts, gap_rows))
    by_stop = np.lexsort((gap_stops, gap_rows))
    gaps = np.column_stack([gap_rows[by_start], gap_starts[by_start], gap_stops[by_stop]])
    return from_runs(gaps, outline.shape)


def without(outline: Outline, other: Outline) -> Outline:
    """The pixels of the first that the other lacks."""
    return complement(union(complement(outline), other))


def offset(outline: Outline, distance: float) -> Outline:
    """Dilated by a disc or, for a negative distance, eroded. The image's edge does not erode."""
    if distance < 0:
        return complement(offset(complement(outline), -distance))
    downs = np.arange(-int(distance), int(distance) + 1)
    reaches = np.sqrt(distance**2 - downs**2).astype(int)
    shifts = np.column_stack([downs, -reaches, reaches]).astype(np.int32)
    parts = math.ceil(len(shifts) * len(outline.runs) / _RUNS_AT_ONCE)
    dilated = outline
    for some in np.array_split(shifts, max(parts, 1)):
        shifted = (outline.runs + some[:, None]).reshape(-1, 3)
        dilated = from_runs(np.concatenate([dilated.runs, shifted]), outline.shape)
    return dilated
