"""The drawing in a LabelMe file."""

import base64
import math
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from lesionfast.core.outline import Outline
from lesionfast.core.types import Mask, Shape
from lesionfast.datasets.annotations.drawings import (
    Drawing,
    Region,
    fill_polygons,
    outlined_labels,
)
from lesionfast.files.masks import decode_mask


def is_labelme(document: dict[str, Any]) -> bool:
    return isinstance(document.get("shapes"), list) and "imagePath" in document


def read_labelme(document: dict[str, Any]) -> Drawing:
    regions = [Region(str(each["label"]), _drawer(each)) for each in document["shapes"]]
    shape = int(document["imageHeight"]), int(document["imageWidth"])
    return Drawing(shape, regions, len(outlined_labels(regions)) > 1)


def _drawer(entry: dict[str, Any]) -> Callable[[Shape], Mask] | None:
    match entry.get("shape_type") or "polygon":
        case "polygon":
            return partial(fill_polygons, [entry["points"]])
        case "circle":
            return partial(_fill_circle, *entry["points"])
        case "mask":
            return partial(_paste, entry["mask"], entry["points"][0])
    return None


def _fill_circle(centre: list[float], on_rim: list[float], shape: Shape) -> Mask:
    x, y = centre
    rows, columns = np.ogrid[: shape[0], : shape[1]]
    return np.asarray(np.hypot(columns + 0.5 - x, rows + 0.5 - y) <= math.dist(centre, on_rim))


def _paste(png: str, corner: list[float], shape: Shape) -> Mask:
    """A painted region is a small picture, with the place of its first pixel."""
    patch = Outline.from_mask(decode_mask(base64.b64decode(png), "a shape's mask").mask)
    left, top = map(int, corner)
    return patch.placed((top, left), shape).clipped((0, 0, *shape)).to_mask()
