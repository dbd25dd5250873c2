"""Images that nothing was tuned to."""

import os
from pathlib import Path

import numpy as np
from PIL import Image

from lesionfast.samples import draw_lesion

SIZES = {"64x64": (64, 64), "0.3 MP": (480, 640), "3 MP": (1500, 2000), "30 MP": (4740, 6330)}


def photograph(shape):
    path = sorted(Path(os.environ["LESIONFAST_DATA"], "large/images").iterdir())[1]
    return np.asarray(Image.open(path).resize(shape[::-1], Image.Resampling.BICUBIC))


def kinds(shape):
    photo = photograph(shape)
    return {
        "photo": photo,
        "noise": np.random.default_rng(0).integers(0, 256, photo.shape, np.uint8),
        "flat": np.full_like(photo, 180),
        "hair": draw_lesion(7, shape, hairs=300).image,
        "tiny": draw_lesion(8, shape, radius=0.01).image,
        "filling": draw_lesion(9, shape, radius=0.7).image,
        "grey": photo[..., 1].copy(),
        "float": photo / np.float32(255),
        "strided": photograph((2 * shape[0], 2 * shape[1]))[::2, ::2],
    }
