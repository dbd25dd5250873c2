"""What each image of a run is called, and its outputs. A name that was given is kept."""

import hashlib
import os
import posixpath
from collections import Counter
from collections.abc import Container, Iterator
from functools import cached_property

from lesionfast.batch.journal import Records
from lesionfast.batch.records import Record
from lesionfast.files.names import folded


class Stems:
    """Hands out what the names of outputs begin with, so that no two clash in any letter case."""

    def __init__(self, records: Records) -> None:
        self._records = records

    @cached_property
    def _taken(self) -> set[str]:
        return {folded(record.stem) for record in self._records.values() if record.stem}

    def for_new(self, images: list[str]) -> list[str]:
        """Each name without its suffix; if that clashes, with it; if that does too, with a hash.

        The result does not depend on which of these images another shard has done already.
        """
        if not images:
            return []
        new = set(images)
        everyone = images + [image for image in self._records if image not in new]
        stems = [posixpath.splitext(image)[0] for image in everyone]
        for lengthen in (str, _with_hash):
            keys = list(map(folded, stems))
            if len(set(keys)) == len(keys):
                break
            uses = Counter(keys)
            stems = [
                stem if uses[key] == 1 else lengthen(image)
                for stem, key, image in zip(stems, keys, everyone, strict=True)
            ]
        return [self._take(stem, image) for stem, image in zip(stems, images, strict=False)]

    def for_renamed(self, record: Record, image: str) -> str:
        """The stem of a record's outputs under another name."""
        had_suffix = record.stem != posixpath.splitext(record.image)[0]
        stem = image if had_suffix else posixpath.splitext(image)[0]
        if record.stem and folded(stem) == folded(record.stem):
            return record.stem  # On some disks, the two would be one file.
        return self._take(stem, image)

    def release(self, record: Record) -> None:
        """Free the stem of a record whose outputs have gone."""
        self._taken.discard(folded(record.stem or ""))

    def _take(self, stem: str, image: str) -> str:
        while folded(stem) in self._taken:
            stem = image if len(stem) < len(image) else _with_hash(stem)
        self._taken.add(folded(stem))
        return stem


def distinct_image(source: str, image: str, taken: Container[str]) -> str:
    """For a photograph whose name another has: that name below some of its own folders."""
    return next(name for name in _longer_names(source, image) if name not in taken)


def shard_of(image: str, count: int) -> int:
    """From 1 to `count`. It depends on the name alone, so new files move no others."""
    return 1 if count == 1 else int(_digest(image), 16) % count + 1


def _longer_names(source: str, image: str) -> Iterator[str]:
    parts = source.replace("::", "/").replace("\\", "/").split("/")
    for folder in reversed(parts[: -1 - image.count("/")]):
        if folder and not folder.startswith(".") and ":" not in folder:
            image = f"{folder}/{image}"
            yield image
    while True:
        image = f"{_digest(source)}/{image}"
        yield image


def _with_hash(image: str) -> str:
    return f"{image}-{_digest(image)}"


def _digest(image: str) -> str:
    return hashlib.sha256(os.fsencode(image)).hexdigest()[:8]
