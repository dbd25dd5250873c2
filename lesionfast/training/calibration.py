"""Fitting the confidence to images that the network has not seen."""

import numpy as np
from numpy.typing import NDArray
from sklearn.linear_model import LogisticRegression

from lesionfast.core.photo import Photo
from lesionfast.core.types import Field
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


def calibrate(network: Network, pixels: NDArray[np.uint8], seed: int) -> Field:
    """Each image counts as it is, and once distorted, which supplies failures to learn from."""
    pixels, auto = pixels[:_MOST_IMAGES], Auto()
    own, others = (
        list[tuple[Field, float]](),
        list[tuple[Field, float]](),
    )
    for images, masks in (undistorted(pixels), distort(pixels, np.random.default_rng(seed))):
        for planes, truth in zip(images, masks[:, 0].numpy() > 0.5, strict=True):
            photo = Photo.from_array(planes, channel_axis=0)
            thorough, quick = (
                Prediction.from_thumbnail(Thumbnail.of(photo), network, flips)
                for flips in (auto.flips, 1)
            )
            found = [(own, thorough, auto.choose_piece(thorough.probability))]
            for method in (Threshold(), Threshold.paper()):
                found.append((others, quick, method.find(photo, Hints()).outline.to_mask()))
            for examples, prediction, mask in found:
                if mask.any():
                    examples.append(
                        (
                            prediction.confidence_features(mask),
                            score(mask, truth, distances=False).jaccard,
                        )
                    )
    return np.array([_fit(own), _fit(others)], np.float32)


def _fit(examples: list[tuple[Field, float]]) -> NDArray[np.float64]:
    """A logistic regression on shares: each example is a success and a failure, by its Jaccard."""
    if not examples:
        return np.zeros(CALIBRATION_SHAPE[1])
    cues, scores = map(np.array, zip(*examples, strict=True))
    outcomes, weights = np.repeat([1, 0], scores.size), np.append(scores, 1 - scores) + 1e-3
    model = LogisticRegression(max_iter=1000).fit(np.tile(cues[:, 1:], (2, 1)), outcomes, weights)
    return np.append(model.intercept_, model.coef_[0])
