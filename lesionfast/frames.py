"""One frame after another, from a camera or a video."""

from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from lesionfast.core.errors import ImageError, ParameterError
from lesionfast.core.outline import Outline
from lesionfast.core.photo import Photo
from lesionfast.core.types import Mask, Points
from lesionfast.methods.base import Hints, Method
from lesionfast.methods.catalogue import resolve
from lesionfast.segmentation import Result, segment_photo

_ORDERS = {"rgb": (0, 1, 2), "bgr": (2, 1, 0)}


class FrameSegmenter:
    """Segments (height, width, channels) frames where they lie, and keeps its buffers.

    A fourth channel is taken for padding, as cameras deliver it. Use one segmenter per thread.

    Parameters
    ----------
    order
        "bgr" for OpenCV's frames.
    """

    def __init__(
        self, method: str | Method | None = None, *, order: Literal["rgb", "bgr"] = "rgb"
    ) -> None:
        if order not in tuple(_ORDERS):
            raise ParameterError(f"order must be 'rgb' or 'bgr', not {order!r}")
        self.method, self.order = resolve(method), order
        self._mask: Mask = np.empty((0, 0), bool)

    def __call__(self, frame: ArrayLike) -> Result:
        """All that `segment` gives."""
        return segment_photo(self._photo(frame), self.method)

    def contour(self, frame: ArrayLike) -> Points:
        """`Result.contour` alone."""
        return self._outline(frame).contour()

    def mask(self, frame: ArrayLike) -> Mask:
        """`Result.mask` alone, in an array that the next call overwrites."""
        outline = self._outline(frame)
        if self._mask.shape != outline.shape:
            self._mask = np.empty(outline.shape, bool)
        return outline.to_mask(self._mask)

    def _outline(self, frame: ArrayLike) -> Outline:
        return self.method.find(self._photo(frame), Hints()).outline

    def _photo(self, frame: ArrayLike) -> Photo:
        if len(shape := np.shape(frame)) not in (2, 3) or shape[2:] > (4,):
            raise ImageError(f"a frame is (height, width, channels), not {shape or frame!r}")
        return Photo.from_channels(frame, _ORDERS[self.order])
