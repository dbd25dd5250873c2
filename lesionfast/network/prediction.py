"""What the network makes of a photograph, and from that how good a mask is likely to be."""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np

from lesionfast.core.flags import Flag, Quality
from lesionfast.core.outline import Outline
from lesionfast.core.photo import Photo
from lesionfast.core.types import Field, Mask, Planes
from lesionfast.network.inference import Network
from lesionfast.network.unet import input_shape, normalise
from lesionfast.ops.gaps import bridge_gaps
from lesionfast.ops.morphology import dilate, square

#: Steps along rows and columns: as it is, turned half round, and mirrored either way.
FLIPS = ((1, 1), (-1, -1), (1, -1), (-1, 1))
#: How many pixels of the skin round a mask it is compared with.
RING = 6
_LOW_CONTRAST = 0.2  # In the network's input units: about 8% in brightness.


def sigmoid(logits: Field) -> Field:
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
    """All maps are at the network's size, in the photograph's orientation."""

    inputs: Field
    valid: Mask
    #: A map per flip, each turned back.
    logits: Field
    probability: Field

    @classmethod
    def at(cls, thumbnail: Thumbnail, network: Network, flips: int) -> Self:
        planes, valid = bridge_gaps(*thumbnail)
        return cls.of(normalise(planes, None if valid.all() else valid), valid, network, flips)

    @classmethod
    def of(cls, inputs: Field, valid: Mask, network: Network, flips: int) -> Self:
        is_portrait = valid.shape[0] > valid.shape[1]
        upright = inputs.swapaxes(1, 2) if is_portrait else inputs
        views = np.stack([upright[:, ::down, ::across] for down, across in FLIPS[:flips]])
        outputs = zip(network.logits(views), FLIPS, strict=False)
        logits = np.stack([output[::down, ::across] for output, (down, across) in outputs])
        logits = np.ascontiguousarray(logits.swapaxes(1, 2)) if is_portrait else logits
        return cls(inputs, valid, logits, sigmoid(logits).mean(axis=0) * valid)

    def cues(self, mask: Mask) -> Field:
        ring = dilate(mask, square(RING)) & ~mask & self.valid
        return np.asarray(
            cues(
                self.inputs,
                self.logits,
                self.probability,
                mask.astype(np.float32),
                ring.astype(np.float32),
            )
        )

    def appraise(self, mask: Mask, calibration: Field) -> Quality:
        cues, likely = self.cues(mask), Outline.from_mask(self.probability > 0.5)
        second, first = np.sort(np.append(likely.piece_sizes(), [0, 0]))[-2:]
        return appraisal(
            float(sigmoid(calibration @ cues)), is_faint(cues), are_several(first, second)
        )


def cues(inputs: Any, logits: Any, probability: Any, mask: Any, ring: Any, xp: Any = np) -> Any:
    """What tells a good mask from a bad one, along the last axis. The first is the constant 1.

    The maps are floats, of one image or of a batch. The flips are the logits' first axis.
    """

    def total(maps: Any) -> Any:
        return maps.sum(axis=(-2, -1))

    def overlap(shares: Any) -> Any:
        both = total(shares * mask)
        jaccard = (both / (total(shares) + area - both + 1e-6)).clip(0.02, 0.98)
        return xp.log(jaccard / (1 - jaccard))

    area, around = total(mask), total(ring)
    # Training makes the network too sure, so a softer reading shows how steep the border is.
    doubtful = 0.5 + 0.5 * xp.tanh(logits.mean(axis=0) / 6)
    sides = mask / (area[..., None, None] + 1e-6) - ring / (around[..., None, None] + 1e-6)
    contrast = xp.amax(abs(total(inputs * sides[..., None, :, :])), axis=-1) * (around > 0)
    values = [
        xp.ones_like(area),
        overlap(probability),
        overlap((doubtful - 0.1).clip(0, 1) / 0.9),
        xp.amin(overlap(xp.asarray(logits > 0, dtype=xp.float32)), axis=0),
        xp.log(area / (mask.shape[-2] * mask.shape[-1]) + 1e-4),
        xp.log(contrast + 0.05),
    ]
    return xp.stack(values, axis=-1)


def is_faint(cues: Any) -> Any:
    return cues[..., -1] < math.log(_LOW_CONTRAST + 0.05)


def are_several(largest: Any, second: Any) -> Any:
    return (4 * second >= largest) & (second >= 8)


def appraisal(confidence: float, is_faint: bool, are_several: bool) -> Quality:
    flags = {Flag.LOW_CONTRAST: is_faint, Flag.SEVERAL_LESIONS: are_several}
    return Quality(confidence, tuple(flag for flag, holds in flags.items() if holds))
