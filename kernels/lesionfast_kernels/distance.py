"""Euclidean distance to a mask, within a bounded reach."""

import numpy as np

from lesionfast_kernels.arrays import Bools2, Floats2, Out
from lesionfast_kernels.compiler import kernel


@kernel
def distance_to(mask: Bools2, reach: int, distances: Out[Floats2]) -> None:
    """The exact distance to the nearest true pixel, or `reach` if that is less.

    It tries every column within reach, which vectorises and beats the linear-time algorithms for
    the short reaches that outlines need.
    """
    height, width = mask.shape
    far = np.float32(reach)
    one = np.float32(1)
    steps = np.empty(width, np.float32)
    steps[:] = far
    for row in range(height):  # The distance up each column.
        for column in range(width):
            steps[column] = np.float32(0) if mask[row, column] else steps[column] + one
            distances[row, column] = steps[column]
    squares = np.empty(width + 2 * reach, np.float32)
    steps[:] = far
    squares[:] = far * far
    for row in range(height - 1, -1, -1):  # The distance down it too, and then across.
        line = distances[row]
        middle = squares[reach:]
        for column in range(width):
            steps[column] = min(steps[column] + one, line[column], far)
            line[column] = middle[column] = steps[column] * steps[column]
        for shift in range(1, reach):
            left, right = squares[reach - shift :], squares[reach + shift :]
            across = np.float32(shift * shift)
            for column in range(width):
                line[column] = min(line[column], min(left[column], right[column]) + across)
        for column in range(width):
            line[column] = np.sqrt(line[column])
