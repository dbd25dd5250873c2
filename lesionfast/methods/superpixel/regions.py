"""Sizes and colours of labelled regions. Label 0 is for pixels that do not count."""

import numpy as np
from numpy.typing import NDArray

from lesionfast.core.types import Labels, Planes
from lesionfast_kernels import regions


def median_colours(labels: Labels, planes: Planes, count: int) -> tuple[NDArray[np.int32], Planes]:
    """The size, and the (channels, count) lower medians, of labels 1 to `count`."""
    sizes, medians = np.empty(count + 1, np.int32), np.empty((len(planes), count + 1), np.uint8)
    for plane, output in zip(planes, medians, strict=True):
        regions.median_levels(labels.ravel(), plane.ravel(), sizes, output)
    return sizes[1:], medians[:, 1:] * (sizes[1:] > 0)
