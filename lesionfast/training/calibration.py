"""Fitting the confidence to images that the network has not seen."""

import numpy as np
from numpy.typing import NDArray
from sklearn.linear_model import LogisticRegression

from lesionfast.core.photo import Photo
from lesionfast.core.types import Field, Mask
from lesionfast.evaluation.scores import score
from lesionfast.methods.auto.method import Auto
from lesionfast.methods.base import Hints
from lesionfast.methods.threshold.method import Threshold
from lesionfast.network.inference import Network
from lesionfast.network.prediction import Prediction, Thumbnail
from lesionfast.network.weights import CALIBRATION_SHAPE
from lesionfast.training.augment import distort, undistorted

#: Fewer than this cannot calibrate anything, so the starting weights' calibration is kept.
LEAST_IMAGES = 50
_MOST_IMAGES = 500


#: A mask's confidence features, and its true Jaccard.
_Example = tuple[Field, float]
_LEAST_WEIGHT = 1e-3  # So that both outcomes occur, however good the masks are.


def calibrate(network: Network, pixels: NDArray[np.uint8], seed: int) -> Field:
    """The confidence's coefficients for the network's own masks, and for other methods'.

    Each image counts as it is, and once distorted, which supplies failures to learn from.
    """
    pixels = pixels[:_MOST_IMAGES]
    auto = Auto()
    own: list[_Example] = []
    others: list[_Example] = []
    for images, masks in (undistorted(pixels), distort(pixels, np.random.default_rng(seed))):
        for planes, truth in zip(images, masks[:, 0].numpy() > 0.5, strict=True):
            photo = Photo.from_array(planes, channel_axis=0)
            thumbnail = Thumbnail.of(photo)
            averaged = Prediction.from_thumbnail(thumbnail, network, auto.flips)
            _add_example(own, averaged, auto.choose_piece(averaged.probability), truth)
            single = Prediction.from_thumbnail(thumbnail, network, flips=1)
            for method in (Threshold(), Threshold.paper()):
                _add_example(others, single, method.find(photo, Hints()).outline.to_mask(), truth)
    return np.array([_fit(own), _fit(others)], np.float32)


def _add_example(examples: list[_Example], prediction: Prediction, mask: Mask, truth: Mask) -> None:
    if mask.any():  # An empty mask's confidence is always zero.
        jaccard = score(mask, truth, distances=False).jaccard
        examples.append((prediction.confidence_features(mask), jaccard))


def _fit(examples: list[_Example]) -> NDArray[np.float64]:
    """A logistic regression on shares: each example is a success and a failure, by its Jaccard."""
    if not examples:
        return np.zeros(CALIBRATION_SHAPE[1])
    features, jaccards = map(np.array, zip(*examples, strict=True))
    inputs = np.tile(features[:, 1:], (2, 1))  # The intercept stands for the constant.
    outcomes = np.repeat([1, 0], jaccards.size)
    weights = np.append(jaccards, 1 - jaccards) + _LEAST_WEIGHT
    model = LogisticRegression(max_iter=1000).fit(inputs, outcomes, weights)
    return np.append(model.intercept_, model.coef_[0])
