"""Local variance, and the relief that is made of it."""

import numpy as np
from numpy.typing import ArrayLike

from lesionfast.core.checks import check_window, grey_image
from lesionfast.core.types import Field
from lesionfast_kernels import variance


def local_variance(image: ArrayLike, *, size: int = 3) -> Field:
    """The sample variance of the `size` x `size` window round each pixel, with repeated edges.

    It takes O(size) a pixel. Above size 3, variations under 1e-7 of the image's range are lost.

    Parameters
    ----------
    image
        A 2-D image.
    size
        The window's side: odd, from 3 to 255.

    Returns
    -------
    ndarray
        Float32 in the square of the image's units, and NaN wherever the window holds a NaN.

    Examples
    --------
    >>> import lesionfast
    >>> lesionfast.local_variance([[0.0, 0.0, 6.0, 6.0]]).round().tolist()
    [[0.0, 9.0, 9.0, 0.0]]
    """
    values = grey_image(image)
    check_window("size", size, 3)
    element = np.result_type(values, np.float32).name
    output = np.empty(values.shape, np.float32)
    if size == 3:
        element = "uint8" if values.dtype == np.uint8 else element
        variance.variance_3x3[element](np.ascontiguousarray(values, element), output)
    else:
        offset = np.float64(values.flat[0])
        if element == "float64" and np.isfinite(offset):
            values = values - offset  # Sums of squares would round away a small variation.
        radius = int(size) // 2
        variance.variance_wide[element](np.ascontiguousarray(values, element), radius, output)
    return output


def variance_relief(channels: Field, size: int) -> Field:
    """The sum of the channels' local variances, with each channel and the sum scaled to [0, 1]."""
    relief = np.zeros(channels.shape[1:], np.float32)
    for channel in channels:
        span = np.ptp(channel)
        if span > 0:
            variances = local_variance(channel, size=size)
            relief += np.divide(variances, span * span, out=variances)
    relief -= relief.min()
    return np.divide(relief, relief.max() or 1, out=relief)
