"""What other lights, cameras and files do to a picture."""

import io

import numpy as np
from PIL import Image

from lesionfast.core.types import Field, Planes
from lesionfast.training.examples.canvas import (
    HEIGHT,
    WIDTH,
    Random,
    blend,
    log_uniform,
    noise,
    to_picture,
)

_DARK_SKIN = np.array([0.72, 0.6, 0.52])


def relight(image: Field, random: Random) -> Field:
    """Another contrast, saturation, colour cast, skin tone, exposure and shading."""
    gains = np.exp(random.normal(0, 0.06, 3) + random.normal(-0.05, 0.12))
    if random.random() < 0.2:
        gains *= _DARK_SKIN ** random.uniform(0.3, 1.6)
    saturation = random.uniform(0.7, 1.3) if random.random() > 0.02 else 0
    mixing = 255 * gains[:, None] * (saturation * np.eye(3) + (1 - saturation) / 3)
    gamma = float(np.exp(random.normal(0, 0.18)))
    shares = np.exp(gamma * np.log(np.maximum(image, 0.25) / 255))
    lit = (mixing.astype(np.float32) @ shares.reshape(3, -1)).reshape(image.shape)
    if random.random() < 0.45:
        lit *= 1 + random.uniform(0, 0.14) * noise(random, int(random.integers(2, 5)))
    return np.asarray(lit)


def record(image: Field, random: Random) -> Planes:
    """Bytes, at times with noise, blur, coarse colour or the artefacts of JPEG."""
    if random.random() < 0.2:
        image += random.uniform(0, 4) * noise(random, WIDTH)
    if random.random() < 0.3:  # A close-up of a large photograph is sharper than the stored pairs.
        neighbours = image[:, :-2, 1:-1] + image[:, 2:, 1:-1]
        neighbours += image[:, 1:-1, :-2] + image[:, 1:-1, 2:]
        blend(image[:, 1:-1, 1:-1], neighbours / 4, random.uniform(-0.8, 0.6))
    levels = (image + 0.5).clip(0, 255).astype(np.uint8)
    kind = random.random()
    if kind > 0.22:
        return levels
    picture = to_picture(levels)
    if kind < 0.08:
        picture = _compressed(picture, int(random.integers(50, 95)))
    elif kind < 0.16:  # As a JPEG is when it is decoded at a reduced scale.
        luma, *chroma = picture.convert("YCbCr").split()
        coarse = [_coarser(plane, random.uniform(0.5, 0.9)) for plane in chroma]
        picture = Image.merge("YCbCr", [luma, *coarse]).convert("RGB")
    else:  # As the close-up of a few pixels is.
        picture = _coarser(picture, log_uniform(random, 0.3, 0.8))
    return np.ascontiguousarray(np.moveaxis(np.asarray(picture), -1, 0))


def _coarser(picture: Image.Image, share: float) -> Image.Image:
    small = picture.resize((round(share * WIDTH), round(share * HEIGHT)), Image.Resampling.BILINEAR)
    return small.resize(picture.size, Image.Resampling.BOX)


def _compressed(picture: Image.Image, quality: int) -> Image.Image:
    file = io.BytesIO()
    picture.save(file, "JPEG", quality=quality)
    return Image.open(file)
