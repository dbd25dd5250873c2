"""One frame after another, from a camera or a video."""

from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from lesionfast.core.errors import ImageError, ParameterError
from lesionfast.core.outline import Outline
from lesionfast.core.photo import Photo, channels_last
from lesionfast.core.types import Mask, Points
from lesionfast.methods.base import Hints, Method
from lesionfast.methods.catalogue import resolve
from lesionfast.result import Result
from lesionfast.segmentation import segment_photo

_ORDERS = {"rgb": (0, 1, 2), "bgr": (2, 1, 0)}


class FrameSegmenter:
    """Segments (height, width, channels) frames where they lie, and keeps its buffers.

    A fourth channel is taken for padding, as cameras deliver it. Use one segmenter per thread.

    Parameters
    ----------
    method
        A method's name, or its parameters. By default, `auto`.
    order
        "bgr" for OpenCV's frames.

    Raises
    ------
    ParameterError
        If the method or the order is unknown.

    Examples
    --------
    >>> import lesionfast
    >>> from lesionfast.samples import draw_lesion
    >>> segmenter = lesionfast.FrameSegmenter(order="bgr")
    >>> frame = draw_lesion().image[..., ::-1]
    >>> segmenter.mask(frame).shape
    (480, 640)
    """

    def __init__(
        self, method: str | Method | None = None, *, order: Literal["rgb", "bgr"] = "rgb"
    ) -> None:
        if order not in tuple(_ORDERS):
            raise ParameterError(f"order must be 'rgb' or 'bgr', not {order!r}")
        self.method = resolve(method)
        self.order = order
        self._mask: Mask = np.empty((0, 0), bool)

    def __call__(
        self, frame: ArrayLike, *, point: ArrayLike | None = None, box: ArrayLike | None = None
    ) -> Result:
        """Outline the lesion in one frame.

        Parameters
        ----------
        frame
            The pixels, which are never changed or kept.
        point, box
            A click on the lesion or a box round it, as for `segment`.

        Returns
        -------
        Result
            All that `segment` gives.
        """
        return segment_photo(self._photo(frame), self.method, self._hints(point, box))

    def contour(
        self, frame: ArrayLike, *, point: ArrayLike | None = None, box: ArrayLike | None = None
    ) -> Points:
        """The border alone.

        Parameters
        ----------
        frame
            The pixels, which are never changed or kept.
        point, box
            A click on the lesion or a box round it, as for `segment`.

        Returns
        -------
        numpy.ndarray
            (K, 2) floats, as `Result.contour`.
        """
        return self._outline(frame, self._hints(point, box)).contour()

    def mask(
        self, frame: ArrayLike, *, point: ArrayLike | None = None, box: ArrayLike | None = None
    ) -> Mask:
        """The mask alone.

        Parameters
        ----------
        frame
            The pixels, which are never changed or kept.
        point, box
            A click on the lesion or a box round it, as for `segment`.

        Returns
        -------
        numpy.ndarray
            (height, width) booleans, in an array that the next call overwrites.
        """
        outline = self._outline(frame, self._hints(point, box))
        if self._mask.shape != outline.shape:
            self._mask = np.empty(outline.shape, bool)
        return outline.to_mask(self._mask)

    def _hints(self, point: ArrayLike | None, box: ArrayLike | None) -> Hints:
        hints = Hints(point=point, box=box)
        self.method.check_hints(hints)
        return hints

    def _outline(self, frame: ArrayLike, hints: Hints) -> Outline:
        photo = self._photo(frame)
        return self.method.find(photo, hints.checked(photo.shape)).outline

    def _photo(self, frame: ArrayLike) -> Photo:
        if len(shape := np.shape(frame)) not in (2, 3) or shape[2:] > (4,):
            raise ImageError(f"a frame is (height, width, channels), not {shape or frame!r}")
        return Photo.from_channels(channels_last(frame, -1), _ORDERS[self.order])
