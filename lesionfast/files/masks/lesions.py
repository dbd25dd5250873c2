"""Which pixels of a mask file are the lesion."""

import functools
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from lesionfast.core.types import Grey, Mask
from lesionfast.files.masks.layers import NOISE, Layer, histogram

#: ISIC's scorer takes every grey level above this for lesion.
_ISIC_THRESHOLD = 128
#: No grey mask that is meant for that rule is dimmer than this throughout.
_DIM = 192
MOST_LABELS = 16
#: Pascal VOC marks the pixels that nobody labelled with this index, or in this colour.
_VOID_INDEX = 255
_VOID_COLOUR = (224, 224, 192)
#: A paint fills at least this share of the flat areas that it is compared with.
LEAST_SHARE = 0.02


class Lesion(NamedTuple):
    """The lesion in a mask file."""

    mask: Mask
    #: False if the file holds shades between lesion and background, as resized masks do.
    binary: bool


def find_lesion(layer: Layer) -> Lesion:
    """Whatever is painted on black or on nothing, and in a grey mask what ISIC's scorer takes."""
    planes = layer.on_black
    levels = functools.reduce(np.maximum, planes)
    void = _void(layer, levels)
    if void is not None:
        levels = np.where(void, np.uint8(0), levels)
    brightest = int(levels.max())
    lesion = levels == max(brightest, 1)
    if np.count_nonzero(lesion) == np.count_nonzero(levels):
        return Lesion(lesion, True)
    if brightest <= MOST_LABELS and not holds_probabilities(layer):
        return Lesion(levels > 0, True)
    is_grey = layer.alpha is None and all(_are_close(planes[0], each) for each in planes[1:])
    if is_grey and (brightest >= _DIM or holds_probabilities(layer)):
        return Lesion(levels > _ISIC_THRESHOLD, False)
    paints = painted_levels(levels)
    if is_grey and (not paints or paints[-1] > _ISIC_THRESHOLD + NOISE // 2):
        return Lesion(levels > _ISIC_THRESHOLD, False)
    # A soft edge is cut where it is half covered.
    dimmest = paints[0] if paints else brightest
    is_hard = not np.any((levels > 0) & (levels < dimmest))
    return Lesion(levels > dimmest // 2, is_hard)


def is_blank(layer: Layer) -> bool:
    """Whether all pixels look alike, but for noise."""
    brightest = max(int(plane.max()) for plane in layer.on_black)
    return all(int(np.ptp(plane)) * NOISE <= brightest for plane in layer.on_black)


def _are_close(one: Grey, other: Grey) -> bool:
    return bool((np.maximum(one, other) - np.minimum(one, other)).max() <= NOISE)


def holds_probabilities(layer: Layer) -> bool:
    """Whether the values are floats from 0 to 1."""
    return bool(layer.values.dtype.kind == "f" and layer.values.max() <= 1)


def _void(layer: Layer, levels: Grey) -> Mask | None:
    """The pixels that are marked as unlabelled, in a file that has labels beside them."""
    if layer.values.ndim == 3:
        planes = zip(layer.channels, _VOID_COLOUR, strict=True)
        void: Mask = np.logical_and.reduce([plane == level for plane, level in planes])
        return (
            void if void.any() and np.any(flat_pixels(levels) & ~void & (levels > NOISE)) else None
        )
    values = layer.values
    if values.max() != _VOID_INDEX:
        return None
    void = values == _VOID_INDEX
    if np.count_nonzero(void) == np.count_nonzero(values):
        return None
    labels = np.where(void, 0, values)
    if labels.max() > MOST_LABELS:
        return None
    # Specks of 1 or 2 around a white lesion are noise, and no label.
    solid = np.count_nonzero(flat_pixels(labels) & (labels > 0))
    return void if 2 * solid > np.count_nonzero(labels) else None


def flat_pixels(values: NDArray[Any]) -> Mask:
    """The pixels that equal their four neighbours."""
    flat = np.ones(values.shape, bool)
    down = values[1:] == values[:-1]
    across = values[:, 1:] == values[:, :-1]
    flat[1:] &= down
    flat[:-1] &= down
    flat[:, 1:] &= across
    flat[:, :-1] &= across
    return flat


def painted_levels(levels: Grey) -> list[int]:
    """The levels above black that fill flat areas, from the dimmest."""
    counts = histogram(levels[flat_pixels(levels) & (levels > NOISE)])
    return [int(level) for level in np.flatnonzero(counts > LEAST_SHARE * counts.sum())]
