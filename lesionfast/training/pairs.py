"""Checking and loading photographs with their masks."""

import os
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from lesionfast.batch.inputs import Inputs
from lesionfast.batch.pool import map_in_order
from lesionfast.core.errors import FolderError, ImageError
from lesionfast.core.photo import Photo
from lesionfast.core.types import Mask
from lesionfast.datasets.listing import File
from lesionfast.datasets.problems import Problem, summarise
from lesionfast.datasets.truth import TruthOptions, problem_with
from lesionfast.evaluation.pairing import MaskFolder, as_files
from lesionfast.files.images import open_photo

_Path = str | os.PathLike[str]

#: Finer than the network's input, so that augmentation can zoom in.
STORED_SHAPE = (144, 192)
#: These mean damaged or mismatched data, which is better mended than trained round.
_FATAL = ("unreadable", "wrong_size")


class Pair(NamedTuple):
    name: str
    #: Where the photograph and its mask are read from.
    source: str
    truth: str

    def open(self, options: TruthOptions) -> tuple[Photo, Mask]:
        photo = open_photo(self.source)
        return photo, options.read(self.truth, photo.shape, photo.orientation).mask


class TrainingSet(NamedTuple):
    pairs: list[Pair]
    #: (n, 4, height, width): red, green, blue and the mask, from 0 to 255. All are landscape.
    pixels: NDArray[np.uint8]
    #: What was left out, and why.
    problems: list[Problem]


def load_training_set(
    images: _Path,
    masks: _Path,
    options: TruthOptions,
    column: str | None = None,
    root: _Path | None = None,
) -> TrainingSet:
    """The photographs whose masks are beyond doubt, in the order of their names."""
    photographs = as_files(Inputs(column, root).find(images))
    pairs, problems = _find_pairs(photographs, MaskFolder.open(masks), options)
    pixels = np.empty((len(pairs), 4, *STORED_SHAPE), np.uint8)

    def load(pair: Pair) -> NDArray[np.uint8] | Problem:
        try:
            return _planes(*pair.open(options))
        except ImageError as error:
            return problem_with(pair.name, error)

    usable: list[Pair] = []
    for pair, loaded in zip(pairs, map_in_order(load, pairs), strict=True):
        if isinstance(loaded, Problem):
            problems.append(loaded)
        else:
            pixels[len(usable)] = loaded
            usable.append(pair)
    pixels = pixels[: len(usable)]

    fatal = [f"{each.name} {each.detail}" for each in problems if each.kind in _FATAL]
    if fatal:
        raise FolderError("\n  ".join(["some images cannot be trained on:", *fatal]))
    if len(usable) < 2:
        cause = f"training needs at least two pairs, but {images} has {len(usable)}"
        raise FolderError("\n  ".join([cause, *summarise(problems)]))
    if not pixels[:, 3].any():
        raise FolderError(f"all masks in {masks} are empty")
    return TrainingSet(usable, pixels, problems)


def _find_pairs(
    photographs: list[File], folder: MaskFolder, options: TruthOptions
) -> tuple[list[Pair], list[Problem]]:
    pairing = folder.pair_truth(photographs, options)
    rejected = set()
    if run := folder.run:
        records = run.records().values()
        rejected = {run / each.mask for each in records if each.mask and each.review == "rejected"}
    pairs = []
    for photograph in sorted(photographs):
        truth = pairing.truths.get(photograph.name)
        if truth and truth.source in rejected:
            pairing.problems.append(Problem("unused", truth.name, "was rejected in a review"))
        elif truth:
            pairs.append(Pair(photograph.name, photograph.source, truth.source))
    return pairs, pairing.problems


def _planes(photo: Photo, mask: Mask) -> NDArray[np.uint8]:
    is_portrait = photo.shape[0] > photo.shape[1]
    shape = STORED_SHAPE[::-1] if is_portrait else STORED_SHAPE
    planes = np.concatenate([photo.resized(shape)[0], Photo.from_array(mask).resized(shape)[0][:1]])
    return planes.swapaxes(1, 2) if is_portrait else planes
