"""A prepared photograph: what the training-free methods work on."""

from dataclasses import dataclass

import numpy as np

from lesionfast.core.outline import Outline
from lesionfast.core.types import Field, Grey, Mask, Planes, Weights
from lesionfast.ops.histogram import Counts, Window


@dataclass(frozen=True)
class PreparedImage:
    """A prepared photograph, at the working size."""

    #: The colours, without hair and glints.
    planes: Planes
    #: Neither frame nor excluded by the caller.
    valid: Mask
    #: Excess pigment over the skin, in optical density.
    contrast: Field
    #: The contrast near the lesion, dark on light like a luminance, from 0 to 254.
    grey: Grey
    #: The histogram of `grey` near the lesion.
    counts: Counts
    #: Which pixels count most when choosing among regions.
    weights: Weights
    #: The weights of `counts`.
    window: Window

    def region(self, threshold: int) -> Outline:
        """The lesion among the pixels up to a grey level."""
        return self.lesion_in(self.grey <= threshold)

    def lesion_in(self, mask: Mask) -> Outline:
        """The heaviest valid piece of a mask, with its holes filled."""
        return Outline.from_mask(mask & self.valid).heaviest_piece(self.weights).filled()

    def stages(self) -> dict[str, object]:
        clean = np.moveaxis(self.planes, 0, -1)
        return {"clean": clean, "valid": self.valid, "contrast": self.contrast, "grey": self.grey}
