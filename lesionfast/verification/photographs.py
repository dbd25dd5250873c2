"""The twins of resizing, and of the shared preparation and finishing."""

from typing import Any

import numpy as np

from lesionfast.core.outline import Outline
from lesionfast.core.photo import Photo
from lesionfast.core.types import Doubles, Field, Grey, Mask, Planes, Rgb, Shape, Weights
from lesionfast.methods.shared.finishing import Finishing
from lesionfast.methods.shared.focus import Focus, FocusPass, apply_focus
from lesionfast.methods.shared.frame import find_frame
from lesionfast.methods.shared.grid import Grid
from lesionfast.methods.shared.pigment import fit_skin, pigment_contrast
from lesionfast.methods.shared.preparation import remove_lines
from lesionfast.ops.gaps import bridge_gaps
from lesionfast.ops.histogram import Counts, Window, weigh_values
from lesionfast.reference import finishing, focus, photographs, preparation
from lesionfast.verification.comparing import DOUBLE, SINGLE, largest_difference
from lesionfast.verification.twins import Twin, Twins, beyond_rounding, relative

#: In pixels. It is the difference of two single-precision distances of up to 500.
_DEPTH = 1e-4


def _resize(rgb: Rgb, valid: Mask, shape: Shape) -> tuple[Planes, Mask]:
    return Photo.from_array(rgb).restricted(valid).resized(shape)


def _gaps_difference(fast: Any, slow: Any, *_inputs: Any) -> float:
    return max(beyond_rounding(fast[0], slow[0]), largest_difference(fast[1], slow[1]))


def _contrast(
    planes: Planes, valid: Mask, skin: Doubles, grid: focus.Grid, sigma: float, ink: float
) -> Field:
    return pigment_contrast(planes, valid, skin, Grid(*grid), sigma, ink)


def _focus(
    contrast: Field,
    valid: Mask,
    grid: focus.Grid,
    centre: Doubles,
    radii: Doubles,
    settings: focus.FocusPass,
) -> tuple[Grey, Weights, Window]:
    ellipse = Focus(tuple(centre), tuple(radii))
    focused = apply_focus(contrast, valid, Grid(*grid), ellipse, FocusPass(*settings))
    return focused.grey, focused.weights, focused.nearness


def _focus_difference(fast: Any, slow: Any, *_inputs: Any) -> float:
    """The grey and the weights are rounded, and the window is not."""
    return max(beyond_rounding(fast[:2], slow[:2]), largest_difference(fast[2], slow[2]))


def _weighted_histogram(grey: Grey, valid: Mask, window: Window) -> Counts:
    return weigh_values(grey.astype(np.float32), valid, window)


def _ellipse(mask: Mask) -> Doubles:
    return np.array(Focus.of(Outline.from_mask(mask)))


def _depth(region: Mask, valid: Mask, closing: float, margin: float) -> Field:
    steps = Finishing(closing=closing, margin=margin)
    return steps.signed_distance(Outline.from_mask(region), valid)


def _distance_from_zero(mask: Mask, field: Doubles, *_inputs: Any) -> float:
    """How far the field is from zero, where the mask differs from its positive part."""
    if mask.shape != field.shape:
        return np.inf
    return float(np.abs(field[mask != (field > 0)]).max(initial=0))


TWINS: Twins = {
    photographs.resize_valid: Twin("resize", _resize),
    photographs.bridge_gaps: Twin("gaps", bridge_gaps, SINGLE, _gaps_difference),
    preparation.find_frame: Twin("frame", find_frame),
    preparation.remove_lines: Twin("close hair", remove_lines),
    preparation.fit_skin: Twin("skin surface", fit_skin, DOUBLE),
    preparation.pigment_contrast: Twin("contrast", _contrast, SINGLE),
    focus.grey_levels: Twin("focus", _focus, SINGLE, _focus_difference),
    focus.weighted_histogram: Twin("weighted histogram", _weighted_histogram, SINGLE, relative),
    focus.ellipse_of: Twin("ellipse", _ellipse, DOUBLE),
    finishing.depth: Twin("closing and margin", _depth, _DEPTH),
    photographs.stretch: Twin(
        "full-size outline",
        lambda field, shape: Outline.from_field(field, shape).to_mask(),
        DOUBLE,
        _distance_from_zero,
    ),
    photographs.largest_piece: Twin(
        "largest blob", lambda mask: Outline.from_mask(mask).heaviest_piece().filled().to_mask()
    ),
}
