"""A click or a box, as the network's fourth input plane.

A prompt is (..., 4) top, left, bottom and right, in pixels whose edges are whole numbers. A click
is a box without size. The formulas take their array library as `xp`.
"""

from typing import Any

import numpy as np

from lesionfast.core.types import Shape

_CLICK_HEIGHT = 3.0
_CLICK_RADIUS = 8.0
_BOX_LEVEL = -2.0


def prompt_plane(prompts: Any, shape: Shape, xp: Any = np) -> Any:
    """A peak at each click, and a trough that fills each box, in (..., height, width) planes."""
    peaks = []
    covers = []
    for axis, size in enumerate(shape):
        first = prompts[..., axis, None]
        last = prompts[..., axis + 2, None]
        edges = xp.arange(size, dtype=prompts.dtype, device=prompts.device)
        peaks.append((1 - abs(edges + 0.5 - first) / _CLICK_RADIUS).clip(0))
        covers.append((xp.minimum(edges + 1, last) - xp.maximum(edges, first)).clip(0))
    peak = _CLICK_HEIGHT * peaks[0][..., :, None] * peaks[1][..., None, :]
    trough = _BOX_LEVEL * covers[0][..., :, None] * covers[1][..., None, :]
    return xp.where(is_click(prompts)[..., None, None], peak, trough)


def is_click(prompts: Any) -> Any:
    return prompts[..., 0] == prompts[..., 2]


def click_prompt(points: Any, xp: Any = np) -> Any:
    """The prompts of clicks on the pixels at (..., 2) rows and columns."""
    return xp.concatenate([points, points], axis=-1) + 0.5
