"""The twins of the network's stages."""

from typing import Any

import numpy as np

from lesionfast.core.types import Field
from lesionfast.methods.auto.method import Auto
from lesionfast.network.prediction import Prediction, signed_log_odds
from lesionfast.network.unet import normalise
from lesionfast.network.weights import load_weights
from lesionfast.reference import integers
from lesionfast.reference import network as slow
from lesionfast.verification.comparing import SINGLE, Check, compare
from lesionfast.verification.twins import Twin, Twins

#: In probability, as a mean over the map. Each layer rounds to 1/127 of its range, which moves a
#: sure border by a fraction of a pixel, and a region that is in doubt by more.
ROUNDING = 0.05
#: One minus a probability of 0.999 has lost three of its seven digits.
_LOG_ODDS = 2e-4


def twins(method: Auto) -> Twins:
    network = load_weights(method.weights).network

    def probability(_: slow.Network, image: Field, flips: int) -> Field:
        return Prediction.from_inputs(image, network, flips).probability

    def check_integers(reference: slow.Network, image: Field, flips: int) -> list[Check]:
        """Shows that all of the difference from double precision is rounding."""
        check = compare(
            "network in integers",
            lambda: probability(reference, image, flips),
            lambda: slow.probability(reference, image, flips, integers.forward),
            SINGLE,
        )
        return [check]

    return {
        slow.normalise: Twin("normalisation", normalise, SINGLE),
        slow.probability: Twin("network", probability, ROUNDING, _mean_difference, check_integers),
        slow.signed_log_odds: Twin("log odds", signed_log_odds, _LOG_ODDS),
    }


def _mean_difference(fast: Field, twin: Field, *_inputs: Any) -> float:
    return float(np.abs(fast - twin).mean()) if fast.shape == twin.shape else np.inf
