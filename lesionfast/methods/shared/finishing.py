"""From a region at the working size to the outline that an expert would draw."""

import math
from dataclasses import dataclass
from typing import Annotated

import numpy as np

from lesionfast.core.outline import Outline
from lesionfast.core.types import Field, Mask, Shape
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

    closing: Annotated[float, Range(0, 1)] = 0.4
    margin: Annotated[float, Range(0, 0.5)] = 0.04

    def apply(self, region: Outline, valid: Mask, shape: Shape) -> Outline:
        """The finished outline at full size: one piece, without holes."""
        return Outline.largest_in_field(self.signed_distance(region, valid), shape)

    def signed_distance(self, region: Outline, valid: Mask) -> Field:
        """How far each pixel lies inside the finished border, near that border."""
        if region.bbox is None:
            return np.full(region.shape, -_BAND, np.float32)
        radius = math.sqrt(region.area / math.pi)
        closing, margin = round(self.closing * radius) + _BAND, self.margin * radius
        # Work in the region's box, with room for the disc to roll all the way round.
        room, (top, left, bottom, right) = closing + int(margin) + _BAND + 1, region.bbox
        boxed = np.pad(region.to_mask()[top:bottom, left:right], room)
        beyond = distance_to(boxed, room) > closing + int(margin)
        inside = distance_to(beyond, closing + _BAND + 1) - np.float32(closing + 0.5 - margin % 1)
        canvas = np.full(np.add(region.shape, 2 * room), -_BAND, np.float32)
        canvas[top : bottom + 2 * room, left : right + 2 * room] = np.clip(inside, -_BAND, _BAND)
        depth = canvas[room:-room, room:-room]
        return blur(np.where(valid, depth, np.minimum(depth, -1)), _SMOOTHING)
