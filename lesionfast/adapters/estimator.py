"""A scikit-learn estimator."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator

from lesionfast.batch.stream import segment_many
from lesionfast.core.types import Mask
from lesionfast.evaluation.scores import score
from lesionfast.files.images import Source
from lesionfast.methods.base import Method
from lesionfast.methods.catalogue import resolve


class LesionSegmenter(BaseEstimator):  # type: ignore[misc]
    """Masks for a list of images of any sizes. It learns nothing; it is for searching parameters.

    A method's parameters are ``method__name``, such as ``method__finishing__margin``.
    """

    def __init__(self, method: str | Method = "auto", workers: int | None = 1) -> None:
        self.method, self.workers = method, workers

    def set_params(self, **parameters: Any) -> Self:
        nested = [name for name in parameters if name.startswith("method__")]
        settings = {
            name.removeprefix("method__").replace("__", "."): parameters.pop(name)
            for name in nested
        }
        super().set_params(**parameters)
        if settings:
            self.method = resolve(self.method).with_settings(settings)
        return self

    def fit(self, images: Sequence[Source], masks: Sequence[ArrayLike] | None = None) -> Self:
        resolve(self.method)
        return self

    def predict(self, images: Sequence[Source]) -> list[Mask]:
        masks = []
        for item in segment_many(images, self.method, workers=self.workers):
            if item.result is None:
                raise item.error or AssertionError
            masks.append(item.result.mask)
        return masks

    def score(self, images: Sequence[Source], masks: Sequence[ArrayLike]) -> float:
        """The mean Jaccard."""
        pairs = zip(self.predict(images), masks, strict=True)
        return float(
            np.mean([score(found, truth, distances=False).jaccard for found, truth in pairs])
        )

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.requires_fit = False
        return tags
