"""A lesion at the network's size, and its outline at the photograph's."""

from typing import NamedTuple

from lesionfast.core.flags import Flag, Quality
from lesionfast.core.outline import Outline
from lesionfast.core.types import Box, Field, Shape
from lesionfast.methods.base import Detection


class CoarseDetection(NamedTuple):
    """A lesion at the network's size, which is small enough to pass between processes."""

    #: Above zero on the lesion.
    field: Field
    #: The part of the photograph that the field covers.
    window: Box
    quality: Quality
    is_blank: bool = False

    def at_full_size(self, shape: Shape) -> Detection:
        """One piece without holes, in a photograph of `shape`."""
        top, left, bottom, right = self.window
        stretched = Outline.from_field(self.field, (bottom - top, right - left))
        outline = stretched.heaviest_piece().filled().placed((top, left), shape)
        flags = (Flag.BLANK,) if self.is_blank else ()
        return Detection(outline, flags, quality=self.quality)

    def finding(self, shape: Shape) -> Detection:
        return self.at_full_size(shape)
