"""Several lesions in one mask. Each is a piece of it, so the mask's file holds them all."""

from typing import Any

import numpy as np

from lesionfast.core.flags import Quality
from lesionfast.core.outline import Outline
from lesionfast.result import Result

#: A painted mask may hold any number of specks. Only so many, the largest, count as lesions.
MOST_LESIONS = 256


def combine(results: list[Result]) -> tuple[Result, list[Outline]]:
    """One result for the mask of all, and each one's piece of that mask.

    Its confidence is the mean of theirs by area, and it has the flags of each.
    """
    outlines = [result.outline for result in results]
    union = _union(outlines)
    if sorted(map(place, split(union))) != sorted(map(place, outlines)):
        outlines = _parted(outlines)
        union = _union(outlines)
    areas = [result.area for result in results]
    confidence = float(np.average([result.confidence for result in results], weights=areas))
    flags = tuple(dict.fromkeys(flag for result in results for flag in result.flags))
    return Result(union, lambda: Quality(confidence, flags), results[0].orientation), outlines


def split(outline: Outline) -> list[Outline]:
    """A mask's lesions, the largest first."""
    labels = outline.pieces()
    sizes = outline.piece_sizes()
    largest = np.argsort(-sizes, kind="stable")[:MOST_LESIONS]
    return [outline.select(labels == label) for label in largest if sizes[label]]


def place(lesion: Outline) -> tuple[int, ...]:
    """What tells a lesion from the others in its mask."""
    return *(lesion.bbox or ()), lesion.area


def stored_place(row: dict[str, Any]) -> tuple[int, ...]:
    """The `place` of the lesion that an entry of a record describes."""
    return row["min_row"], row["min_column"], row["max_row"], row["max_column"], row["area"]


def _union(outlines: list[Outline]) -> Outline:
    if len(outlines) == 1:
        return outlines[0]
    runs = np.concatenate([outline.runs for outline in outlines])
    raster_order = np.lexsort((runs[:, 1], runs[:, 0]))
    return Outline(outlines[0].shape, runs[raster_order])


def _parted(outlines: list[Outline]) -> list[Outline]:
    """Where two touch, the later gives up the pixels between them."""
    height, width = outlines[0].shape
    free = np.ones((height + 2, width + 2), bool)
    parted = []
    for outline in outlines:
        piece = outline.within(free[1:-1, 1:-1]).heaviest_piece()
        for row, start, stop in piece.runs.tolist():
            free[row : row + 3, start : stop + 2] = False
        parted.append(piece)
    return parted
