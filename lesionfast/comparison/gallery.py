"""The images that the report shows, each with every method's outline."""

import contextlib
import io
from typing import NamedTuple

import numpy as np

from lesionfast.comparison.results import Comparison
from lesionfast.core.errors import ImageError
from lesionfast.core.photo import bounded_shape
from lesionfast.core.types import Shape
from lesionfast.files.images import open_photo
from lesionfast.files.masks import read_mask, read_outline
from lesionfast.files.overlays import draw_outlines

_SHOWN = 6
_SIDE = 256
_MOST_VERTICES = 1500


class Example(NamedTuple):
    image: str
    shape: Shape
    #: Empty if the photograph cannot be read.
    jpeg: bytes
    #: SVG paths. The methods' come with their Jaccard, and are None for a failure.
    truth: str
    methods: dict[str, tuple[str | None, float]]


def choose_examples(comparison: Comparison) -> dict[str, list[Example]]:
    scores = np.array([comparison.values(method) for method in comparison.summary])
    orders = {"worst": scores.mean(axis=0)} | (
        {"disputed": -scores.std(axis=0)} if len(scores) > 1 else {}
    )
    images = list(comparison.images)
    return {
        kind: [
            _example(comparison, images[index])
            for index in np.argsort(order, kind="stable")[:_SHOWN]
        ]
        for kind, order in orders.items()
    }


def _example(comparison: Comparison, image: str) -> Example:
    shape = bounded_shape(read_mask(comparison.truth.masks[image]).mask.shape, _SIDE)
    jpeg = io.BytesIO()
    methods = {}
    with contextlib.suppress(ImageError):
        draw_outlines(open_photo(comparison.images[image]), [], _SIDE).save(
            jpeg, "JPEG", quality=85
        )
    for method in comparison.summary:
        outcomes = comparison.outcomes[method]
        path = _borders(outcomes.masks[image], shape) if image in outcomes.masks else None
        methods[method] = path, outcomes.scores[image]["jaccard"]
    return Example(
        image, shape, jpeg.getvalue(), _borders(comparison.truth.masks[image], shape), methods
    )


def _borders(mask_file: str, shape: Shape) -> str:
    """Of all pieces and holes, since other people's masks have them; the longest first."""
    from skimage.measure import approximate_polygon, find_contours

    small = read_outline(mask_file).sampled(shape)
    paths = []
    vertices = 0
    for contour in sorted(find_contours(np.pad(small, 1), 0.5), key=len, reverse=True):
        corners = approximate_polygon(contour, 0.7)[:, ::-1] - 0.5
        paths.append("M" + " ".join(f"{each:g}" for each in corners.ravel()) + "Z")
        vertices += len(corners)
        if vertices > _MOST_VERTICES:
            break
    return "".join(paths)
