"""Checking what callers give as `point` and `box`."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from lesionfast.core.errors import ParameterError


def checked_points(points: Any, shapes: Any) -> NDArray[np.int64]:
    """The pixels at rows and columns, one for each of (..., 2) shapes or one for all."""
    numbers = _numbers(points, "point", "(row, column)", np.shape(shapes))
    # A place on the far edge, as a page reports it, is on the last pixel.
    is_inside = ((numbers >= 0) & (numbers <= shapes)).all(axis=-1)
    _refuse(~is_inside, numbers, shapes, "point {} lies outside the image")
    return np.asarray(np.minimum(numbers, np.subtract(shapes, 1)), np.int64)


def checked_boxes(boxes: Any, shapes: Any) -> NDArray[np.int64]:
    """Half-open boxes of whole pixels, cut to images of (..., 2) shapes."""
    limits = np.concatenate([shapes, shapes], axis=-1)
    numbers = _numbers(boxes, "box", "(min_row, min_column, max_row, max_column)", limits.shape)
    cut = numbers.clip(0, limits)
    is_empty = (cut[..., 2:] <= cut[..., :2]).any(axis=-1)
    _refuse(is_empty, numbers, shapes, "box {} is empty, or lies outside the image")
    return np.concatenate([np.floor(cut[..., :2]), np.ceil(cut[..., 2:])], axis=-1).astype(np.int64)


def _numbers(value: Any, name: str, form: str, shape: tuple[int, ...]) -> NDArray[np.float64]:
    wanted = f"{name} must be {form} as numbers" + ", or one for each image" * (len(shape) > 1)
    try:
        numbers = np.asarray(value, np.float64)
    except (TypeError, ValueError) as error:
        raise ParameterError(f"{wanted}, not {value!r}") from error
    if numbers.shape not in (shape, shape[-1:]) or not np.isfinite(numbers).all():
        raise ParameterError(f"{wanted}, not {value!r}")
    return np.broadcast_to(numbers, shape)


def _refuse(is_wrong: Any, numbers: NDArray[np.float64], shapes: Any, message: str) -> None:
    if is_wrong.any():
        values = ", ".join(f"{number:g}" for number in numbers[is_wrong][0])
        rows, columns = np.asarray(shapes)[is_wrong][0]
        place = message.format(f"({values})")
        raise ParameterError(f"{place} of {rows} rows and {columns} columns; rows come first")
