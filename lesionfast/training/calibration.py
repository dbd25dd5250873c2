"""Fitting the confidence to images that the network has not seen."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray
from sklearn.linear_model import LogisticRegression

from lesionfast.core.photo import Photo
from lesionfast.core.types import Field, Mask
from lesionfast.evaluation.scores import score
from lesionfast.methods.auto.pieces import choose_piece
from lesionfast.methods.base import Hints
from lesionfast.methods.threshold.method import Threshold
from lesionfast.network.prediction import Prediction, Thumbnail
from lesionfast.network.weights import CALIBRATION_SHAPE, Weights
from lesionfast.training.examples import Example, Examples, undistorted
from lesionfast.training.examples.canvas import Pairs

#: Fewer than this cannot calibrate anything, so the starting weights' calibration is kept.
LEAST_IMAGES = 50
_MOST_IMAGES = 500

#: A mask's confidence features, and its true Jaccard.
_Outcome = tuple[list[float], float]
_LEAST_WEIGHT = 1e-3  # So that both outcomes occur, however good the masks are.


def calibrate(weights: Weights, pairs: Pairs, seed: int, trust: Field | None = None) -> Field:
    """The confidence's coefficients for the network's own masks, and for other methods'.

    `trust` has each pair's `Example.trust`.
    """
    trust = np.ones(len(pairs), np.float32) if trust is None else trust
    own: list[_Outcome] = []
    others: list[_Outcome] = []
    for example in _examples(pairs[:_MOST_IMAGES], trust[:_MOST_IMAGES], seed):
        photo = Photo.from_array(example.levels, channel_axis=0)
        thumbnail = Thumbnail.of(photo)
        averaged = Prediction.from_thumbnail(thumbnail, weights.network, weights.flips)
        _add_outcome(own, averaged, choose_piece(averaged.probability > 0.5), example)
        single = Prediction.from_thumbnail(thumbnail, weights.network, flips=1)
        for method in (Threshold(), Threshold.paper()):
            _add_outcome(others, single, method.find(photo, Hints()).outline.to_mask(), example)
    return np.array([_fit(own), _fit(others)], np.float32)


def _examples(pairs: Pairs, trust: Field, seed: int) -> Iterator[Example]:
    """Each pair as it is, and a random example of skin for it, which supplies failures."""
    for example, share in zip(undistorted(pairs), trust, strict=True):
        yield example._replace(trust=share)
    random = np.random.default_rng(seed)
    examples = Examples(pairs, np.arange(len(pairs)))
    for pair, share in zip(pairs, trust, strict=True):
        example = examples.draw(pair, random, share, may_prompt=False)
        if example.is_skin:
            yield example


def _add_outcome(
    outcomes: list[_Outcome], prediction: Prediction, mask: Mask, example: Example
) -> None:
    if mask.any():  # An empty mask's confidence is always zero.
        jaccard = example.trust * score(mask, example.mask > 0.5, distances=False).jaccard
        outcomes.append((prediction.region(mask).features, jaccard))


def _fit(outcomes: list[_Outcome]) -> NDArray[np.float64]:
    """A logistic regression on shares: each outcome is a success and a failure, by its Jaccard."""
    if not outcomes:
        return np.zeros(CALIBRATION_SHAPE[1])
    features, jaccards = map(np.array, zip(*outcomes, strict=True))
    inputs = np.tile(features[:, 1:], (2, 1))  # The intercept stands for the constant.
    successes = np.repeat([1, 0], jaccards.size)
    weights = np.append(jaccards, 1 - jaccards) + _LEAST_WEIGHT
    model = LogisticRegression(max_iter=1000).fit(inputs, successes, weights)
    return np.append(model.intercept_, model.coef_[0])
