"""A lesion at the network's size, and its outline at the photograph's."""

import operator
from collections.abc import Callable
from typing import Any, NamedTuple

from lesionfast.core.flags import Flag, Quality
from lesionfast.core.outline import Outline
from lesionfast.core.types import Box, Field, Planes, Shape
from lesionfast.methods.base import Detection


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

    def at_full_size(
        self,
        shape: Shape,
        bounds: Box | None = None,
        stages: Callable[[], dict[str, Any]] = dict,
        thumbnail: Planes | None = None,
    ) -> Detection:
        """One piece without holes, in a photograph of `shape` and within some bounds."""
        outline = Outline.largest_in_field(self.field, shape, self.window, bounds)
        flags: tuple[Flag, ...] = (Flag.BLANK,) if self.is_blank else ()
        if self.picture != (0, 0, *shape) and self._touches_only_margin(outline):
            flags += (Flag.TOUCHES_EDGE,)
        return Detection(outline, flags, stages, self.quality, thumbnail)

    def _touches_only_margin(self, outline: Outline) -> bool:
        if self.picture is None or outline.bbox is None or outline.touches_edge:
            return False
        return any(map(operator.eq, outline.bbox, self.picture))
