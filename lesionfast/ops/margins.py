"""Flat margins round a photograph: the bars and borders of a screenshot or a padded data set.

The rule works on (n, 3, height, width) thumbnails, and takes its array library as `xp`.
"""

from typing import Any

import numpy as np

from lesionfast.core.photo import Photo
from lesionfast.core.types import Box, Planes, Shape
from lesionfast_kernels import thumbnails

#: A line of the thumbnail is flat if no channel varies along it by more levels than this.
FLAT_RANGE = 6
#: Bars may lie within a border, and each pass cuts off one of them.
MOST_NESTED = 3
#: No skin is this dark, so such a margin may end in the curve of a dermoscope's field.
_BLACK = 24
#: Any other margin ends in a straight edge: this share of the line beyond has another colour.
_STRAIGHT_SHARE = 0.8
#: What is smaller than this share of a side is a lesion on even skin, and not a photograph.
_LEAST_SHARE = 0.25
#: So many lines after the flat ones may mix the margin with the photograph.
_MIXED_LINES = 2
#: The share of a line that is cut off as well, so that no trace of the margin is left.
_OVERCUT = 0.25
_THUMBNAIL_SHAPE = (96, 128)


def within_margins(photo: Photo, thumbnail: Planes | None = None) -> Box:
    """The box of the photograph without its flat margins. A `thumbnail` of it saves making one."""
    window = (0, 0, *photo.shape)
    for _ in range(MOST_NESTED):
        if thumbnail is None:
            part = photo.cropped(window)
            thumbnail, _valid = part.resized(_thumbnail_shape(part.shape))
        if not thumbnails.has_flat_side(thumbnail, FLAT_RANGE):
            break
        inner = trimmed(np.array([window]), thumbnail[None].astype(np.float64))
        top, left, bottom, right = inner[0].tolist()
        if (top, left, bottom, right) == window:
            break
        window = (top, left, bottom, right)
        thumbnail = None
    return window


def has_flat_side(levels: Any, xp: Any = np) -> Any:
    """Whether an outermost line of each thumbnail is flat. If none is, there are no margins."""
    rows = levels[..., :: levels.shape[-2] - 1, :]
    columns = levels[..., :: levels.shape[-1] - 1].swapaxes(-2, -1)
    return _is_flat(rows, xp).any(axis=-1) | _is_flat(columns, xp).any(axis=-1)


def trimmed(windows: Any, levels: Any, xp: Any = np) -> Any:
    """(n, 4) windows without the margins that their thumbnails of floats show."""
    across = levels.swapaxes(2, 3)
    # Each of the top, the left, the bottom and the right, seen as the top.
    sides = [levels, across, xp.flip(levels, (2,)), xp.flip(across, (2,))]
    flat_lines = [(_is_flat(side, xp) * 1).cumprod(axis=1).sum(axis=1) for side in sides]
    top, left, bottom, right = flat_lines
    rows = _between(top, bottom, levels.shape[2], xp)
    columns = _between(left, right, levels.shape[3], xp)
    depths = [
        _margin_depth(side, count, span, xp)
        for side, count, span in zip(sides, flat_lines, [columns, rows] * 2, strict=True)
    ]
    sizes = windows[:, 2:] - windows[:, :2]
    pixels = [depth * sizes[:, at % 2] / sides[at].shape[2] for at, depth in enumerate(depths)]
    cuts = xp.asarray(xp.ceil(xp.stack(pixels, axis=1)), dtype=xp.int64)
    inner = xp.concatenate([windows[:, :2] + cuts[:, :2], windows[:, 2:] - cuts[:, 2:]], axis=1)

    is_large = (inner[:, 2:] - inner[:, :2] >= _LEAST_SHARE * sizes).all(axis=1)
    for span in (rows, columns):
        is_large = is_large & (span.sum(axis=1) >= _LEAST_SHARE * span.shape[1])
    is_photograph = is_large & _varies(levels, rows, columns, xp)
    return xp.where(is_photograph[:, None], inner, windows)


def _margin_depth(levels: Any, flat_lines: Any, span: Any, xp: Any) -> Any:
    """How many lines the top margin takes, or 0. Only columns in `span` count."""
    images = xp.arange(len(levels), device=levels.device)
    height = levels.shape[2]

    def line(offset: int) -> Any:
        return levels[images, :, (flat_lines + offset).clip(0, height - 1)]

    def differences(offset: int) -> Any:
        return xp.amax(abs(line(offset) - line(-1)), axis=1) * span

    beyond = differences(_MIXED_LINES)
    is_straight = (beyond > FLAT_RANGE).sum(axis=1) >= _STRAIGHT_SHARE * span.sum(axis=1)
    is_black = xp.amax(line(-1), axis=(1, 2)) <= _BLACK
    # A mixed line differs from the margin in proportion to the photograph's part in it.
    parts = [differences(at).sum(axis=1) / beyond.sum(axis=1).clip(1) for at in range(_MIXED_LINES)]
    depth = flat_lines + sum((1 - part).clip(0) for part in parts) + _OVERCUT
    return depth * ((flat_lines > 0) & (is_straight | is_black))


def _varies(levels: Any, rows: Any, columns: Any, xp: Any) -> Any:
    """Whether what lies well within some rows and columns has more than one colour."""
    inside = rows[:, :-2, None] & rows[:, 2:, None] & columns[:, None, :-2] & columns[:, None, 2:]
    inner = levels[..., 1:-1, 1:-1]
    highest = xp.amax(xp.where(inside[:, None], inner, 0), axis=(2, 3))
    lowest = xp.amin(xp.where(inside[:, None], inner, 255), axis=(2, 3))
    return (highest - lowest > FLAT_RANGE).any(axis=1)


def _is_flat(levels: Any, xp: Any) -> Any:
    """For each row of (..., 3, rows, columns) levels."""
    return (xp.amax(levels, axis=-1) - xp.amin(levels, axis=-1) <= FLAT_RANGE).all(axis=-2)


def _between(before: Any, after: Any, count: int, xp: Any) -> Any:
    """(n, count): true on all lines but so many at the start and at the end."""
    lines = xp.arange(count, device=before.device)
    return (lines >= before[:, None]) & (lines < count - after[:, None])


def _thumbnail_shape(shape: Shape) -> Shape:
    return _THUMBNAIL_SHAPE if shape[0] <= shape[1] else _THUMBNAIL_SHAPE[::-1]
