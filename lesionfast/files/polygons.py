"""Outlines as polygons of few points, for the formats of annotation tools.

A point is (x, y) on the upright image, whose first pixel spans from 0 to 1, as in COCO.
"""

import math

import numpy as np

from lesionfast.core.outline import Outline
from lesionfast.core.types import Points
from lesionfast.files.orientation import to_upright
from lesionfast_kernels import polygons

#: The default tolerance, as a share of the square root of a piece's area.
RELATIVE_TOLERANCE = 0.003
#: Its least value in pixels. Below this, a polygon would follow the pixels' staircase.
LEAST_TOLERANCE = 0.6
_LEAST_POINTS = 3
#: A pixel's middle is written a little short, so that a reader that rounds stays in that pixel.
_MIDDLE = 0.49


def to_polygons(outline: Outline, orientation: int, tolerance: float | None) -> list[Points]:
    """A polygon for each piece, the largest first, within `tolerance` pixels of its border.

    No format has holes, so each hole is joined to the outside by a slit without width.
    """
    if orientation != 1:
        outline = Outline.from_mask(to_upright(outline.to_mask(), orientation))
    return [_as_x_and_y(_polygon(piece, tolerance)) for piece in _pieces(outline)]


def _as_x_and_y(points: Points) -> Points:
    """From a contour's rows and columns, which are whole at pixels' middles and else halves."""
    is_middle = points % 1 == 0
    return np.round(points + np.where(is_middle, _MIDDLE, 0.5), 2)[:, ::-1]


def _pieces(outline: Outline) -> list[Outline]:
    labels = outline.pieces()
    order = np.argsort(labels, kind="stable")
    groups = np.split(outline.runs[order], np.flatnonzero(np.diff(labels[order])) + 1)
    pieces = [Outline(outline.shape, runs) for runs in groups if len(runs)]
    return sorted(pieces, key=lambda piece: -piece.area)


def _polygon(piece: Outline, tolerance: float | None) -> Points:
    if tolerance is None:
        tolerance = max(RELATIVE_TOLERANCE * math.sqrt(piece.area), LEAST_TOLERANCE)
    outer, *inner = (simplified(ring, tolerance) for ring in _borders(piece))
    return _with_holes(outer, inner) if inner else outer


def _borders(piece: Outline) -> list[Points]:
    """The outer border, and then those of the holes, which run the other way round."""
    borders = [piece.contour()]
    filled = piece.filled()
    if filled.area > piece.area:
        top, left, bottom, right = filled.bbox or (0, 0, 0, 0)
        corner, shape = (-top, -left), (bottom - top, right - left)
        holes = filled.placed(corner, shape).to_mask() & ~piece.placed(corner, shape).to_mask()
        for hole in _pieces(Outline.from_mask(holes)):
            borders += [border[::-1] + np.array([top, left]) for border in _borders(hole)]
    return borders


def simplified(ring: Points, tolerance: float) -> Points:
    """Few of a closed chain's points, such that none of the others is farther than `tolerance`."""
    closed = np.concatenate([ring, ring[:1]])
    keep = np.zeros(len(closed), bool)
    keep[[0, -1]] = True
    polygons.simplify(closed, float(tolerance), keep)
    if np.count_nonzero(keep) <= _LEAST_POINTS:  # A speck or a line would lose its inside.
        return simplified(ring, tolerance / 2) if tolerance > LEAST_TOLERANCE / 2 else ring
    return np.asarray(closed[keep][:-1])


def _with_holes(outer: Points, rings: list[Points]) -> Points:
    """A slit is passed there and back, so it changes no area, whatever it crosses."""
    detours: list[list[Points]] = [[] for _ in outer]
    for ring in rings:
        nearest = int(np.linalg.norm(outer - ring[0], axis=1).argmin())
        detours[nearest] += [ring, ring[:1], outer[nearest : nearest + 1]]
    parts = ([vertex[None], *detour] for vertex, detour in zip(outer, detours, strict=True))
    return np.concatenate([points for part in parts for points in part])
