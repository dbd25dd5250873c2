"""What the outputs of each image are called."""

import hashlib
import os
import posixpath
from collections import Counter

from lesionfast.files.names import folded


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
    return int(_digest(image), 16) % count + 1


def _with_hash(image: str) -> str:
    return f"{image}-{_digest(image)}"


def _digest(image: str) -> str:
    return hashlib.sha256(os.fsencode(image)).hexdigest()[:8]
