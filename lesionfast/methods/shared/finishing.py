"""From a region at the working size to the outline that an expert would draw."""

import math
from dataclasses import dataclass
from typing import Annotated

import numpy as np

from lesionfast.core.outline import Outline
from lesionfast.core.padding import padded
from lesionfast.core.types import Box, Field, Mask, Shape
from lesionfast.methods.parameters import Parameters, Range
from lesionfast.ops.filters import blur, distance_to

_BAND = 3  # Pixels either side of the border in which its distance is kept.
_SMOOTHING = 0.7


@dataclass(frozen=True, kw_only=True)
class Finishing(Parameters):
    """Close narrow bays, add a margin, and draw a smooth outline at full size.

    Parameters
    ----------
    closing
        The radius of the closing disc, as a fraction of the lesion's radius.
    margin
        How far the outline moves out, as a fraction of the lesion's radius. Experts draw loosely.

    Examples
    --------
    >>> import lesionfast
    >>> from lesionfast.samples import draw_lesion
    >>> image, _ = draw_lesion()
    >>> tight = lesionfast.Threshold(finishing=lesionfast.Finishing(margin=0))
    >>> lesionfast.segment(image, tight).area < lesionfast.segment(image, "threshold").area
    True
    """

    closing: Annotated[float, Range(0, 1)] = 0.45
    margin: Annotated[float, Range(0, 0.5)] = 0.01

    def apply(self, region: Outline, valid: Mask, window: Box, shape: Shape) -> Outline:
        """The outline in an image of `shape`, from a region in its window: one piece, no holes."""
        return Outline.largest_in_field(self.signed_distance(region, valid), shape, window)

    def signed_distance(self, region: Outline, valid: Mask) -> Field:
        """How far each pixel lies inside the finished border, near that border."""
        if region.bbox is None:
            return np.full(region.shape, -_BAND, np.float32)
        radius = math.sqrt(region.area / math.pi)
        closing = round(self.closing * radius) + _BAND
        whole_margin, fraction = divmod(self.margin * radius, 1)
        growth = closing + int(whole_margin)

        # Work in the region's box, with room for the disc to roll all the way round.
        room = growth + _BAND + 1
        top, left, bottom, right = region.bbox
        boxed = padded(region.to_mask()[top:bottom, left:right], room, False)
        beyond = distance_to(boxed, room) > growth
        inside = distance_to(beyond, closing + _BAND + 1) - (closing + 0.5 - fraction)

        height, width = region.shape
        canvas = np.full((height + 2 * room, width + 2 * room), -_BAND, np.float32)
        canvas[top : bottom + 2 * room, left : right + 2 * room] = inside
        ceiling = np.where(valid, np.float32(_BAND), np.float32(-1))
        depth = np.minimum(np.maximum(canvas[room:-room, room:-room], -_BAND), ceiling)
        return blur(depth, _SMOOTHING)
