"""The parameters of `auto`."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, ClassVar

from lesionfast.core.photo import Photo
from lesionfast.methods.auto.search import Search
from lesionfast.methods.base import Detection, Hints, Method
from lesionfast.methods.parameters import Range
from lesionfast.network.weights import MOST_FLIPS, load_weights


@dataclass(frozen=True, kw_only=True)
class Auto(Method):
    """The default method: a small U-Net's probabilities, outlined at full size.

    Parameters
    ----------
    weights
        A file or folder that `training.train` made, or None for the shipped weights.
    flips
        How many flipped views are averaged, from 1 to 4. With four, a flipped image gives the
        flipped mask. None leaves it to the weights: one view, or four for weights of format 1.
    threshold
        The least probability of a lesion pixel.
    zoom
        Whether the network runs again on a close-up of a small lesion.

    Raises
    ------
    ParameterError
        If a value is out of range.

    Examples
    --------
    >>> import lesionfast
    >>> from lesionfast.samples import draw_lesion
    >>> image, truth = draw_lesion()
    >>> result = lesionfast.segment(image, lesionfast.Auto(flips=4))
    >>> lesionfast.score(result.mask, truth).jaccard > 0.8
    True
    """

    accepts: ClassVar[frozenset[str]] = frozenset({"init", "point", "box"})

    weights: str | Path | None = None
    flips: Annotated[int, Range(1, MOST_FLIPS)] | None = None
    threshold: Annotated[float, Range(0.01, 0.99)] = 0.5
    zoom: bool = True

    def identity(self) -> dict[str, Any]:
        return super().identity() | {"weights": load_weights(self.weights).digest}

    def find(self, photo: Photo, hints: Hints) -> Detection:
        search = self._search(photo)
        return search.marked_lesion(hints) if hints.given else search.main_lesion()

    def find_all(self, photo: Photo) -> list[Detection]:
        """Every lesion, each with a confidence of its own."""
        return self._search(photo).all_lesions()

    def _search(self, photo: Photo) -> Search:
        weights = load_weights(self.weights)
        return Search(photo, weights, self.flips or weights.flips, self.threshold, self.zoom)
