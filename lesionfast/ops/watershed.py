"""Catchment basins."""

import numpy as np
from numpy.typing import ArrayLike

from lesionfast.core.checks import check_finite, exact_floats, grey_image
from lesionfast.core.outline import Outline
from lesionfast.core.padding import padded
from lesionfast.core.types import Labels
from lesionfast_kernels import watershed as kernels


def watershed(image: ArrayLike) -> Labels:
    """Label each pixel with the regional minimum that it drains to, 8-connected, without lines.

    Minima are numbered from 1, in the raster order of their first pixels. A pixel drains to its
    lowest neighbour. On a plateau it drains to a neighbour one step nearer to the plateau's lower
    rim, so a plateau is shared by distance. Ties go to the first of up, down, left, right, up-left,
    down-right, up-right and down-left. It takes O(n).

    Parameters
    ----------
    image
        A finite 2-D relief.

    Returns
    -------
    ndarray
        The basins' numbers, as int32 in the image's shape.

    Raises
    ------
    ImageError
        If the image is not two-dimensional, or not finite.

    Examples
    --------
    >>> import lesionfast
    >>> lesionfast.watershed([[0.0, 1.0, 5.0, 2.0, 1.0]]).tolist()
    [[1, 1, 1, 2, 2]]
    """
    values = grey_image(image)
    check_finite(values)
    relief = padded(values, 1, np.inf, exact_floats(values))
    ways = np.full(relief.shape, kernels.OUTSIDE, np.uint8)
    kernels.descend[relief.dtype.name](relief, ways)
    kernels.cross_plateaus[relief.dtype.name](relief, ways)
    del relief
    ways = np.ascontiguousarray(ways[1:-1, 1:-1])
    minima = Outline.from_mask(ways == kernels.STAYS)
    pieces = minima.pieces()
    begins_piece = pieces == np.arange(pieces.size)
    numbers = np.cumsum(begins_piece, dtype=np.int32)[pieces]
    labels = np.zeros(values.shape, np.int32)
    kernels.number_runs(minima.runs, -numbers, labels)
    kernels.follow_ways(ways, labels)
    return labels
