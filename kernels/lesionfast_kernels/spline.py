"""Closed splines. Points are (M, 2), row first; a basis is (3, samples), the weights of a span's
previous, own and next control point."""

import numpy as np

from lesionfast_kernels.arrays import Doubles1, Doubles2, Out
from lesionfast_kernels.compiler import inline, kernel

_LEAST_TURN = 1e-9  # Segments with a smaller cross product are parallel.


@inline
def sample_axis(points: Doubles2, axis: int, basis: Doubles2, output: Out[Doubles1]) -> None:
    """One coordinate of the curve, or of its tangent, at every sample of every span."""
    count = len(points)
    samples = basis.shape[1]
    for span in range(count):
        before = points[(span + count - 1) % count, axis]
        own = points[span, axis]
        after = points[(span + 1) % count, axis]
        part = output[span * samples :]
        for index in range(samples):
            part[index] = before * basis[0, index] + own * basis[1, index] + after * basis[2, index]


@kernel
def sample(points: Doubles2, basis: Doubles2, axes: Out[Doubles2]) -> None:
    """Fill (axes, samples) with the curve, in any number of dimensions."""
    for axis in range(len(axes)):
        sample_axis(points, axis, basis, axes[axis])


@kernel
def crosses(points: Doubles2, basis: Doubles2) -> bool:
    """Whether any two segments of the sampled curve cross."""
    count = len(points) * basis.shape[1]
    rows, columns = np.empty(count + 1), np.empty(count + 1)
    sample_axis(points, 0, basis, rows)
    sample_axis(points, 1, basis, columns)
    rows[count] = rows[0]
    columns[count] = columns[0]
    for first in range(count - 2):
        row, column = rows[first], columns[first]
        down, right = rows[first + 1] - row, columns[first + 1] - column
        # The last segment is the first one's neighbour.
        stop = count + 1 if first else count
        ys, xs = rows[first + 2 : stop], columns[first + 2 :]
        crossed = False
        for index in range(ys.size - 1):
            y, x = ys[index] - row, xs[index] - column
            along_y, along_x = ys[index + 1] - ys[index], xs[index + 1] - xs[index]
            turn = down * along_x - right * along_y
            side = down * x - right * y
            other_side = along_y * x - along_x * y
            # Each segment has its ends on opposite sides of the other's line.
            straddles = (side * (side + turn) <= 0) & (other_side * (other_side + turn) <= 0)
            crossed |= straddles & (abs(turn) > _LEAST_TURN)
        if crossed:
            return True
    return False
