"""The drawings in a COCO file, as polygons or run lengths."""

from collections import defaultdict
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from lesionfast.core.errors import ImageError
from lesionfast.core.types import Mask, Shape
from lesionfast.datasets.annotations.drawings import (
    Drawing,
    Region,
    fill_polygons,
    outlined_labels,
    says_lesion,
)
from lesionfast.files.coco import decompress_counts


def is_coco(document: dict[str, Any]) -> bool:
    return all(isinstance(document.get(key), list) for key in ("images", "annotations"))


def read_coco(document: dict[str, Any]) -> list[tuple[str, Drawing]]:
    """Each annotated image's name and drawing. Tools also list those that nobody has done yet."""
    labels = {each["id"]: str(each["name"]) for each in document.get("categories", ())}
    regions = defaultdict[str, list[Region]](list)
    for annotation in document["annotations"]:
        category = annotation.get("category_id")
        region = Region(labels.get(category, str(category)), _drawer(annotation))
        regions[str(annotation["image_id"])].append(region)
    used = list(map(outlined_labels, regions.values()))
    mixes_labels = any(len(each) > 1 or any(map(says_lesion, each)) for each in used)
    images = {str(image["id"]): image for image in document["images"]}
    if len(images) < len(document["images"]):
        raise ImageError("several images have one id, as when files are merged")
    return [
        (image["file_name"], Drawing(_shape_of(image), regions[image_id], mixes_labels))
        for image_id, image in images.items()
        if image_id in regions
    ]


def _shape_of(image: dict[str, Any]) -> Shape:
    return int(image["height"]), int(image["width"])


def _drawer(annotation: dict[str, Any]) -> Callable[[Shape], Mask] | None:
    segmentation = annotation.get("segmentation")
    if not segmentation:
        return None
    if isinstance(segmentation, dict):
        return partial(_fill_runs, segmentation)
    is_nested = isinstance(segmentation[0], list)
    polygons = [each for each in segmentation if each] if is_nested else [segmentation]
    return partial(fill_polygons, polygons) if polygons else None


def _fill_runs(segmentation: dict[str, Any], shape: Shape) -> Mask:
    """The runs go down the columns, background first."""
    counts = segmentation["counts"]
    if isinstance(counts, str):
        counts = decompress_counts(counts)
    height, width = shape
    if tuple(segmentation["size"]) != shape or sum(counts) != height * width or min(counts) < 0:
        raise ImageError(f"the run lengths do not fit an image of {width}x{height}")
    is_lesion = np.arange(len(counts)) % 2 == 1
    return np.repeat(is_lesion, counts).reshape(width, height).T
