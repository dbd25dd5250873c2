"""The shared preparation and finishing."""

from dataclasses import replace

import numpy as np

from lesionfast.core.outline import Outline
from lesionfast.core.photo import Photo, scaled_shape
from lesionfast.core.types import Field, Mask, Planes, Shape
from lesionfast.methods.shared.finishing import Finishing
from lesionfast.methods.shared.focus import focus_on_lesion
from lesionfast.methods.shared.frame import find_frame
from lesionfast.methods.shared.pigment import fit_skin, pigment_contrast
from lesionfast.methods.shared.preparation import Preparation, remove_lines
from lesionfast.methods.shared.prepared import PreparedImage
from lesionfast.ops.gaps import bridge_gaps
from lesionfast.reference import photographs as slow
from lesionfast.reference.threshold import filtered, histogram
from lesionfast.verification.bench import DOUBLE, SINGLE, Bench, largest_difference


def check_resize(bench: Bench, photo: Photo, shape: Shape) -> tuple[Planes, Mask]:
    rgb = photo.rows(0, photo.shape[0])
    usable = np.ones(photo.shape, bool) if photo.valid is None else photo.valid
    resized = bench.compare(
        "resize", lambda: photo.resized(shape), lambda: slow.resize_valid(rgb, usable, shape)
    )
    if photo.valid is None:
        return resized
    return bench.twins("gaps", bridge_gaps, slow.bridge_gaps, *resized, tolerance=1)


def check_preparation(bench: Bench, steps: Preparation, photo: Photo) -> PreparedImage | None:
    small, valid = check_resize(bench, photo, scaled_shape(photo.shape, steps.size))
    valid &= ~bench.twins("frame", find_frame, slow.find_frame, small, valid, steps.frame_margin)
    if not valid.any():
        return None
    planes = bench.twins("close hair", remove_lines, slow.remove_lines, small, steps.hair_radius)
    skin = bench.twins("skin surface", fit_skin, slow.fit_skin, planes, valid, tolerance=DOUBLE)
    inputs = planes, valid, skin, steps.sigma
    contrast = bench.twins(
        "contrast", pigment_contrast, slow.pigment_contrast, *inputs, tolerance=SINGLE
    ).astype(np.float32)
    grey, window, _ = bench.compare(
        "focus",
        lambda: focus_on_lesion(planes, valid, contrast),
        lambda: slow.focus_on_lesion(valid, contrast),
        tolerance=1,  # Both round a float to a whole level.
        difference=lambda fast, twin: largest_difference(fast.grey, twin[0]),
    )
    prepared = focus_on_lesion(planes, valid, contrast)
    return replace(prepared, grey=grey, counts=histogram(grey, window))


def check_finishing(
    bench: Bench, steps: Finishing | None, region: Mask, valid: Mask, shape: Shape
) -> Mask:
    if steps is None:
        return check_stretch(bench, region - np.float32(0.5), shape)
    depth = bench.compare(
        "closing and margin",
        lambda: steps.signed_distance(Outline.from_mask(region), valid),
        lambda: slow.depth(region, valid, steps.closing, steps.margin),
        SINGLE,
    )
    mask = check_stretch(bench, depth.astype(np.float32), shape)
    return check_largest_blob(bench, mask)


def check_stretch(bench: Bench, field: Field, shape: Shape) -> Mask:
    """The difference is how far from zero the field is where the two masks differ."""
    stretched = bench.compare(
        "full-size outline",
        lambda: Outline.from_field(field, shape).to_mask(),
        lambda: slow.stretch(field, shape),
        DOUBLE,
        lambda mask, twin: np.abs(twin[mask != (twin > 0)]).max(initial=0),
    )
    return stretched > 0


def check_largest_blob(bench: Bench, mask: Mask) -> Mask:
    return bench.compare(
        "largest blob",
        lambda: Outline.from_mask(mask).heaviest_piece().filled().to_mask(),
        lambda: filtered(mask, np.ones(mask.shape)),
    )
