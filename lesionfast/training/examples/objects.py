"""Pictures without skin: photographs in the public domain, and drawn shapes, fur and text."""

import functools
import math
import string

import numpy as np
from PIL import Image, ImageDraw, ImageFont, ImageOps
from skimage import data

from lesionfast.core.types import Field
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
    to_planes,
)

#: Those that come with scikit-image and are CC0 or in the public domain. Its cat is kept for tests.
PHOTOGRAPHS = (
    *("astronaut", "coffee", "rocket", "hubble_deep_field", "camera", "coins"),
    *("astronaut", "coffee", "rocket", "brick", "grass", "gravel", "text", "clock"),
    *("immunohistochemistry", "retina", "cell"),
)
_DRAWN_SIZE = (2 * WIDTH, 2 * HEIGHT)
_DRAWINGS = 1800


def draw_object(random: Random) -> Field:
    """A (3, height, width) picture from 0 to 255, often of two things one in front of the other."""
    image = _draw_one(random)
    if random.random() < 0.35:
        blend(image, _draw_one(random), (6 * noise(random, int(random.integers(2, 6)))).clip(0, 1))
    return image


def _draw_one(random: Random) -> Field:
    kind = random.random()
    if kind < 0.08:
        return _draw_pattern(random)
    if kind < 0.55:
        picture = _photograph(
            PHOTOGRAPHS[random.integers(len(PHOTOGRAPHS))], int(random.integers(3))
        )
        least_share = 0.2
    else:
        picture = _drawing(int(random.integers(_DRAWINGS)))
        least_share = 0.5
    width, height = np.multiply(picture.size, log_uniform(random, least_share, 1))
    left, top = random.random(2) * (picture.width - width, picture.height - height)
    box = (left, top, left + width, top + height)
    if random.random() < 0.3:
        planes = to_planes(picture.resize((HEIGHT, WIDTH), Image.Resampling.BILINEAR, box)).mT
    else:
        planes = to_planes(picture.resize((WIDTH, HEIGHT), Image.Resampling.BILINEAR, box))
    return _recoloured(np.ascontiguousarray(flipped(planes, random)), random)


def _recoloured(image: Field, random: Random) -> Field:
    """As it is, or in other colours, which may be those of skin."""
    kind = random.random()
    if kind < 0.15:
        return image[random.permutation(3)]
    if kind < 0.25:
        return 255 - image
    if kind < 0.55:
        light = colour([225, 185, 155]) * colour(random.uniform(0.8, 1.1, 3))
        dark = colour([70, 45, 35]) * random.uniform(0.1, 1.6)
        blend(image, dark + (light - dark) * image.mean(axis=0) / 200, random.uniform(0.6, 1))
    return image


def _draw_pattern(random: Random) -> Field:
    """Stripes, checks or coloured clouds."""
    if random.random() < 0.4:
        cells = int(log_uniform(random, 3, HEIGHT))
        clouds = np.stack([noise(random, cells) for _ in range(3)])
        return np.asarray(128 + random.uniform(25, 80) * clouds).clip(0, 255)
    angle = random.uniform(0, math.pi) if random.random() < 0.5 else 0
    frequency = log_uniform(random, 4, 80)
    waves = np.sin(frequency * (math.cos(angle) * ACROSS + math.sin(angle) * DOWN))
    if random.random() < 0.5:
        waves *= np.sin(frequency * (math.cos(angle) * DOWN - math.sin(angle) * ACROSS))
    shares = (0.5 + log_uniform(random, 0.5, 20) * waves).clip(0, 1)
    first, second = (colour(random.uniform(0, 255, 3)) for _ in range(2))
    return np.asarray(first + (second - first) * shares)


@functools.cache
def _photograph(name: str, turns: int) -> Image.Image:
    """A photograph, or the middle of it turned by a multiple of 30 degrees."""
    picture = ImageOps.contain(Image.fromarray(getattr(data, name)()).convert("RGB"), (400, 400))
    if not turns:
        return picture
    return ImageOps.crop(picture.rotate(30 * turns, Image.Resampling.BILINEAR), 55)


@functools.cache
def _drawing(seed: int) -> Image.Image:
    random = np.random.default_rng(seed)
    return (_draw_shapes, _draw_text, _draw_fur)[seed % 3](random)


def _any_colour(random: Random) -> tuple[int, ...]:
    saturation = random.random()
    levels = saturation * random.uniform(0, 255, 3) + (1 - saturation) * random.uniform(0, 255)
    return tuple(levels.astype(int).tolist())


def _draw_shapes(random: Random) -> Image.Image:
    """Discs, boxes, polygons and lines that hide one another, as things in a room do."""
    picture = Image.new("RGB", _DRAWN_SIZE, _any_colour(random))
    draw = ImageDraw.Draw(picture)
    for _ in range(int(log_uniform(random, 4, 300))):
        centre = random.random(2) * _DRAWN_SIZE
        radii = log_uniform(random, 4, 70) * random.uniform(0.4, 1.4, 2)
        box = [*(centre - radii), *(centre + radii)]
        corners = (centre + 2 * radii * random.uniform(-1, 1, (4, 2))).ravel().tolist()
        kind = random.integers(4)
        if kind == 0:
            draw.ellipse(box, _any_colour(random))
        elif kind == 1:
            draw.rectangle(box, _any_colour(random))
        elif kind == 2:
            draw.polygon(corners, _any_colour(random))
        else:
            draw.line(corners, _any_colour(random), int(random.integers(1, 5)))
    return picture


def _draw_text(random: Random) -> Image.Image:
    is_page = random.random() < 0.6
    paper = (int(random.integers(200, 256)),) * 3 if is_page else _any_colour(random)
    ink = (int(random.integers(0, 80)),) * 3 if is_page else _any_colour(random)
    picture = Image.new("RGB", _DRAWN_SIZE, paper)
    size = int(log_uniform(random, 5, 70))
    letters = list(string.ascii_letters + string.digits + 12 * " ")
    lines = (
        "".join(random.choice(letters, int(random.uniform(200, 500) / size) + 1))
        for _ in range(int(random.uniform(0.3, 1) * picture.height / size) + 1)
    )
    corner = tuple(random.uniform(0, 40, 2))
    ImageDraw.Draw(picture).text(corner, "\n".join(lines), ink, ImageFont.load_default(size))
    return picture


def _draw_fur(random: Random) -> Image.Image:
    """A striped coat of short hairs, often with eyes."""
    shape = _DRAWN_SIZE[::-1]
    shades = 0.25 * noise(random, 4, shape) + 0.25 * noise(
        random, int(random.integers(8, 24)), shape
    )
    tint = np.array([170, 135, 105]) * random.uniform(0.85, 1.15, 3)
    coat = (np.exp(shades * random.uniform(0.6, 1.5))[..., None] * tint).clip(0, 255)
    picture = Image.fromarray(coat.astype(np.uint8))
    draw = ImageDraw.Draw(picture)
    angles = random.uniform(0, 7) + noise(random, 4, shape)
    rows, columns = random.integers(0, shape, (2500, 2)).T
    ends = columns + 1j * rows + random.uniform(5, 20) * np.exp(1j * angles[rows, columns])
    hairs = (coat[rows, columns] * random.uniform(0.65, 1.35, (len(rows), 1))).astype(int)
    for row, column, end, hair in zip(rows, columns, ends, hairs.tolist(), strict=True):
        draw.line([column, row, end.real, end.imag], tuple(hair))
    radius = random.uniform(6, 28)
    iris = _any_colour(random)
    for centre in random.uniform(0.15, 0.85, (random.integers(4), 2)) * _DRAWN_SIZE:
        rings = [(1.2, (30, 22, 18)), (1, iris), (random.uniform(0.3, 0.9), (10, 10, 10))]
        for share, fill in rings:
            draw.circle(centre.tolist(), share * radius, fill)
        draw.circle((centre - radius / 3).tolist(), radius / 7, (230, 230, 230))
    return picture
