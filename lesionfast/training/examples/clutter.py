"""What lies on skin and round it: pen marks, hair, rulers, backgrounds, frames and bars."""

import functools

import numpy as np
from PIL import Image, ImageDraw

from lesionfast.core.types import Field
from lesionfast.network.confidence import sigmoid
from lesionfast.samples import draw_hairs
from lesionfast.training.examples.canvas import (
    ACROSS,
    DOWN,
    HEIGHT,
    WIDTH,
    Random,
    blend,
    colour,
    flipped,
    log_uniform,
    noise,
)
from lesionfast.training.examples.objects import draw_object

_INKS = ((30, 35, 110), (25, 25, 45), (70, 40, 120), (40, 70, 150))
_HAIR_PATTERNS = 150
_RULER_PATTERNS = 50


def add_clutter(image: Field, mask: Field, random: Random) -> None:
    """Change an image in place, and its mask where that is hidden."""
    if random.random() < 0.07:
        _mark_with_pen(image, mask, random)
    if random.random() < 0.17:
        strands = flipped(_strands(int(random.integers(_HAIR_PATTERNS + _RULER_PATTERNS))), random)
        shade = random.uniform(0, 70) if random.random() < 0.85 else 230.0
        blend(image, shade, strands * random.uniform(0.5, 1))
    kind = random.random()
    if kind < 0.13:
        _add_dark_frame(image, mask, random)
    elif kind < 0.19:
        _add_background(image, mask, random)
    elif kind < 0.24:
        _add_bars(image, mask, random)


def _mark_with_pen(image: Field, mask: Field, random: Random) -> None:
    """Dots, dashes or a ring of ink round the lesion."""
    box = Image.fromarray(mask > 0.5).getbbox()
    if box is None:
        return
    gap = random.uniform(0.2, 0.7) * max(box[2] - box[0], box[3] - box[1]) + 3
    ring = 2 * (np.array(box) + gap * np.array([-1, -1, 1, 1]) * random.uniform(0.7, 1.3, 4))
    marks = Image.new("F", (2 * WIDTH, 2 * HEIGHT))
    count = int(random.integers(2, 12))
    width = int(random.integers(2, 8))
    for start in np.arange(count) * 360 / count + random.uniform(0, 360):
        end = start + random.uniform(0.1, 1.1) * 360 / count
        ImageDraw.Draw(marks).arc(ring.tolist(), start, end, 1, width)
    opacity = (random.uniform(0.4, 0.9) + 0.15 * noise(random, 24)).clip(0, 1)
    ink = colour(_INKS[random.integers(len(_INKS))])
    blend(image, ink, np.asarray(marks.reduce(2)) * opacity * (1 - mask))


@functools.cache
def _strands(seed: int) -> Field:
    """The opacity of some hairs, or of a ruler's marks."""
    random = np.random.default_rng(seed)
    shape = (4 * HEIGHT, 4 * WIDTH)
    if seed < _HAIR_PATTERNS:
        hairs = draw_hairs(random, shape, int(random.integers(2, 32)), int(random.integers(1, 5)))
        return np.asarray(Image.fromarray(hairs).reduce(4))
    ruler = Image.new("F", shape[::-1])
    top, gap, length = random.integers([0, 8, 8], [90, 40, 50]).tolist()
    for left in range(0, shape[1], gap):
        ImageDraw.Draw(ruler).line([left, top, left, top + length], 1, gap // 4)
    return np.asarray(ruler.rotate(random.uniform(0, 360)).reduce(4))


def _add_dark_frame(image: Field, mask: Field, random: Random) -> None:
    """A dermoscope's round field of view."""
    down = DOWN * (1 if random.random() < 0.5 else WIDTH / HEIGHT) + random.normal(0, 0.04)
    outward = np.hypot(down, ACROSS + random.normal(0, 0.04))
    fade = (outward - random.uniform(0.72, 1.2)) / log_uniform(random, 0.012, 0.16)
    blend(image, random.uniform(0, 25), sigmoid(2 * fade))
    mask *= fade < 0.35


def _add_background(image: Field, mask: Field, random: Random) -> None:
    """The edge of a limb, with a shadow or something else behind it."""
    angle = random.uniform(0, 2 * np.pi)
    outward = float(np.cos(angle)) * ACROSS + float(np.sin(angle)) * DOWN
    if random.random() < 0.3:
        outward = abs(outward)
    beyond = outward + 0.08 * noise(random, 3) - random.uniform(0.35, 0.9)
    if (mask * (beyond > -0.05)).any():
        return
    image *= 1 - random.uniform(0, 0.5) * np.exp(np.minimum(beyond, 0) / random.uniform(0.03, 0.3))
    behind = draw_object(random) if random.random() < 0.5 else colour(random.uniform(0, 255, 3))
    blend(image, behind * random.uniform(0.1, 1), (beyond * log_uniform(random, 8, 60)).clip(0, 1))


def _add_bars(image: Field, mask: Field, random: Random) -> None:
    """Narrow margins, such as those that are not flat enough to be cut off."""
    top, left, bottom, right = random.integers(1, 12, 4) * (random.random(4) < 0.6)
    is_bar = np.ones(mask.shape, bool)
    is_bar[top : HEIGHT - bottom, left : WIDTH - right] = False
    shades = [np.zeros(3), np.full(3, 255), random.uniform(0, 255, 3)]
    blend(image, colour(shades[random.integers(3)]), is_bar.astype(np.float32))
    mask[is_bar] = 0
