"""Grey erosion and dilation."""

import numpy as np

from lesionfast_kernels.arrays import Bytes2, Out
from lesionfast_kernels.compiler import kernel


@kernel
def square_extreme(image: Bytes2, radius: int, flip: int, output: Out[Bytes2]) -> None:
    """The minimum over a small square or, with `flip` 255, the maximum. The outside is ignored."""
    (height, width), mask = image.shape, np.uint8(flip)
    padded = np.empty(width + 2 * radius, np.uint8)
    for row in range(height):
        padded[:] = 255
        middle, line = padded[radius:], output[row]
        for source in range(max(row - radius, 0), min(row + radius + 1, height)):
            for column in range(width):
                middle[column] = min(middle[column], np.uint8(image[source, column] ^ mask))
        line[:] = 255
        for shift in range(2 * radius + 1):
            shifted = padded[shift:]
            for column in range(width):
                line[column] = min(line[column], shifted[column])
        for column in range(width):
            line[column] ^= mask
