"""How good a mask is likely to be, judged from the network's maps.

The confidence is a logistic regression on six features. The formulas take their array library as
`xp`, and work on the maps of one image or of a batch.
"""

import math
from typing import Any

import numpy as np

from lesionfast.core.flags import Flag, Quality

#: A mask is compared with a ring of skin this many pixels wide.
RING_WIDTH = 6

_LOW_CONTRAST = 0.2  # In the network's input units: about 8% in brightness.
# Training makes the network too sure, so logits divided by this show how steep the border is.
_TEMPERATURE = 3
_SOFT_BACKGROUND = 0.1  # What those softened probabilities still give to plain skin.
# These keep the quotients and logarithms finite.
_JACCARD_LIMITS = (0.02, 0.98)
_AREA_OFFSET = 1e-4
_CONTRAST_OFFSET = 0.05
_TINY = 1e-6

# A second piece is another lesion if it has a quarter of the largest's pixels, and is no speck.
_SECOND_LESION_SHARE = 0.25
_LEAST_LESION_PIXELS = 8


def confidence_features(
    inputs: Any, logits: Any, probability: Any, mask: Any, ring: Any, xp: Any = np
) -> Any:
    """What tells a good mask from a bad one, along the last axis.

    These are the constant 1, the mask's agreement with the probabilities, with softened ones and
    with the worst flip, its size, and its contrast with the ring round it. All maps are floats, and
    the flips are the logits' first axis.
    """
    area = _total(mask)
    ring_area = _total(ring)

    def agreement(shares: Any) -> Any:
        """The log odds of the soft Jaccard between the mask and a map of shares."""
        both = _total(shares * mask)
        jaccard = (both / (_total(shares) + area - both + _TINY)).clip(*_JACCARD_LIMITS)
        return xp.log(jaccard / (1 - jaccard))

    softened = 0.5 + 0.5 * xp.tanh(logits.mean(axis=0) / (2 * _TEMPERATURE))
    softened = (softened - _SOFT_BACKGROUND).clip(0, 1) / (1 - _SOFT_BACKGROUND)
    mask_per_flip = xp.asarray(logits > 0, dtype=xp.float32)

    mask_weights = mask / (area[..., None, None] + _TINY)
    ring_weights = ring / (ring_area[..., None, None] + _TINY)
    gap_per_channel = _total(inputs * (mask_weights - ring_weights)[..., None, :, :])
    contrast = xp.where(ring_area > 0, xp.amax(abs(gap_per_channel), axis=-1), 0)

    features = [
        xp.ones_like(area),
        agreement(probability),
        agreement(softened),
        xp.amin(agreement(mask_per_flip), axis=0),
        xp.log(area / (mask.shape[-2] * mask.shape[-1]) + _AREA_OFFSET),
        xp.log(contrast + _CONTRAST_OFFSET),
    ]
    return xp.stack(features, axis=-1)


def has_low_contrast(features: Any) -> Any:
    """Whether the last of the `confidence_features` is low."""
    return features[..., -1] < math.log(_LOW_CONTRAST + _CONTRAST_OFFSET)


def has_several_lesions(largest: Any, second_largest: Any) -> Any:
    """From the sizes of the two largest pieces above the method's threshold."""
    is_comparable = second_largest >= _SECOND_LESION_SHARE * largest
    return is_comparable & (second_largest >= _LEAST_LESION_PIXELS)


def to_quality(confidence: float, low_contrast: bool, several_lesions: bool) -> Quality:
    flags = []
    if low_contrast:
        flags.append(Flag.LOW_CONTRAST)
    if several_lesions:
        flags.append(Flag.SEVERAL_LESIONS)
    return Quality(confidence, tuple(flags))


def _total(maps: Any) -> Any:
    return maps.sum(axis=(-2, -1))
