"""A lesion at the network's size, and its outline at the photograph's."""

from typing import Any, NamedTuple

import numpy as np

from lesionfast.core.flags import Flag, Quality
from lesionfast.core.outline import Outline
from lesionfast.core.types import Box, Field, Shape
from lesionfast.methods.base import Detection

#: Probabilities stay this far from 0 and 1, where the log odds are infinite.
_LEAST_PROBABILITY = 1e-3


def signed_log_odds(probability: Any, region: Any, threshold: float, xp: Any = np) -> Any:
    """Log odds against the threshold: positive in the region, and negative outside it.

    They interpolate more evenly than probabilities do.
    """
    clipped = probability.clip(_LEAST_PROBABILITY, 1 - _LEAST_PROBABILITY)
    odds = clipped / (1 - clipped)
    log_odds = abs(xp.log(odds * (1 / threshold - 1)))
    return xp.where(region, log_odds, -log_odds)


class CoarseDetection(NamedTuple):
    """A lesion at the network's size, which is small enough to pass between processes."""

    #: Above zero on the lesion.
    field: Field
    #: The part of the photograph that the field covers.
    window: Box
    quality: Quality
    is_blank: bool = False
    #: The part within flat margins, if it is known.
    picture: Box | None = None

    def at_full_size(self, shape: Shape, bounds: Box | None = None) -> Detection:
        """One piece without holes, in a photograph of `shape` and within some bounds."""
        top, left, bottom, right = self.window
        stretched = Outline.from_field(self.field, (bottom - top, right - left))
        outline = stretched.placed((top, left), shape)
        if bounds is not None:
            outline = outline.clipped(bounds)
        outline = outline.heaviest_piece().filled()
        flags: tuple[Flag, ...] = (Flag.BLANK,) if self.is_blank else ()
        if self.picture != (0, 0, *shape) and self._touches_only_margin(outline):
            flags += (Flag.TOUCHES_EDGE,)
        return Detection(outline, flags, quality=self.quality)

    def _touches_only_margin(self, outline: Outline) -> bool:
        if self.picture is None or outline.bbox is None or outline.touches_edge:
            return False
        return bool(np.equal(outline.bbox, self.picture).any())
