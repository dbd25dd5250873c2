"""Flat margins round a photograph, found line by line in its thumbnail."""

import math

import numpy as np

from lesionfast.reference.photographs import resize_valid
from lesionfast.reference.stages import Array

_FLAT_RANGE = 6
_BLACK = 24

Window = tuple[slice, slice]


def within_margins(rgb: Array, valid: Array) -> Window:
    """The part of the image that is left when up to three nested margins are cut off."""
    top, left, bottom, right = 0, 0, *valid.shape
    for _ in range(3):
        window = np.s_[top:bottom, left:right]
        height, width = valid[window].shape
        shape = (96, 128) if height <= width else (128, 96)
        planes, _usable = resize_valid(rgb[window], valid[window], shape)
        cuts = _cuts(planes.astype(float), height, width)
        if not any(cuts):
            break
        top += cuts[0]
        left += cuts[1]
        bottom -= cuts[2]
        right -= cuts[3]
    return np.s_[top:bottom, left:right]


def _cuts(planes: Array, height: int, width: int) -> list[int]:
    """How many of the image's pixels the top, left, bottom and right margins take."""
    across = planes.swapaxes(1, 2)
    sides = [planes, across, planes[:, ::-1], across[:, ::-1]]
    flat = [_flat_lines(side) for side in sides]
    rows = slice(flat[0], planes.shape[1] - flat[2])
    columns = slice(flat[1], planes.shape[2] - flat[3])
    inner = planes[:, rows, columns]
    # What is small, or of one colour, is a lesion on even skin.
    if (4 * np.array(inner.shape[1:]) < planes.shape[1:]).any():
        return [0] * 4
    if np.ptp(inner[:, 1:-1, 1:-1], axis=(1, 2)).max() <= _FLAT_RANGE:
        return [0] * 4
    cuts = [
        math.ceil(_depth(side[..., span], count) * size / side.shape[1])
        for side, count, span, size in zip(
            sides, flat, [columns, rows] * 2, [height, width] * 2, strict=True
        )
    ]
    if 4 * (height - cuts[0] - cuts[2]) < height or 4 * (width - cuts[1] - cuts[3]) < width:
        return [0] * 4
    return cuts


def _flat_lines(planes: Array) -> int:
    count = 0
    while count < planes.shape[1] and np.ptp(planes[:, count], axis=1).max() <= _FLAT_RANGE:
        count += 1
    return count


def _depth(planes: Array, flat_lines: int) -> float:
    """The top margin in lines: the flat ones, its part of the next two, and a quarter to spare."""
    if not flat_lines:
        return 0
    margin = planes[:, flat_lines - 1]
    first, second, beyond = (
        np.abs(planes[:, flat_lines + offset] - margin).max(axis=0) for offset in range(3)
    )
    is_straight = (beyond > _FLAT_RANGE).sum() >= 0.8 * beyond.size
    if not is_straight and margin.max() > _BLACK:
        return 0
    mixed = sum(max(1 - line.sum() / max(beyond.sum(), 1), 0) for line in (first, second))
    return float(flat_lines + mixed + 0.25)
