"""Listing the files under a folder."""

import os
from collections.abc import Iterator
from pathlib import Path, PurePath

from lesionfast.errors import FolderError
from lesionfast.files.images import SUFFIXES


def is_image_name(name: str) -> bool:
    return PurePath(name).suffix.lower() in SUFFIXES


def walk_files(folder: Path, skip: frozenset[str] = frozenset()) -> Iterator[str]:
    """Paths of the files at any depth, in a fixed order, without hidden ones.

    Linked folders are followed, once each. `skip` holds the real paths of folders to leave out.
    """

    def refuse(error: OSError) -> None:
        raise FolderError(f"{error.filename}: {error.strerror}") from error

    seen = set(skip)
    for parent, folders, names in os.walk(folder, onerror=refuse, followlinks=True):
        if (real := os.path.realpath(parent)) in seen:
            folders.clear()
            continue
        seen.add(real)
        folders[:] = sorted(name for name in folders if not name.startswith("."))
        yield from (f"{parent}{os.sep}{name}" for name in sorted(names) if not name.startswith("."))
