"""Where the pixels of a working image lie in the picture that it was made from."""

import functools
from typing import NamedTuple, Self

import numpy as np

from lesionfast.core.types import Box, Doubles, Mask, Shape


class Grid(NamedTuple):
    """The centres of a working image's rows and columns, in fractions of the picture's sides."""

    rows: Doubles
    columns: Doubles

    @classmethod
    def of(cls, shape: Shape, window: Box, picture: Shape) -> Self:
        """For an image of `shape` that shows a window of the picture."""
        top, left, bottom, right = window
        rows = (top + (bottom - top) * pixel_centres(shape[0])) / picture[0]
        columns = (left + (right - left) * pixel_centres(shape[1])) / picture[1]
        return cls(rows, columns)

    @classmethod
    def whole(cls, shape: Shape) -> Self:
        """For an image of `shape` that shows all of the picture."""
        return cls(pixel_centres(shape[0]), pixel_centres(shape[1]))

    @property
    def leaves_picture(self) -> bool:
        """Whether some pixels lie on the flat margins round the picture."""
        return any(places[0] < 0 or places[-1] > 1 for places in self)

    def in_picture(self) -> Mask:
        """The pixels that do not."""
        rows, columns = ((places >= 0) & (places <= 1) for places in self)
        return np.outer(rows, columns)


@functools.lru_cache(maxsize=256)
def pixel_centres(size: int) -> Doubles:
    """In fractions of the side."""
    centres = (np.arange(size) + 0.5) / size
    centres.flags.writeable = False
    return centres
