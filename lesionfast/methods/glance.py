"""What the network makes of a photograph, and from that how good a mask is likely to be."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from lesionfast.blocks.gaps import bridge_gaps
from lesionfast.blocks.inference import Network
from lesionfast.blocks.morphology import dilate, square
from lesionfast.blocks.outline import Outline
from lesionfast.blocks.photo import Photo
from lesionfast.blocks.types import Field, Mask
from lesionfast.blocks.unet import input_shape, normalise
from lesionfast.methods.base import Appraisal, Flag

#: Steps along rows and columns: as it is, turned half round, and mirrored either way.
FLIPS = ((1, 1), (-1, -1), (1, -1), (-1, 1))
_LOW_CONTRAST = 0.2  # In the network's input units: about 8% in brightness.


def sigmoid(logits: Field) -> Field:
    return np.asarray(0.5 + 0.5 * np.tanh(0.5 * logits))


@dataclass(frozen=True, eq=False)
class Glance:
    """All maps are at the network's size, in the photograph's orientation."""

    inputs: Field
    valid: Mask
    #: A map per flip, each turned back.
    logits: Field
    probability: Field

    @classmethod
    def at(cls, photo: Photo, network: Network, flips: int) -> Self:
        planes, valid = bridge_gaps(*photo.resized(input_shape(photo.shape)))
        return cls.of(
            normalise(planes, None if photo.valid is None else valid), valid, network, flips
        )

    @classmethod
    def of(cls, inputs: Field, valid: Mask, network: Network, flips: int) -> Self:
        is_portrait = valid.shape[0] > valid.shape[1]
        upright = inputs.swapaxes(1, 2) if is_portrait else inputs
        views = np.stack([upright[:, ::down, ::across] for down, across in FLIPS[:flips]])
        outputs = zip(network.logits(views), FLIPS, strict=False)
        logits = np.stack([output[::down, ::across] for output, (down, across) in outputs])
        logits = np.ascontiguousarray(logits.swapaxes(1, 2)) if is_portrait else logits
        return cls(inputs, valid, logits, sigmoid(logits).mean(axis=0) * valid)

    def cues(self, mask: Mask) -> NDArray[np.float64]:
        """What tells a good mask from a bad one. The first is the constant 1."""
        area = np.count_nonzero(mask)

        def overlap(shares: Field | Mask) -> float:
            both = np.vdot(shares.astype(np.float32, copy=False), mask.astype(np.float32))
            jaccard = np.clip(both / (shares.sum() + area - both + 1e-6), 0.02, 0.98)
            return float(np.log(jaccard / (1 - jaccard)))

        # Training makes the network too sure, so a softer reading shows how steep the border is.
        doubtful = sigmoid(self.logits.mean(axis=0) / 3)
        return np.array(
            [
                1,
                overlap(self.probability),
                overlap((doubtful - np.float32(0.1)).clip(0) / np.float32(0.9)),
                min(overlap(view > 0) for view in self.logits),
                np.log(area / mask.size + 1e-4),
                np.log(self.contrast(mask) + 0.05),
            ]
        )

    def contrast(self, mask: Mask) -> float:
        """The largest difference, in any channel, between the mask and a ring around it."""
        ring = dilate(mask, square(6)) & ~mask & self.valid
        if not (mask.any() and ring.any()):
            return 0.0
        weights = mask / np.float32(np.count_nonzero(mask)) - ring / np.float32(
            np.count_nonzero(ring)
        )
        return float(np.abs(self.inputs.reshape(3, -1) @ weights.ravel()).max())

    def appraise(self, mask: Mask, calibration: Field) -> Appraisal:
        cues, likely = self.cues(mask), Outline.from_mask(self.probability > 0.5)
        second, first = np.sort(np.append(likely.piece_sizes(), [0, 0]))[-2:]
        flags = {
            Flag.LOW_CONTRAST: cues[-1] < np.log(_LOW_CONTRAST + 0.05),
            Flag.SEVERAL_LESIONS: second >= max(first / 4, 8),
        }
        confidence = float(sigmoid(calibration @ cues.astype(np.float32)))
        return Appraisal(confidence, tuple(flag for flag, holds in flags.items() if holds))
