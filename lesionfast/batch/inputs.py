"""Which photographs a run takes, and what their outputs are called."""

import hashlib
import os
import posixpath
import unicodedata
from collections import Counter
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from lesionfast.errors import FolderError
from lesionfast.files.walking import is_image_name, walk_files


class Input(NamedTuple):
    #: The absolute path.
    source: str
    #: The path below the inputs' common root, with forward slashes.
    image: str
    #: What the names of its outputs begin with.
    stem: str


def find_inputs(paths: Iterable[Path], own_folders: Iterable[Path]) -> list[Input]:
    """The named files and the images under the named folders, apart from the run's own outputs."""
    skip = frozenset(os.path.realpath(folder) for folder in own_folders)
    sources, roots = set[str](), []
    for path in (Path(os.path.abspath(path)) for path in paths):  # noqa: PTH100 - keeps links
        if any(path.resolve().is_relative_to(folder) for folder in skip):
            raise FolderError(f"{path} is among this run's outputs; choose another output folder")
        if path.is_dir():
            sources.update(filter(is_image_name, walk_files(path, skip)))
        else:
            sources.add(str(path))
        roots.append(path if path.is_dir() else path.parent)
    if not sources:
        raise FolderError("found no JPEG, PNG, TIFF, BMP or WebP files")
    root, ordered = os.path.commonpath(roots), sorted(sources)
    images = [Path(source).relative_to(root).as_posix() for source in ordered]
    return list(map(Input, ordered, images, distinct_stems(images)))


def folded(name: str) -> str:
    """One spelling for names that some file system, or some person, takes for the same."""
    return unicodedata.normalize("NFC", name).casefold()


def distinct_stems(images: list[str]) -> list[str]:
    """Each name without its suffix; if that clashes, with it; if that clashes too, with a hash."""
    stems = [posixpath.splitext(image)[0] for image in images]
    for lengthen in (str, _with_hash):
        uses = Counter(map(folded, stems))
        stems = [
            stem if uses[folded(stem)] == 1 else lengthen(image)
            for stem, image in zip(stems, images, strict=True)
        ]
    return stems


def _with_hash(image: str) -> str:
    return f"{image}-{hashlib.sha256(os.fsencode(image)).hexdigest()[:8]}"
