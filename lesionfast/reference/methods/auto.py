"""The network on the whole image, and again on a close-up if the lesion is small."""

from typing import Any

import numpy as np
from scipy import ndimage

from lesionfast.reference import network as steps
from lesionfast.reference.photographs import largest_piece, shrink, stretch
from lesionfast.reference.stages import Array
from lesionfast.reference.threshold import EIGHT, fill_holes

_INPUT_SHAPE = (96, 128)
_SMALL_SPAN = 0.14  # A lesion that spans less of the image than this gets a close-up.
_CLOSE_UP_SPAN = 0.3  # It spans this much of the close-up.
_LEAST_CLOSE_UP = 64  # In pixels, along the longer side.


def segment(rgb: Array, valid: Array, parameters: Any, network: steps.Network) -> Array:
    """The lesion's mask, for the parameters of a `lesionfast.Auto` and its weights."""
    mask = find_lesion(rgb, valid, None, parameters, network)
    window = _close_up(mask) if parameters.zoom else None
    if window:
        closer = find_lesion(rgb[window], valid[window], mask[window], parameters, network)
        if closer.any():
            mask = np.zeros_like(mask)
            mask[window] = closer
    return np.asarray(mask & valid)


def find_lesion(
    rgb: Array, valid: Array, earlier: Array | None, parameters: Any, network: steps.Network
) -> Array:
    """One view's mask: its largest likely piece, or the one nearest to an earlier mask."""
    height, width = valid.shape
    shape = _INPUT_SHAPE if height <= width else _INPUT_SHAPE[::-1]
    planes, usable = shrink(rgb, valid, shape)
    densities = steps.normalise(planes, usable)
    if not densities.any():
        return np.zeros(valid.shape, bool)

    probability = steps.probability(network, densities, parameters.flips) * usable
    likely = probability > parameters.threshold
    if earlier is None:
        region = largest_piece(likely)
    else:
        region = fill_holes(_nearest_piece(likely, _marks(earlier, shape)))

    field = steps.signed_log_odds(probability, region, parameters.threshold)
    return largest_piece(stretch(field, valid.shape) > 0)


def _close_up(mask: Array) -> tuple[slice, ...] | None:
    """A window of the image's proportions round a small lesion, unless it is the whole image."""
    if not mask.any():
        return None
    pixels = np.argwhere(mask)
    first = pixels.min(axis=0)
    last = pixels.max(axis=0) + 1
    shape = np.array(mask.shape)
    span = ((last - first) / shape).max()
    if span >= _SMALL_SPAN:
        return None
    share = min(max(span / _CLOSE_UP_SPAN, _LEAST_CLOSE_UP / shape.max()), 1)
    size = np.ceil(share * shape).astype(int)
    off_centre = (size + first + last) % 2
    size = np.minimum(size + off_centre, shape)
    if (size == shape).all():
        return None
    corner = ((first + last - size) // 2).clip(0, shape - size)
    return tuple(map(slice, corner, corner + size))


def _marks(mask: Array, shape: tuple[int, ...]) -> Array:
    """A mask at another size: its values at the new centres, and the starts of its runs."""
    rows, columns = (
        (2 * np.arange(new) + 1) * old // (2 * new)
        for new, old in zip(shape, mask.shape, strict=True)
    )
    marks = mask[np.ix_(rows, columns)]
    run_starts = np.argwhere(np.diff(mask.astype(int), prepend=0) > 0)
    marks[*(run_starts * shape // mask.shape).T] = True
    return np.asarray(marks)


def _nearest_piece(mask: Array, marks: Array) -> Array:
    """The piece that covers most marks or, if none covers any, the nearest to their centroid."""
    pieces, count = ndimage.label(mask, EIGHT)
    if not count:
        return mask
    if (mask & marks).any():
        return np.asarray(pieces == np.bincount(pieces[mask & marks]).argmax())
    distances = np.hypot(*(np.argwhere(mask) - np.argwhere(marks).mean(axis=0)).T)
    return np.asarray(pieces == pieces[mask][distances.argmin()])
