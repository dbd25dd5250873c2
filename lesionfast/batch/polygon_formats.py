"""The files of COCO, YOLO segmentation and LabelMe, from images and their polygons."""

import itertools
import json
import os
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from lesionfast.batch.records import Record
from lesionfast.core.types import Points, Shape
from lesionfast.files.coco import encode_coco

_LABEL = "lesion"
#: The release of LabelMe whose fields we write. It warns of files from a newer major version.
_LABELME_VERSION = "5.0.0"


class Lesion(NamedTuple):
    """A lesion on the upright image."""

    #: One for each piece, as `files.polygons.to_polygons` gives them.
    polygons: list[Points]
    area: int
    score: float | None


class Annotated(NamedTuple):
    """An image and its lesions."""

    record: Record
    #: Its height and width when upright.
    shape: Shape
    lesions: list[Lesion]


def coco_file(images: Iterable[Annotated]) -> Iterator[bytes]:
    """One file for all images, in parts. The annotations come first, so that none is held."""
    entries: list[dict[str, Any]] = []

    def annotations() -> Iterator[dict[str, Any]]:
        numbers = itertools.count(1)
        for image_id, (record, (height, width), lesions) in enumerate(images, 1):
            entries.append(
                {"id": image_id, "file_name": record.image, "width": width, "height": height}
            )
            for lesion in lesions:
                yield {"id": next(numbers), "image_id": image_id} | _coco_entry(lesion)

    return encode_coco(annotations=annotations(), images=entries)


def _coco_entry(lesion: Lesion) -> dict[str, Any]:
    points = np.concatenate(lesion.polygons)
    corner = points.min(axis=0)
    return {
        "category_id": 1,
        "iscrowd": 0,
        "score": lesion.score,
        "area": lesion.area,
        "bbox": [*corner.tolist(), *np.ptp(points, axis=0).round(2).tolist()],
        "segmentation": [polygon.ravel().tolist() for polygon in lesion.polygons],
    }


def yolo_file(image: Annotated) -> bytes:
    """A line for each polygon: the class, then x and y as shares of the width and height."""
    lines = []
    for lesion in image.lesions:
        for polygon in lesion.polygons:
            shares = (polygon / image.shape[::-1]).ravel().tolist()
            lines.append("0" + " %.6f" * len(shares) % tuple(shares) + "\n")
    return "".join(lines).encode()


def yolo_description() -> bytes:
    """``data.yaml``, for photographs that are put in ``images/`` beside ``labels/``."""
    return f"train: images\nval: images\nnames:\n  0: {_LABEL}\n".encode()


def labelme_file(image: Annotated, path: Path) -> bytes:
    """The file to store at `path`. The polygons of one lesion share a group."""
    shapes = [
        {
            "label": _LABEL,
            "points": polygon.tolist(),
            "group_id": number,
            "shape_type": "polygon",
            "flags": {},
        }
        for number, lesion in enumerate(image.lesions, 1)
        for polygon in lesion.polygons
    ]
    height, width = image.shape
    content: dict[str, Any] = {
        "version": _LABELME_VERSION,
        "flags": {},
        "shapes": shapes,
        "imagePath": _image_path(image.record, path),
        "imageData": None,
        "imageHeight": height,
        "imageWidth": width,
    }
    return json.dumps(content).encode()


def _image_path(record: Record, path: Path) -> str:
    """From the annotation's folder to the photograph; its name alone if no path leads there."""
    source = Path(record.source)
    if source.is_file() and source.drive == path.drive:
        return Path(os.path.relpath(source, path.parent)).as_posix()
    return record.image.rpartition("/")[2]
