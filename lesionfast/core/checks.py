"""Checks of the arguments of public building blocks. Kernels check nothing."""

import numbers
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from lesionfast.core.errors import ImageError, ParameterError
from lesionfast.core.photo import check_size


def check_range(name: str, value: Any, least: float, most: float, *, whole: bool = False) -> None:
    kind = numbers.Integral if whole else numbers.Real
    if isinstance(value, bool) or not isinstance(value, kind) or not least <= float(value) <= most:
        wanted = f"a {'whole ' * whole}number from {least:g} to {most:g}"
        raise ParameterError(f"{name} must be {wanted}, not {value!r}")


def check_window(name: str, value: Any, least: int) -> None:
    check_range(name, value, least, 255, whole=True)
    if not value % 2:
        raise ParameterError(f"{name} must be odd, not {value}")


def grey_image(image: ArrayLike, name: str = "image") -> NDArray[Any]:
    array = np.asarray(image)
    if array.ndim != 2 or array.dtype.kind not in "buif":
        raise ImageError(f"{name} must be 2-D numbers, not {array.dtype} of shape {array.shape}")
    check_size(*array.shape)
    return array


def check_finite(values: NDArray[Any], name: str = "image") -> None:
    if values.dtype.kind == "f" and not np.isfinite([values.min(), values.max()]).all():
        raise ImageError(f"{name} holds NaN or infinite values")


def exact_floats(*images: NDArray[Any]) -> np.dtype[Any]:
    """The narrower of float32 and float64 that holds all values of the images exactly."""
    common = np.result_type(*images)
    if common.kind == "f":
        return np.dtype(np.float32 if common.itemsize <= 4 else np.float64)
    largest = max(max(-int(image.min()), int(image.max())) for image in images)
    if largest > 1 << 53:
        raise ImageError("whole numbers beyond 2**53 are not supported")
    return np.dtype(np.float32 if largest <= 1 << 24 else np.float64)
