"""A real pair, flipped, turned, zoomed and shifted."""

import math

import numpy as np
import torch
from numpy.typing import NDArray
from torch.nn import functional

from lesionfast.core.types import Field
from lesionfast.methods.auto.zoom import BOX_SPAN
from lesionfast.training.examples.canvas import (
    ACROSS,
    DOWN,
    HEIGHT,
    WIDTH,
    Random,
    blend,
    colour,
    log_uniform,
    noise,
)

_ASPECT = HEIGHT / WIDTH
_FROM_AFAR = 0.07
_CLOSE_UP = 0.1
_UPRIGHT = 0.55


def draw_view(pair: NDArray[np.uint8], random: Random, is_boxed: bool) -> tuple[Field, Field]:
    """The image from 0 to 255 and the mask from 0 to 1. Beyond the photograph lies plain skin."""
    is_whole = not _touches_edge(pair[3])
    transform = _placement(pair[3], is_whole, is_boxed, random)
    grid = np.empty((1, HEIGHT, WIDTH, 2), np.float32)
    for axis, (per_column, per_row, shift) in enumerate(transform.tolist()):
        grid[0, ..., axis] = per_column * ACROSS + (per_row * DOWN + shift)
    source = torch.from_numpy(pair[None].astype(np.float32))
    moved = functional.grid_sample(
        source, torch.from_numpy(grid), padding_mode="border", align_corners=False
    )
    image = moved.numpy()[0, :3]
    mask = moved.numpy()[0, 3] / 255
    outward = np.maximum(abs(grid[0, ..., 0]), abs(grid[0, ..., 1]))
    if is_whole and outward.max() > 1.1:
        mottling = 1 + 0.015 * noise(random, 12) + 0.012 * noise(random, 64)
        beyond = ((outward - 0.9) * 6).clip(0, 1) * (1 - mask)
        blend(image, skin_colour(pair) * mottling, beyond)
    return image, mask


def skin_colour(pair: NDArray[np.uint8]) -> Field:
    """The colour round a lesion that does not fill its photograph."""
    coarse = pair[:, 4::8, 4::8].reshape(4, -1)
    skin = np.sort(coarse[:3, coarse[3] == 0])
    return colour(skin[:, int(0.6 * skin.shape[1])])


def _touches_edge(mask: NDArray[np.uint8]) -> bool:
    return bool(mask[[0, -1]].any() or mask[:, [0, -1]].any() or mask[4::8, 4::8].all())


def _placement(
    mask: NDArray[np.uint8], is_whole: bool, is_boxed: bool, random: Random
) -> NDArray[np.float64]:
    """The affine map from the canvas to the photograph, whose sides run from -1 to 1."""
    rows = np.flatnonzero(mask.any(axis=1))
    columns = np.flatnonzero(mask.any(axis=0))
    kind = random.random()
    if kind < _FROM_AFAR and is_whole and not is_boxed:
        view = log_uniform(random, 1.2, 3)
        shift = random.uniform(-0.5, 0.5, 2) * view
    elif (is_boxed or kind < _FROM_AFAR + _CLOSE_UP) and rows.size:
        first = np.array([columns[0], rows[0]]) / mask.shape[::-1]
        last = np.array([columns[-1] + 1, rows[-1] + 1]) / mask.shape[::-1]
        span = log_uniform(
            random, *((0.6 * BOX_SPAN, 1.3 * BOX_SPAN) if is_boxed else (0.25, 1.05))
        )
        view = float(np.clip((last - first).max() / span, 0.2, 1))
        shift = (first + last - 1 + random.normal(0, 0.05 * view, 2)).clip(view - 1, 1 - view)
    else:
        view = log_uniform(random, 0.72, 1.1)
        shift = random.normal(0, 0.08, 2)
    angle = random.normal(0, 0.06) if random.random() < _UPRIGHT else random.uniform(0, math.pi)
    stretch = view * np.exp(random.normal(0, 0.07, 2)) * (random.integers(2, size=2) * 2 - 1)
    cosine = math.cos(angle)
    sine = math.sin(angle)
    turn = np.array([[cosine, -sine], [sine / _ASPECT, cosine / _ASPECT]])
    return np.column_stack([turn * stretch, shift])
