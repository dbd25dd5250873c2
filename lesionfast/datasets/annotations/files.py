"""Annotation files, seen as one truth file for each image in them.

The source of such a file is the JSON's, then ``#`` and the image's number within it.
"""

import functools
import json
import posixpath
import re
import threading
from collections import Counter

from lesionfast.core.errors import ImageError
from lesionfast.core.types import Mask
from lesionfast.datasets.annotations.coco import is_coco, read_coco
from lesionfast.datasets.annotations.drawings import Drawing
from lesionfast.datasets.annotations.labelme import is_labelme, read_labelme
from lesionfast.datasets.listing import File, named
from lesionfast.files import storage
from lesionfast.files.failures import explained

_SOURCE = re.compile(r"(.+\.json)#(\d+)", re.IGNORECASE | re.DOTALL)
#: A COCO file for each split, at most.
_FILES_KEPT = 8
#: So that threads do not all parse one large file at once.
_PARSING = threading.Lock()


def annotations_in(file: File) -> list[File]:
    """A truth file for each annotated image in a JSON file; none if that is of another kind.

    Raises
    ------
    ImageError
        If the file is damaged.
    """
    own_name = posixpath.splitext(file.name)[0]
    images = [image for image, _ in _drawings(file.source)]
    # The name of a COCO file stands for a folder, since it often tells the split.
    names = [f"{own_name}/{_as_path(image)}" if image else f"{own_name}.png" for image in images]
    truths = [named(name, f"{file.source}#{number}") for number, name in enumerate(names)]
    uses = Counter((truth.folder, truth.stem) for truth in truths)
    return [
        truth._replace(name=truth.name if image else file.name)
        if uses[truth.folder, truth.stem] == 1
        else truth._replace(stem=f"{truth.stem}.{truth.extension}")  # X.jpg beside X.png
        for truth, image in zip(truths, images, strict=True)
    ]


def is_annotation(source: str) -> bool:
    """Whether a truth is one of `annotations_in`, and no picture."""
    return _SOURCE.fullmatch(source) is not None


def file_of(source: str) -> str:
    """The file that holds a truth of either kind."""
    return source.rpartition("#")[0] if is_annotation(source) else source


def read(source: str, labels: str | None) -> Mask:
    """The lesion of one of `annotations_in`, as it was drawn."""
    name, _, number = source.rpartition("#")
    drawings = _drawings(name)
    with explained(name):
        _, drawing = drawings[int(number)]
        return drawing.lesion(labels)


def _drawings(name: str) -> list[tuple[str | None, Drawing]]:
    """With the name of each one's image. A LabelMe file is itself named after its image."""
    with explained(name), _PARSING:
        return _parse(name, storage.stamp(name))


@functools.lru_cache(maxsize=_FILES_KEPT)
def _parse(name: str, stamp: storage.Stamp | None) -> list[tuple[str | None, Drawing]]:
    try:
        document = json.loads(storage.read(name))
    except ValueError as error:
        raise ImageError(f"is no valid JSON: {error}") from error
    try:
        if isinstance(document, dict) and is_coco(document):
            return [*read_coco(document)]
        if isinstance(document, dict) and is_labelme(document) and document["shapes"]:
            return [(None, read_labelme(document))]
    except KeyError as error:
        raise ImageError(f"an entry lacks its {error}") from error
    return []


def _as_path(image: str) -> str:
    parts = str(image).replace("\\", "/").split("/")
    return "/".join(part for part in parts if part not in ("", ".", ".."))
