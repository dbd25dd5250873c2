"""The network. Where it zooms and which piece it keeps are choices, so they are shared."""

import numpy as np

from lesionfast.core.photo import Photo
from lesionfast.core.types import Field, Mask
from lesionfast.methods.auto.method import Auto
from lesionfast.methods.base import Hints
from lesionfast.network.prediction import Prediction
from lesionfast.network.quantisation import quantise
from lesionfast.network.unet import LAYERS, input_shape, normalise
from lesionfast.network.weights import load_weights
from lesionfast.reference import network as slow
from lesionfast.verification.bench import SINGLE, Bench
from lesionfast.verification.photographs import check_largest_blob, check_resize, check_stretch

#: In probability, as a mean over the map. Each layer rounds to 1/127 of its range, which moves a
#: sure border by a fraction of a pixel, and a region that is in doubt by more.
ROUNDING = 0.05


def mean_difference(one: Field, other: Field) -> float:
    return float(np.abs(one - other).mean())


def check(bench: Bench, method: Auto, photo: Photo) -> Mask:
    mask, weights = np.zeros(photo.shape, bool), load_weights(method.weights)
    if not (window := method.find(photo, Hints()).stages().get("window")):
        return mask
    view = photo.cropped(window)
    planes, valid = check_resize(bench, view, input_shape(view.shape))
    image = bench.twins("normalisation", normalise, slow.normalise, planes, valid, tolerance=SINGLE)
    bench.compare(
        "network on integers",
        lambda: weights.network.head(image.astype(np.float32)),
        lambda: slow.integer_head(LAYERS, quantise(LAYERS, weights.arrays), image),
    )
    probability = bench.compare(
        "network",
        lambda: (
            Prediction.from_inputs(
                image.astype(np.float32), valid, weights.network, method.flips
            ).probability
        ),
        lambda: slow.probability(LAYERS, weights.arrays, image, method.flips) * valid,
        ROUNDING,
        mean_difference,
    ).astype(np.float32)
    stretched = check_stretch(
        bench, method.signed_log_odds(probability, method.choose_piece(probability)), view.shape
    )
    top, left, bottom, right = window
    mask[top:bottom, left:right] = check_largest_blob(bench, stretched)
    return mask
