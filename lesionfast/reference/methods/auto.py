"""The network on the image within its margins, and again on a close-up if the lesion is small."""

from typing import Any

import numpy as np
from scipy import ndimage

from lesionfast.reference import network as steps
from lesionfast.reference.margins import within_margins
from lesionfast.reference.photographs import largest_piece, shrink, stretch
from lesionfast.reference.stages import Array
from lesionfast.reference.threshold import EIGHT, fill_holes

_INPUT_SHAPE = (96, 128)
_SMALL_SPAN = 0.14  # A lesion that spans less of the image than this gets a close-up.
_CLOSE_UP_SPAN = 0.3  # It spans this much of the close-up.
_LEAST_CLOSE_UP = 64  # In pixels, along the longer side.
_FAINTEST_PEAK = 0.05  # Where nothing is likely, a spot of this probability gets a close-up.
_SURE = 0.9  # A region with a lower mean probability may lose to a dark spot.
_LEAST_DARKNESS = 0.4


def segment(rgb: Array, valid: Array, parameters: Any, network: steps.Network) -> Array:
    """The lesion's mask, for the parameters of a `lesionfast.Auto` and its weights."""
    picture = within_margins(rgb, valid)
    mask = np.zeros(valid.shape, bool)
    mask[picture] = _find_lesion(rgb[picture], valid[picture], parameters, network)
    return np.asarray(mask & valid)


def _find_lesion(rgb: Array, valid: Array, parameters: Any, network: steps.Network) -> Array:
    threshold = parameters.threshold
    flips = parameters.flips or network.flips
    densities, probability = _predict(rgb, valid, flips, network)
    region = largest_piece(probability > threshold)

    candidate = region
    if not region.any() and probability.max() > _FAINTEST_PEAK:
        candidate = largest_piece(probability > probability.max() / 2)
    spot = _rival_spot(densities[1], probability, region)
    if spot.any():
        candidate = ndimage.binary_dilation(spot, EIGHT)
    if parameters.zoom and candidate.any():
        cells = np.argwhere(candidate)
        shape = np.array(valid.shape)
        first = cells.min(axis=0) * shape // candidate.shape
        last = np.ceil((cells.max(axis=0) + 1) * shape / candidate.shape).astype(int)
        window = _close_up(first, last, shape)
        if window:
            _, closer = _predict(rgb[window], valid[window], flips, network)
            marks = _cells_under(first, last, window, closer.shape)
            piece = fill_holes(_nearest_piece(closer > threshold, marks))
            if piece.any():
                mask = np.zeros(valid.shape, bool)
                mask[window] = _at_full_size(closer, piece, threshold, mask[window].shape)
                return mask
    return _at_full_size(probability, region, threshold, valid.shape)


def _predict(rgb: Array, valid: Array, flips: int, network: steps.Network) -> tuple[Array, Array]:
    height, width = valid.shape
    shape = _INPUT_SHAPE if height <= width else _INPUT_SHAPE[::-1]
    planes, usable = shrink(rgb, valid, shape)
    densities = steps.normalise(planes, usable)
    if not densities.any():
        return densities, np.zeros(shape, np.float32)
    return densities, steps.probability(network, densities, flips) * usable


def _rival_spot(green: Array, probability: Array, region: Array) -> Array:
    """The pixels that are darkest against a ring round them, if they beat a doubtful region."""
    ring = np.zeros((7, 7), bool)
    ring[[0, 6, 3, 3, 1, 1, 5, 5], [3, 3, 0, 6, 1, 5, 1, 5]] = True
    darkness = ndimage.minimum_filter(green, footprint=ring, mode="constant", cval=-np.inf) - green
    certainty = probability[region].mean() if region.any() else 0
    if certainty >= _SURE or darkness.max() <= _LEAST_DARKNESS:
        return np.zeros_like(region)
    return np.asarray((darkness == darkness.max()) & (probability >= certainty) & ~region)


def _at_full_size(
    probability: Array, region: Array, threshold: float, shape: tuple[int, ...]
) -> Array:
    field = steps.signed_log_odds(probability, region, threshold)
    return largest_piece(stretch(field, shape) > 0)


def _close_up(first: Array, last: Array, shape: Array) -> tuple[slice, ...] | None:
    """A window of the image's proportions round a small box, unless it is the whole image."""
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


def _cells_under(
    first: Array, last: Array, window: tuple[slice, ...], shape: tuple[int, ...]
) -> Array:
    """The cells of a window's map that a box of the image reaches."""
    corner = np.array([side.start for side in window])
    size = np.array([side.stop - side.start for side in window])
    starts = np.floor((first - corner) * shape / size).astype(int).clip(0)
    stops = np.ceil((last - corner) * shape / size).astype(int)
    marks = np.zeros(shape, bool)
    marks[*map(slice, starts, stops)] = True
    return marks


def _nearest_piece(mask: Array, marks: Array) -> Array:
    """The piece that covers most marks or, if none covers any, the nearest to their centroid."""
    pieces, count = ndimage.label(mask, EIGHT)
    if not count:
        return mask
    if (mask & marks).any():
        return np.asarray(pieces == np.bincount(pieces[mask & marks]).argmax())
    distances = np.hypot(*(np.argwhere(mask) - np.argwhere(marks).mean(axis=0)).T)
    return np.asarray(pieces == pieces[mask][distances.argmin()])
