"""How good a mask is likely to be, judged from the network's maps.

The confidence is a logistic regression on a few features, times the probability that the
photograph shows skin. The formulas take their array library as `xp`, and work on the numbers of
one image, on a batch, or on the nodes of an ONNX graph.
"""

import functools
import math
import operator
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from lesionfast.core.flags import Flag, Quality

#: How many `confidence_features` there are.
FEATURES = 7
_CONTRAST_FEATURE = 5

_LOW_CONTRAST = 0.3  # In the network's input units: about 11% below the lighter skin.
# Training makes the network too sure, so logits divided by this show how steep the border is.
_TEMPERATURE = 3.0
_SOFT_BACKGROUND = 0.1  # What those softened probabilities still give to plain skin.
SOFTENING = _TEMPERATURE, _SOFT_BACKGROUND
# These keep the quotients and logarithms finite.
_JACCARD_LIMITS = (0.02, 0.98)
_AREA_OFFSET = 1e-4
_CONTRAST_OFFSET = 0.05
_TINY = 1e-6

# A second piece is another lesion if it has this share of the largest's pixels, and is no speck.
_SECOND_LESION_SHARE = 0.15
_LEAST_LESION_PIXELS = 3


class Judgement(NamedTuple):
    """What the network makes of a mask: numbers for one image, or arrays for a batch."""

    #: The Jaccard to expect if the photograph shows skin.
    jaccard: Any
    #: The probability that it does.
    skin: Any
    low_contrast: Any
    several_lesions: Any

    @property
    def confidence(self) -> Any:
        return self.jaccard * self.skin

    @property
    def not_skin(self) -> Any:
        return self.skin < 0.5

    def within(self, wider: "Judgement") -> "Judgement":
        """This judgement of a close-up, with what only a wider view can tell."""
        return self._replace(skin=wider.skin, several_lesions=wider.several_lesions)

    def quality(self) -> Quality:
        """The confidence and the flags of one image."""
        flags = []
        if self.low_contrast:
            flags.append(Flag.LOW_CONTRAST)
        if self.several_lesions:
            flags.append(Flag.SEVERAL_LESIONS)
        if self.not_skin:
            flags.append(Flag.NOT_SKIN)
        return Quality(float(self.confidence), tuple(flags))


class MaskSums(NamedTuple):
    """All that the features need to know of a mask and the maps."""

    #: How many pixels are in the mask, and their share of the map.
    area: Any
    share: Any
    #: The sums over the mask of each colour's inputs, and of the expected Jaccard's log odds.
    colours: Sequence[Any]
    expected: Any
    #: Each sum over the image and over the mask: of the probabilities, of softened ones, and of
    #: each flip's own mask.
    overlaps: Sequence[Sequence[Any]]


def mask_sums(
    colours: Sequence[Any],
    logits: Sequence[Any],
    probability: Any,
    expected: Any,
    mask: Any,
    xp: Any = np,
) -> MaskSums:
    """From maps of floats, with the logits of each flip. On a CPU, a kernel does this."""
    softened = sigmoid(sum(logits) / (len(logits) * _TEMPERATURE), xp)
    softened = (softened - _SOFT_BACKGROUND).clip(0, 1) / (1 - _SOFT_BACKGROUND)
    masks_of_flips = [xp.asarray(each > 0, dtype=xp.float32) for each in logits]
    soft_masks = [probability, softened, *masks_of_flips]
    return MaskSums(
        _total(mask),
        mask.mean(axis=(-2, -1)),
        [_total(colour * mask) for colour in colours],
        _total(expected * mask),
        [(_total(shares), _total(shares * mask)) for shares in soft_masks],
    )


def confidence_features(sums: MaskSums, xp: Any = np) -> list[Any]:
    """What tells a good mask from a bad one.

    These are the constant 1; the mask's agreement with the probabilities, with softened ones and
    with the worst flip; its size; its contrast with the skin; and the mean within it of the log
    odds of the expected Jaccard. An agreement is the log odds of a soft Jaccard.
    """
    area = sums.area + _TINY
    agreements = []
    for total, both in sums.overlaps:
        jaccard = xp.clip(both / (total + area - both), *_JACCARD_LIMITS)
        agreements.append(xp.log(jaccard / (1 - jaccard)))
    contrast = functools.reduce(xp.maximum, map(abs, sums.colours)) / area
    return [
        1.0,
        agreements[0],
        agreements[1],
        functools.reduce(xp.minimum, agreements[2:]),
        xp.log(sums.share + _AREA_OFFSET),
        xp.log(contrast + _CONTRAST_OFFSET),
        sums.expected / area,
    ]


def expected_jaccard(features: Sequence[Any], calibration: Sequence[Any], xp: Any = np) -> Any:
    return sigmoid(sum(map(operator.mul, features, calibration)), xp)


def judge(
    features: Sequence[Any],
    calibration: Sequence[Any],
    skin: Any,
    piece_sizes: tuple[Any, Any],
    xp: Any = np,
) -> Judgement:
    """From a mask's features, the log odds of skin, and the sizes of the two largest pieces."""
    largest, second_largest = piece_sizes
    is_comparable = second_largest >= _SECOND_LESION_SHARE * largest
    return Judgement(
        expected_jaccard(features, calibration, xp),
        sigmoid(skin, xp),
        features[_CONTRAST_FEATURE] < math.log(_LOW_CONTRAST + _CONTRAST_OFFSET),
        is_comparable & (second_largest >= _LEAST_LESION_PIXELS),
    )


def sigmoid(logits: Any, xp: Any = np) -> Any:
    """The logistic function, in a form that cannot overflow."""
    return 0.5 + 0.5 * xp.tanh(0.5 * logits)


def _total(maps: Any) -> Any:
    return maps.sum(axis=(-2, -1))
