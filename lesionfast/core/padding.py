"""Margins that spare kernels their tests for the image's edge."""

from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray


def padded(
    image: NDArray[Any], margin: int, fill: float, dtype: DTypeLike | None = None
) -> NDArray[Any]:
    """`numpy.pad` with a constant, at a tenth of its overhead and with a change of type."""
    height, width = image.shape
    output = np.empty((height + 2 * margin, width + 2 * margin), dtype or image.dtype)
    output[:margin] = output[margin + height :] = fill
    output[:, :margin] = output[:, margin + width :] = fill
    output[margin : margin + height, margin : margin + width] = image
    return output


def edged(image: NDArray[Any], margin: int) -> NDArray[Any]:
    """`padded`, with the edge's values repeated."""
    output = padded(image, margin, 0)
    output[:margin], output[-margin:] = output[margin], output[-margin - 1]
    output[:, :margin], output[:, -margin:] = output[:, margin, None], output[:, -margin - 1, None]
    return output


def aligned(count: int, dtype: DTypeLike) -> NDArray[Any]:
    """An empty array that begins on a cache line, so that no vector straddles two."""
    spare = np.empty(count + 64, dtype)
    return spare[-spare.ctypes.data % 64 // spare.itemsize :][:count]
