"""The photographs that the recipe learns from, and which of them it holds out."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from lesionfast.training.pairs import STORED_SHAPE

#: Every tenth photograph from a phone, by patient, is held out.
_PHONE_HOLDOUT = 10


def dermoscopic_names(data: Path, folder: str = "train") -> tuple[list[str], list[str]]:
    """The ids of a folder to learn from, and those held out.

    The 200 that the first weights never saw stay out, since the recipe starts from those weights.
    """
    every = _names(data / "train")
    held = {every[index] for index in np.random.default_rng(0).permutation(len(every))[:200]}
    names = _names(data / folder)
    return [name for name in names if name not in held], [name for name in names if name in held]


def phone_names(data: Path) -> tuple[list[str], list[str]]:
    """The ids of `phone` to learn from, and those held out. No patient is in both."""
    names = _names(data / "phone")
    held = [name for name in names if int(name.split("_")[1]) % _PHONE_HOLDOUT == 0]
    return [name for name in names if name not in held], held


def read_image(folder: Path, name: str) -> Image.Image:
    return Image.open(folder / "images" / f"{name}.jpg").convert("RGB")


def mask_path(masks: Path, name: str) -> Path:
    return masks / f"{name}_segmentation.png"


def read_pair(folder: Path, name: str, masks: Path | None = None) -> Image.Image:
    """A photograph with its mask as the alpha channel."""
    pair = read_image(folder, name)
    mask = Image.open(mask_path(masks or folder / "masks", name))
    pair.putalpha(mask.convert("L"))
    return pair


def _names(folder: Path) -> list[str]:
    return sorted(path.stem for path in (folder / "images").glob("*.jpg"))


def stored(pairs: Iterable[Image.Image]) -> NDArray[np.uint8]:
    """Pairs as `lesionfast.training` holds them: (n, 4, height, width), stretched to one shape."""
    size = STORED_SHAPE[::-1]
    return np.array(
        [[plane.resize(size, Image.Resampling.HAMMING) for plane in pair.split()] for pair in pairs]
    )
