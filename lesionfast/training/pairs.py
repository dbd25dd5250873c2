"""Checking and loading images with their masks."""

from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from lesionfast.batch.folder import RunFolder
from lesionfast.batch.pool import map_in_order
from lesionfast.core.errors import FolderError, ImageError
from lesionfast.core.photo import Photo
from lesionfast.evaluation.pairing import image_names, pair_with_truth
from lesionfast.files.images import open_photo
from lesionfast.files.masks import read_mask

#: Finer than the network's input, so that augmentation can zoom in.
STORED_SHAPE = (144, 192)


class Pairs(NamedTuple):
    names: list[str]
    #: (n, 4, height, width): red, green, blue and the mask, from 0 to 255. All are landscape.
    pixels: NDArray[np.uint8]


def load_pairs(images: Path, masks: Path) -> Pairs:
    """All pairs, or an error that names each image which cannot be used.

    Of a run's masks, those that were rejected in a review are left out.
    """
    run = RunFolder.holding(masks)
    pairing = pair_with_truth(image_names(images), Path(run / "masks") if run else masks)
    rejected = (
        {Path(run / str(each.mask)) for each in run.records().values() if each.review == "rejected"}
        if run
        else set()
    )
    problems = [f"{each.name} {each.detail}" for each in pairing.problems if each.kind != "no_mask"]
    names = sorted(name for name, mask in pairing.truths.items() if mask not in rejected)
    pixels = np.empty((len(names), 4, *STORED_SHAPE), np.uint8)

    def load(index: int) -> str | None:
        try:
            pixels[index] = _load(images / names[index], pairing.truths[names[index]])
        except ImageError as error:
            return str(error)
        return None

    problems += filter(None, map_in_order(load, range(len(names))))
    if problems:
        raise FolderError("\n  ".join(["some images cannot be trained on:", *problems]))
    if len(names) < 2:
        raise FolderError(f"training needs at least two pairs, but {images} has {len(names)}")
    if not pixels[:, 3].any():
        raise FolderError(f"all masks in {masks} are empty")
    return Pairs(names, pixels)


def _load(image: Path, truth: Path) -> NDArray[np.uint8]:
    photo, mask = open_photo(image), read_mask(truth).mask
    if mask.shape != photo.shape:
        raise ImageError(f"{image} has shape {photo.shape}, but {truth} {mask.shape}")
    is_portrait = photo.shape[0] > photo.shape[1]
    shape = STORED_SHAPE[::-1] if is_portrait else STORED_SHAPE
    planes = np.concatenate([photo.resized(shape)[0], Photo.from_array(mask).resized(shape)[0][:1]])
    return planes.swapaxes(1, 2) if is_portrait else planes
