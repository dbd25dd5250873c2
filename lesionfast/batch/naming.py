"""What the outputs of each image are called."""

import hashlib
import os
import posixpath
from collections import Counter

from lesionfast.batch.inputs import Input
from lesionfast.batch.journal import Records
from lesionfast.core.errors import FolderError
from lesionfast.files.names import folded


def plan(
    photos: list[Input], records: Records, shard: tuple[int, int], overwrite: bool
) -> list[tuple[Input, str]]:
    """This shard's photographs and stems. Each keeps the name that an earlier run gave it."""
    known = {record.source: record.image for record in records.values()}
    photos = [
        photo
        if known.get(photo.source, photo.image) == photo.image
        else photo._replace(image=known[photo.source])
        for photo in photos
    ]
    uses = Counter(photo.image for photo in photos)
    for photo in photos:
        if photo.source not in known and (before := records.get(photo.image)):
            has_moved = not before.mask or before.matches(photo.stamp)
            if uses[photo.image] > 1 or not (has_moved or overwrite):
                advice = (
                    ""
                    if uses[photo.image] > 1
                    else ", or pass --overwrite, which keeps corrections"
                )
                raise FolderError(
                    f"the output folder has the mask of another {photo.image}, from "
                    f"{before.source}. Choose another output folder{advice}"
                )
    del known
    stems = distinct_stems(
        [photo.image for photo in photos] + [image for image in records if image not in uses]
    )
    return [
        (photo, stem)
        for photo, stem in zip(photos, stems, strict=False)
        if shard[1] == 1 or shard_of(photo.image, shard[1]) == shard[0]
    ]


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


def shard_of(image: str, count: int) -> int:
    """From 1 to `count`. It depends on the name alone, so new files move no others."""
    return int(digest(image), 16) % count + 1


def _with_hash(image: str) -> str:
    return f"{image}-{digest(image)}"


def digest(image: str) -> str:
    return hashlib.sha256(os.fsencode(image)).hexdigest()[:8]
