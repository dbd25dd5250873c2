"""The network's maps for one photograph, averaged over flips."""

from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from lesionfast.core.outline import Outline
from lesionfast.core.photo import Photo
from lesionfast.core.types import Box, Field, Mask, Planes
from lesionfast.network import confidence
from lesionfast.network.confidence import Judgement, sigmoid
from lesionfast.network.inference import Network
from lesionfast.network.unet import (
    JACCARD_CHANNEL,
    PIXELS_PER_CELL,
    SKIN_CHANNEL,
    input_shape,
    normalise,
)
from lesionfast.ops.gaps import bridge_gaps
from lesionfast.ops.margins import within_margins
from lesionfast.ops.morphology import dilate, square

#: Steps along rows and columns: as it is, turned half round, and mirrored either way.
FLIPS = ((1, 1), (-1, -1), (1, -1), (-1, 1))
#: The logit of a pixel that is ruled out.
RULED_OUT = -20.0
#: How many pixels round another lesion are ruled out with it.
_FRINGE = 3


class Thumbnail(NamedTuple):
    """A photograph at the network's size."""

    planes: Planes
    valid: Mask

    @classmethod
    def of(cls, photo: Photo) -> "Thumbnail":
        return cls(*photo.resized(input_shape(photo.shape)))

    def within_margins(self, photo: Photo) -> "tuple[Thumbnail, Box]":
        """The thumbnail of what lies within a photograph's flat margins, and the box of that."""
        window = within_margins(photo, self.planes)
        return self if window == (0, 0, *photo.shape) else self.of(photo.cropped(window)), window


@dataclass(frozen=True, eq=False)
class Prediction:
    """The network's input and output, at its own size and in the photograph's orientation."""

    inputs: Field
    valid: Mask
    #: A map per flip, each flipped back.
    logits: Field
    probability: Field
    #: The log odds of the Jaccard that the network expects, for a lesion at each pixel.
    expected: Field
    #: The log odds that the photograph shows skin.
    skin: float

    @classmethod
    def from_thumbnail(
        cls, thumbnail: Thumbnail, network: Network, flips: int, prompt: Field | None = None
    ) -> Self:
        planes, valid = bridge_gaps(*thumbnail)
        inputs = normalise(planes, None if valid.all() else valid)
        return cls.from_inputs(inputs, valid, network, flips, prompt)

    @classmethod
    def from_inputs(
        cls, inputs: Field, valid: Mask, network: Network, flips: int, prompt: Field | None = None
    ) -> Self:
        """From a normalised (3, height, width) image, and the plane of a click or a box."""
        planes = inputs if prompt is None else np.concatenate([inputs, [prompt]], dtype=np.float32)
        is_portrait = valid.shape[0] > valid.shape[1]
        landscape = planes.swapaxes(1, 2) if is_portrait else planes
        per_flip = [
            _maps(network.head(landscape[:, ::down, ::across]))[:, ::down, ::across]
            for down, across in FLIPS[:flips]
        ]
        maps = np.stack(per_flip, axis=1)
        logits, expected, skin = np.ascontiguousarray(maps.swapaxes(2, 3) if is_portrait else maps)
        probability = sigmoid(logits).mean(axis=0)
        probability[~valid | ~inputs.any()] = 0
        return cls(inputs, valid, logits, probability, expected.mean(axis=0), float(skin.mean()))

    @property
    def is_blank(self) -> bool:
        return not self.inputs.any()

    def without(self, pixels: Mask) -> Self:
        """This prediction with some pixels ruled out."""
        logits = np.where(pixels, np.float32(RULED_OUT), self.logits)
        return replace(self, logits=logits, probability=self.probability * ~pixels)

    def without_others(self, region: Mask, threshold: float) -> Self:
        """This prediction with all lesions but one ruled out."""
        others = (self.probability > threshold) & ~region
        return self.without(dilate(others, square(_FRINGE)) & ~region)

    def confidence_features(self, mask: Mask) -> Field:
        features = confidence.confidence_features(
            self.inputs, self.logits, self.probability, self.expected, mask.astype(np.float32)
        )
        return np.asarray(features)

    def judge(self, mask: Mask, calibration: Field, threshold: float = 0.5) -> Judgement:
        """What to make of a mask. Pixels above `threshold` may be other lesions."""
        sizes = Outline.from_mask(self.probability > threshold).piece_sizes()
        second_largest, largest = np.sort(np.append(sizes, [0, 0]))[-2:]
        features = self.confidence_features(mask)
        return confidence.judge(features, calibration, self.skin, (largest, second_largest))


def _maps(head: Field) -> Field:
    """The head's lesion logits, expected Jaccard and skin, each at the input's size."""
    maps = np.empty((3, 2 * head.shape[1], 2 * head.shape[2]), np.float32)
    for channel in range(PIXELS_PER_CELL):
        row, column = divmod(channel, 2)
        maps[:, row::2, column::2] = head[[channel, JACCARD_CHANNEL, SKIN_CHANNEL]]
    return maps
