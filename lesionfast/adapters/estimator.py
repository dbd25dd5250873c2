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

_PREFIX = "method__"


class LesionSegmenter(BaseEstimator):  # type: ignore[misc]
    """Masks for a list of images of any sizes. It learns nothing; it is for searching parameters.

    As everywhere in scikit-learn, ``X`` is the images and ``y`` their true masks.

    Parameters
    ----------
    method
        A method's name, or its parameters. Those are also the estimator's, as ``method__name``,
        such as ``method__finishing__margin``.
    workers
        The number of threads; None for one per core.

    Examples
    --------
    >>> import lesionfast
    >>> from lesionfast.samples import draw_lesion
    >>> image, truth = draw_lesion()
    >>> segmenter = lesionfast.LesionSegmenter("threshold").set_params(method__finishing__margin=0)
    >>> segmenter.get_params()["method__finishing__margin"]
    0
    >>> segmenter.fit(X=[image], y=[truth]).score([image], [truth]) > 0.8
    True
    """

    def __init__(self, method: str | Method = "auto", workers: int | None = 1) -> None:
        self.method = method
        self.workers = workers

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """List the parameters.

        Parameters
        ----------
        deep
            Whether to list those of the method too.

        Returns
        -------
        dict
            The values by name.
        """
        parameters: dict[str, Any] = super().get_params(deep=False)
        if deep:
            for name, value in resolve(self.method).settings().items():
                parameters[_PREFIX + name.replace(".", "__")] = value
        return parameters

    def set_params(self, **parameters: Any) -> Self:
        """Change parameters.

        Parameters
        ----------
        **parameters
            New values, under the names that `get_params` gives.

        Returns
        -------
        LesionSegmenter
            This estimator.
        """
        nested = [name for name in parameters if name.startswith(_PREFIX)]
        settings = {
            name.removeprefix(_PREFIX).replace("__", "."): parameters.pop(name) for name in nested
        }
        super().set_params(**parameters)
        if settings:
            self.method = resolve(self.method).with_settings(settings)
        return self

    def fit(self, X: Sequence[Source], y: Sequence[ArrayLike] | None = None) -> Self:
        """Check the parameters. There is nothing to learn.

        Parameters
        ----------
        X, y
            Images and their masks, which are not read.

        Returns
        -------
        LesionSegmenter
            This estimator.
        """
        resolve(self.method)
        return self

    def predict(self, X: Sequence[Source]) -> list[Mask]:
        """Outline images.

        Parameters
        ----------
        X
            The images, each in any form that `segment` takes.

        Returns
        -------
        list of ndarray
            A boolean mask for each, at its size.
        """
        masks = []
        for item in segment_many(X, self.method, workers=self.workers):
            if item.result is None:
                raise item.error or AssertionError
            masks.append(item.result.mask)
        return masks

    def score(self, X: Sequence[Source], y: Sequence[ArrayLike]) -> float:
        """Outline images, and score the masks.

        Parameters
        ----------
        X, y
            The images, and their true masks.

        Returns
        -------
        float
            The mean Jaccard.
        """
        pairs = zip(self.predict(X), y, strict=True)
        jaccards = [score(found, truth, distances=False).jaccard for found, truth in pairs]
        return float(np.mean(jaccards))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.requires_fit = False
        return tags
