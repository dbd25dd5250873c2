"""DullRazor (Lee et al., 1997), with a test for strands that holds at any angle."""

import functools
from typing import Literal

import numpy as np

from lesionfast.core.padding import edged, padded
from lesionfast.core.types import Mask, Planes, Shape
from lesionfast.ops.morphology import Line, dilate, erode, square
from lesionfast_kernels import dull_razor as kernels

Fill = Literal["interpolate", "nearest"]

THRESHOLD = 24
_DIRECTIONS = np.arange(30) * np.pi / 30
# In hair units. The ends come first, since that is where a wrong direction leaves the strand.
_ALONG = np.array(sorted(range(-20, 21, 2), key=abs, reverse=True))
_FLANKS = 8 + 4 * (np.abs(_ALONG) // 2 % 3)  # Staggered, so that no lattice fits between them.


def hair_scale(shape: Shape) -> float:
    return max(max(shape) / 512, 0.5)


def remove_from_planes(
    planes: Planes, threshold: float, scale: float, fill: Fill
) -> tuple[Planes, Mask]:
    hair = keep_strands(find_dark_lines(planes, threshold, scale), scale)
    if not hair.any():
        return planes, hair
    return smooth_over(fill_across(planes, hair, scale, fill), hair, scale), hair


def find_dark_lines(planes: Planes, threshold: float, scale: float) -> Mask:
    """Pixels that a closing with a line, in one of four directions, brightens in some channel."""
    axial, diagonal = round(5 * scale), round(3.5 * scale)
    lines = Line(0, 1, axial), Line(1, 0, axial), Line(1, 1, diagonal), Line(1, -1, diagonal)
    dark = np.zeros(planes.shape[1:], bool)
    for plane in planes:
        inverted = ~plane  # A dilation is the erosion of this.
        closings = (erode(~erode(inverted, ((line,),)), ((line,),)) for line in lines)
        dark |= functools.reduce(np.maximum, closings) - plane > int(threshold)
    return dark


def keep_strands(dark: Mask, scale: float) -> Mask:
    """The dark pixels on long, thin lines, and a unit's width round them for the blurred edge.

    A pigment network is as dark and thin as hair, but no long line through it has clear flanks.
    """
    if not dark.any():
        return dark
    unit, margin = square(max(round(scale), 1)), int(26 * scale) + 4
    near_dark = padded(dilate(dark, unit), margin, False)
    forwards = np.exp(1j * _DIRECTIONS)[:, None] * scale
    flanks = [forwards * (_ALONG + side * _FLANKS) for side in (1j, -1j)]
    lines, flanking = (
        (np.round(points.imag + 1e-6) * near_dark.shape[1] + np.round(points.real + 1e-6)).astype(
            np.int64
        )
        for points in (forwards * _ALONG, np.hstack(flanks))
    )
    strands, seeds = np.zeros_like(near_dark), padded(dark, margin, False)
    flat = [each.view(np.uint8).ravel() for each in (seeds, near_dark, strands)]
    kernels.trace_strands(flat[0], flat[1], lines, flanking, flat[2])
    return dilate(dilate(strands[margin:-margin, margin:-margin], unit) & dark, unit)


def fill_across(planes: Planes, hair: Mask, scale: float, fill: Fill) -> Planes:
    filled, reach = planes.copy(), round(16 * scale)
    kernels.fill_across(filled, hair, np.flatnonzero(hair), reach, fill == "interpolate")
    return filled


def smooth_over(planes: Planes, hair: Mask, scale: float) -> Planes:
    """The adaptive median: 5x5 samples a unit apart, on and beside the hair only."""
    spacing, smoothed = max(round(scale), 1), planes.copy()
    pixels = np.flatnonzero(dilate(hair, square(spacing)))
    for plane in smoothed:
        kernels.median_at(edged(plane, 2 * spacing), spacing, pixels, plane)
    return smoothed
