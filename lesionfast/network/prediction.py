"""The network's probabilities for one photograph, averaged over flips."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from lesionfast.core.flags import Quality
from lesionfast.core.outline import Outline
from lesionfast.core.photo import Photo
from lesionfast.core.types import Field, Mask, Planes
from lesionfast.network import confidence
from lesionfast.network.inference import Network
from lesionfast.network.unet import input_shape, normalise
from lesionfast.ops.gaps import bridge_gaps
from lesionfast.ops.morphology import dilate, square

#: Steps along rows and columns: as it is, turned half round, and mirrored either way.
FLIPS = ((1, 1), (-1, -1), (1, -1), (-1, 1))


def sigmoid(logits: Field) -> Field:
    """The logistic function, in a form that cannot overflow."""
    return np.asarray(0.5 + 0.5 * np.tanh(0.5 * logits))


class Thumbnail(NamedTuple):
    """A photograph at the network's size."""

    planes: Planes
    valid: Mask

    @classmethod
    def of(cls, photo: Photo) -> "Thumbnail":
        return cls(*photo.resized(input_shape(photo.shape)))


@dataclass(frozen=True, eq=False)
class Prediction:
    """The network's input and output, at its own size and in the photograph's orientation."""

    inputs: Field
    valid: Mask
    #: A map per flip, each flipped back.
    logits: Field
    probability: Field

    @classmethod
    def from_thumbnail(cls, thumbnail: Thumbnail, network: Network, flips: int) -> Self:
        planes, valid = bridge_gaps(*thumbnail)
        inputs = normalise(planes, None if valid.all() else valid)
        return cls.from_inputs(inputs, valid, network, flips)

    @classmethod
    def from_inputs(cls, inputs: Field, valid: Mask, network: Network, flips: int) -> Self:
        """From a normalised (3, height, width) image."""
        is_portrait = valid.shape[0] > valid.shape[1]
        landscape = inputs.swapaxes(1, 2) if is_portrait else inputs
        views = np.stack([landscape[:, ::down, ::across] for down, across in FLIPS[:flips]])
        outputs = zip(network.logits(views), FLIPS[:flips], strict=True)
        logits = np.stack([output[::down, ::across] for output, (down, across) in outputs])
        if is_portrait:
            logits = np.ascontiguousarray(logits.swapaxes(1, 2))
        probability = sigmoid(logits).mean(axis=0)
        probability[~valid] = 0
        return cls(inputs, valid, logits, probability)

    def confidence_features(self, mask: Mask) -> Field:
        ring = dilate(mask, square(confidence.RING_WIDTH)) & ~mask & self.valid
        features = confidence.confidence_features(
            self.inputs,
            self.logits,
            self.probability,
            mask.astype(np.float32),
            ring.astype(np.float32),
        )
        return np.asarray(features)

    def quality(self, mask: Mask, calibration: Field, threshold: float = 0.5) -> Quality:
        """A mask's confidence and flags. Pixels above `threshold` may be other lesions."""
        features = self.confidence_features(mask)
        sizes = Outline.from_mask(self.probability > threshold).piece_sizes()
        second_largest, largest = np.sort(np.append(sizes, [0, 0]))[-2:]
        return confidence.to_quality(
            float(sigmoid(calibration @ features)),
            confidence.has_low_contrast(features),
            confidence.has_several_lesions(largest, second_largest),
        )
