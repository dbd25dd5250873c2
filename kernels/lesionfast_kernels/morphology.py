"""Grey erosion along lines. Dilation is the erosion of the inverted image.

In a flattened, padded image, a line in any direction is a set of elements one stride apart.
"""

import numpy as np

from lesionfast_kernels.arrays import Out, Values1
from lesionfast_kernels.compiler import inline, kernels_for

_CHUNK = 2048  # Elements at a time, which stay in the first-level cache.


@inline
def _lower_to(values: Out[Values1], others: Values1) -> None:
    for index in range(min(values.size, others.size)):
        values[index] = min(values[index], others[index])


@inline
def _least_of(output: Out[Values1], one: Values1, other: Values1) -> None:
    for index in range(min(output.size, other.size)):
        output[index] = min(one[index], other[index])


@kernels_for("uint8", "int32", "float32")
def erode_strided(values: Out[Values1], stride: int, length: int) -> None:
    """Replace each element with the least of the `length` from it on, a long `stride` apart.

    Van Herk's algorithm, a whole stride at a time: three comparisons an element at any length.
    The elements whose line runs past the end are left undefined.
    """
    ahead = np.empty(stride, values.dtype)
    block = stride * length
    for first in range(0, values.size, block):
        for start in range(first + block - 2 * stride, first - 1, -stride):
            _lower_to(values[start : start + stride], values[start + stride :])
        _least_of(ahead, values[first + block :], values[first + block :])  # A copy.
        for start in range(first + stride, first + block, stride):
            _lower_to(values[start : start + stride], ahead)
            _lower_to(ahead, values[start + block :])


@kernels_for("uint8", "int32", "float32")
def erode_adjacent(values: Out[Values1], length: int) -> None:
    """`erode_strided` for a stride of one, where that would not vectorise.

    It doubles the window instead, within chunks that stay in the first-level cache.
    """
    one, other = np.empty(_CHUNK + length, values.dtype), np.empty(_CHUNK + length, values.dtype)
    for first in range(0, values.size, _CHUNK):
        chunk = values[first : first + _CHUNK + length]
        _least_of(one, chunk, chunk[1:])
        window = 2
        while 2 * window < length:
            _least_of(other, one, one[window:])
            one, other = other, one
            window *= 2
        _least_of(chunk[:_CHUNK], one, one[length - window :])
