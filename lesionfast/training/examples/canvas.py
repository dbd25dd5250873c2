"""What all kinds of example share: float planes at the network's size, and random fields."""

import math

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from lesionfast.core.types import Field, Shape
from lesionfast.network.unet import INPUT_SHAPE

Random = np.random.Generator
#: (n, 4, height, width) red, green, blue and the mask, from 0 to 255.
Pairs = NDArray[np.uint8]

HEIGHT, WIDTH = INPUT_SHAPE
#: The pixels' places from the centre, in half widths.
DOWN = ((np.arange(HEIGHT, dtype=np.float32) + 0.5 - HEIGHT / 2) * (2 / WIDTH))[:, None]
ACROSS = (np.arange(WIDTH, dtype=np.float32) + 0.5 - WIDTH / 2) * (2 / WIDTH)


def log_uniform(random: Random, least: float, most: float) -> float:
    return math.exp(random.uniform(math.log(least), math.log(most)))


def noise(random: Random, cells: int, shape: Shape = INPUT_SHAPE) -> Field:
    """A smooth random field of about unit variance, with so many cells a side."""
    coarse = Image.fromarray(random.standard_normal((cells, cells), np.float32))
    return np.asarray(coarse.resize(shape[::-1], Image.Resampling.BILINEAR))


def colour(levels: object) -> Field:
    """Three levels, shaped to combine with (3, height, width) planes."""
    return np.asarray(levels, np.float32).reshape(3, 1, 1)


def blend(image: Field, top: Field | float, opacity: Field | float) -> None:
    """Lay something over an image, in place."""
    image += (top - image) * opacity


def to_planes(picture: Image.Image) -> Field:
    return np.moveaxis(np.asarray(picture), -1, 0).astype(np.float32, order="C")


def to_picture(planes: NDArray[np.uint8]) -> Image.Image:
    """Three planes as RGB, or four as CMYK, which Pillow resamples without regard to alpha."""
    mode = "RGB" if len(planes) == 3 else "CMYK"
    return Image.merge(mode, [Image.fromarray(plane) for plane in planes])


def flipped(planes: Field, random: Random) -> Field:
    down, across = random.integers(2, size=2) * 2 - 1
    return planes[..., ::down, ::across]
