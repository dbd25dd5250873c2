"""Data sets on disk, made from the names of their files."""

import functools
from pathlib import PurePosixPath

import numpy as np
from PIL import Image

from lesionfast.batch.inputs import Inputs
from lesionfast.datasets.pattern import Pattern
from lesionfast.evaluation.pairing import MaskFolder, as_files
from lesionfast.samples import draw_lesion
from tests.helpers import encoded


@functools.cache
def picture(kind, extension):
    image, mask = draw_lesion(0, (48, 64))
    pixels = {"photo": image, "grey": image[..., 1], "mask": mask * np.uint8(255)}[kind]
    return encoded(pixels, Image.registered_extensions()[extension.lower()])


def write(root, kind, *names):
    """Readers ignore the name at each file's end, which keeps the files from being copies."""
    for name in names:
        path = root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(picture(kind, PurePosixPath(name).suffix) + name.encode())


def paired(root, photos=".", truth=".", pattern=None):
    """The photographs found, their truth, and the problems. Files are named from the root."""

    def relative(source):
        return source.removeprefix(f"{root}/")

    inputs = Inputs().find(root / photos)
    folder = MaskFolder.open(root / truth)
    pattern = pattern and Pattern.parse(pattern)
    pairing = folder.pair(as_files(inputs), folder.truths(pattern), pattern)
    names = {each.image: relative(each.source) for each in inputs}
    truths = {names[image]: relative(file.source) for image, file in pairing.truths.items()}
    problems = {names.get(each.name, each.name): each.kind for each in pairing.problems}
    return set(names.values()), truths, problems
