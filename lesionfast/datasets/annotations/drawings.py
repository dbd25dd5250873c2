"""What a person drew on one upright image, and which of it is the lesion."""

import functools
from collections.abc import Callable, Set
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from lesionfast.core.errors import ImageError
from lesionfast.core.outline import Outline
from lesionfast.core.photo import check_size
from lesionfast.core.types import Mask, Shape
from lesionfast.datasets import words
from lesionfast.files.masks import LesionValueError, NotAMaskError
from lesionfast.files.names import folded

_LESION_WORDS = frozenset({"skin", "lesion", "lesions"})
#: LabelMe's labels for what is cut out of the regions drawn before, such as a hole.
_ERASERS = ("_background_", "__ignore__")
#: No outline goes this many pixels beyond its image.
_FARTHEST = 1e7


class Region(NamedTuple):
    """One labelled thing on an image."""

    label: str
    #: Gives its pixels on an image of some shape. None for a box, a line or a point.
    draw: Callable[[Shape], Mask] | None


class Drawing(NamedTuple):
    """An image's regions, in the order in which they were drawn."""

    shape: Shape
    regions: list[Region]
    #: Whether its file shows that the labels are of different things, and not of diagnoses.
    mixes_labels: bool

    def lesion(self, wanted: str | None) -> Mask:
        """All regions of the lesion. `wanted` has their labels, with commas between them."""
        check_size(*self.shape)
        chosen = self._lesion_labels(wanted)
        mask = np.zeros(self.shape, bool)
        for label, draw in self.regions:
            if draw and label in chosen:
                mask |= draw(self.shape)
            elif draw and label in _ERASERS:
                mask &= ~draw(self.shape)
        if np.count_nonzero(mask) <= 1:  # Coordinates from 0 to 1 enclose the first pixel at most.
            raise NotAMaskError(
                "the outline encloses nothing of the image; give its coordinates in pixels"
            )
        return mask

    def _lesion_labels(self, wanted: str | None) -> Set[str]:
        labels = outlined_labels(self.regions)
        if not labels:
            raise NotAMaskError("the annotation has only boxes, lines or points, and no outline")
        if wanted is not None:
            names = {folded(name).strip() for name in wanted.split(",")}
            chosen = {label for label in labels if folded(label).strip() in names}
        elif self.mixes_labels:
            chosen = set(filter(says_lesion, labels))
        else:
            chosen = labels
        if not chosen:
            raise LesionValueError(
                f"say with --lesion-value which of its labels ({', '.join(sorted(labels))}) "
                "is the lesion"
            )
        return chosen


def outlined_labels(regions: list[Region]) -> set[str]:
    """The labels of the regions that enclose something."""
    return {label for label, draw in regions if draw and label not in _ERASERS}


def fill_polygons(polygons: list[ArrayLike], shape: Shape) -> Mask:
    """The pixels whose centres are in any polygon. Each is x and y by turns, from the corner."""
    pieces = (_fill(polygon, shape) for polygon in polygons)
    return functools.reduce(np.logical_or, pieces)


def _fill(polygon: ArrayLike, shape: Shape) -> Mask:
    points = np.asarray(polygon, np.float64).reshape(-1, 2)
    if not (np.abs(points) < _FARTHEST).all():
        raise ImageError("a polygon has a point that is no number, or is far off the image")
    return Outline.from_polygon(points[:, ::-1] - 0.5, shape).to_mask()


def says_lesion(label: str) -> bool:
    """Whether a label is the word for any lesion, so that other labels are of other things."""
    found = words.words_in(folded(label))
    return found <= _LESION_WORDS and bool(found - {"skin"})
