"""A prepared window of a photograph: what the training-free methods work on."""

from dataclasses import dataclass

import numpy as np

from lesionfast.core.outline import Outline
from lesionfast.core.types import Box, Field, Grey, Mask, Planes, Weights
from lesionfast.ops.histogram import Counts, Window, otsu


@dataclass(frozen=True)
class PreparedImage:
    """The window round the lesion, at the working size."""

    #: Where it lies in the photograph.
    window: Box
    #: The colours as they were taken, with all their fine texture.
    colours: Planes
    #: The colours without hair and glints.
    planes: Planes
    #: Neither frame nor excluded by the caller.
    valid: Mask
    #: Excess pigment over the skin, in optical density.
    contrast: Field
    # The rest is as in `Focused`.
    grey: Grey
    counts: Counts
    nearness: Window
    weights: Weights

    def otsu_region(self) -> Outline:
        """The heaviest valid piece of the pixels up to Otsu's threshold, with its holes filled."""
        dark = Outline.from_mask((self.grey <= otsu(self.counts)) & self.valid)
        return dark.heaviest_piece(self.weights).filled()

    def stages(self) -> dict[str, object]:
        return {
            "window": self.window,
            "clean": np.moveaxis(self.planes, 0, -1),
            "valid": self.valid,
            "contrast": self.contrast,
            "grey": self.grey,
        }
