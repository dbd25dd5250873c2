"""Skin with no lesion, or with several of any size, made of parts of the real pairs or drawn."""

import math

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageFilter

from lesionfast.core.types import Field, Shape
from lesionfast.network.unet import INPUT_SHAPE
from lesionfast.training.examples.canvas import (
    HEIGHT,
    WIDTH,
    Pairs,
    Random,
    blend,
    colour,
    flipped,
    log_uniform,
    noise,
    to_picture,
    to_planes,
)
from lesionfast.training.examples.views import skin_colour

_LIGHT_SKIN = colour([232, 192, 170])
#: Optical density in red, green and blue.
_MELANIN = colour([0.7, 0.95, 1.1])
#: A pasted lesion has at most this share of its skin's green, or it could not be seen from afar.
_FAINTEST_LESION = 0.78
#: Bare skin has no spot with less than this share of its light, which might be a small lesion.
_DARKEST_SKIN = 0.68
#: What differs more from a photograph's skin is a sticker or a frame.
_GREATEST_SHADE = 0.45
_MOST_PARTS = 3000
_PATCHES_PER_PAIR = 3
#: The lesions' widths, as shares of the scene's.
_SMALLEST = 0.012
_LARGEST = 0.2


class Scenes:
    """The lesions and the patches of bare skin that can be cut out of some pairs."""

    def __init__(self, pairs: Pairs, chosen: NDArray[np.int64]) -> None:
        random = np.random.default_rng(0)
        chosen = random.permutation(chosen)[:_MOST_PARTS]
        lesions = (_cut_lesion(pairs[index]) for index in chosen)
        patches = (_cut_skin(pairs[index], random) for index in chosen.repeat(_PATCHES_PER_PAIR))
        self._lesions = [lesion for lesion in lesions if lesion is not None]
        self._patches = [patch for patch in patches if patch is not None]

    def draw(self, random: Random, count: int) -> tuple[Field, list[Field]]:
        """An image with up to `count` lesions that do not touch, and the mask of each."""
        image = self._skin(random)
        typical = log_uniform(random, _SMALLEST, _LARGEST)
        is_real = bool(self._lesions) and random.random() < 0.65
        taken = np.zeros(INPUT_SHAPE, bool)
        masks = []
        for _ in range(count):
            width = max(typical * log_uniform(random, 0.7, 1.4), _SMALLEST) * WIDTH
            side = min(math.ceil(1.5 * width) + 2, HEIGHT)
            top, left = random.integers(0, (HEIGHT - side + 1, WIDTH - side + 1))
            place = np.s_[top : top + side, left : left + side]
            if taken[place].any():
                continue
            paint = self._paste_lesion if is_real else _draw_mole
            mask = np.zeros(INPUT_SHAPE, np.float32)
            mask[place] = paint(image[:, *place], width, random)
            taken |= mask > 0
            masks.append(mask)
        return image, masks

    def _skin(self, random: Random) -> Field:
        if self._patches and random.random() < 0.82:
            patch = self._patches[random.integers(len(self._patches))]
            is_tiled = random.random() < 0.5
            width = int(WIDTH * log_uniform(random, *((0.2, 1) if is_tiled else (1, 1.6))))
            size = (width, math.ceil(width * HEIGHT / WIDTH))
            tile = flipped(to_planes(patch.resize(size, Image.Resampling.BILINEAR)), random)
            missing = ((0, 0), (0, max(HEIGHT - size[1], 0)), (0, max(WIDTH - width, 0)))
            mode = "symmetric" if random.random() < 0.85 else "wrap"
            return np.pad(tile, missing, mode)[:, :HEIGHT, :WIDTH].copy()  # type: ignore[call-overload, no-any-return]
        density = random.uniform(0, 0.025) * noise(random, int(random.integers(4, 40)))
        density += random.uniform(0, 0.02) * noise(random, HEIGHT)
        density *= random.random() < 0.75
        return np.asarray(_LIGHT_SKIN * np.exp(-_MELANIN * (density + random.uniform(0, 0.5))))

    def _paste_lesion(self, patch: Field, width: float, random: Random) -> Field:
        """Paste a real lesion into the middle of a square patch, and return its mask."""
        picture, skin = self._lesions[random.integers(len(self._lesions))]
        side = patch.shape[-1]
        # The cut-out is 1.5 lesions wide. A margin lets it shrink by fractions of a pixel.
        fine = 4 if side < 12 else 1
        size = min(max(round(1.5 * width * fine), 2), side * fine)
        canvas = Image.new("CMYK", (side * fine,) * 2, (*skin.ravel().astype(int).tolist(), 0))
        corner = random.integers(0, side * fine - size + 1, 2)
        canvas.paste(picture.resize((size, size), Image.Resampling.BILINEAR), tuple(corner))
        planes = flipped(to_planes(canvas.reduce(fine)), random)
        mask = planes[3] / 255
        colours = planes[:3]
        if random.random() < 0.7:  # As if it had grown on this skin.
            colours = colours / skin * patch.mean(axis=(1, 2), keepdims=True)
        elif colours[1].min() > _FAINTEST_LESION * patch[1].mean():
            colours = colours * (patch[1].mean() / skin[1])
        opacity = mask
        if side >= 12 and random.random() < 0.6:
            soft = canvas.getchannel("K").reduce(max(side // 16, 2))
            feathered = np.asarray(soft.resize((side, side), Image.Resampling.BILINEAR))
            opacity = _oriented_like(planes, feathered) / np.float32(255)
        blend(patch, colours, opacity)
        return np.asarray(mask)


def _oriented_like(planes: Field, plane: NDArray[np.uint8]) -> NDArray[np.uint8]:
    """A plane flipped as the view `planes` is."""
    return plane[:: np.sign(planes.strides[-2]), :: np.sign(planes.strides[-1])]


def _draw_mole(patch: Field, width: float, random: Random) -> Field:
    """Draw a plain or mottled blob into a square patch, and return its mask."""
    side = patch.shape[-1]
    places = np.arange(side, dtype=np.float32) + 0.5 - side / 2
    down = (places[:, None] + random.uniform(-0.5, 0.5)) * log_uniform(random, 0.8, 1.35)
    across = places + random.uniform(-0.5, 0.5)
    angle = np.arctan2(down, across)
    roughness = max(random.uniform(-0.1, 0.22), 0)
    lobes = sum(roughness / k * np.cos(k * angle + random.uniform(0, 7)) for k in range(2, 7))
    depth = width / 2 * (1 + lobes) - np.hypot(down, across)
    softness = max(log_uniform(random, 0.01, 0.2) * width, 1)
    density = log_uniform(random, 0.3, 1.8) * (_MELANIN + colour(random.normal(0, 0.1, 3)))
    if random.random() < 0.5:
        density = density * (1 + random.uniform(0, 0.2) * noise(random, 6, (side, side)))
    blend(patch, patch * np.exp(-density), (depth / softness + 0.5).clip(0, 1))
    return np.asarray((depth + 0.5).clip(0, 1))


def _cut_lesion(pair: NDArray[np.uint8]) -> tuple[Image.Image, Field] | None:
    """A square of 1.5 times a clear, whole lesion's width, and the colour of its skin."""
    box = Image.fromarray(pair[3]).getbbox()
    if box is None or _reaches_edge(box, pair.shape[1:]) or pair[3, 4::8, 4::8].all():
        return None
    skin = np.maximum(skin_colour(pair), 1)
    if np.average(pair[1], weights=pair[3]) > _FAINTEST_LESION * skin[1].item():
        return None
    left, top, right, bottom = box
    side = round(1.5 * max(right - left, bottom - top))
    square = Image.new("CMYK", (side, side), (*skin.ravel().astype(int).tolist(), 0))
    square.paste(to_picture(pair), ((side - left - right) // 2, (side - top - bottom) // 2))
    square.thumbnail((HEIGHT, HEIGHT))
    return square, skin


def _reaches_edge(box: tuple[int, int, int, int], shape: Shape) -> bool:
    return 0 in box[:2] or box[2] == shape[1] or box[3] == shape[0]


def _cut_skin(pair: NDArray[np.uint8], random: Random) -> Image.Image | None:
    """The largest of some random patches that holds neither lesion nor any dark spot."""
    for share in np.linspace(0.6, 0.22, 24):
        height, width = (round(share * side) for side in pair.shape[1:])
        top, left = random.integers(0, (pair.shape[1] - height + 1, pair.shape[2] - width + 1))
        patch = pair[:, top : top + height, left : left + width]
        if patch[3].any():
            continue
        picture = to_picture(patch[:3])
        without_hair = picture.reduce(2).filter(ImageFilter.MedianFilter(3))
        shares = to_planes(without_hair) / np.maximum(skin_colour(pair), 30)
        is_even = shares.min(axis=(1, 2)) > _DARKEST_SKIN * shares.mean(axis=(1, 2))
        if is_even.all() and abs(shares - 1).max() < _GREATEST_SHADE:
            return picture
    return None
