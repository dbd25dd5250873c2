"""Fisher's linear discriminant (LDA), which weighs the channels, and the image that it gives.

Samples are (channels, points).
"""

import numpy as np

from lesionfast.core.types import Doubles, Field, Mask
from lesionfast.methods.snake.parameters import SnakeParameters
from lesionfast.ops.features import Features

# A channel that separates the classes perfectly has no variance, so it is lent this share of its
# squared gap, which keeps the matrix regular.
_GAP_SHARE = 1e-6
# Variances and gaps below these shares of the values are rounding.
_NEGLIGIBLE_VARIANCE = 1e-12
_NEGLIGIBLE_GAP = 1e-9
_SLIGHT_RIDGE = 1e-3


def channel_weights(parameters: SnakeParameters, core: Doubles, background: Doubles) -> Doubles:
    """Weights that put the core's mean one above the background's, or zeros if none can."""
    if parameters.weights == "lda":
        return fisher_weights(core, background, parameters.ridge)
    gap = core.mean(axis=1).sum() - background.mean(axis=1).sum()
    if abs(gap) <= _NEGLIGIBLE_GAP * np.abs(core).max():
        return np.zeros(len(core))
    return np.full(len(core), 1 / gap)


def fisher_weights(core: Doubles, background: Doubles, ridge: float) -> Doubles:
    """Eqs. 9 and 10, scaled to put the class means one apart.

    Constant channels get no weight, and all weights are zero if the classes do not differ.
    """
    core_mean = core.mean(axis=1)
    background_mean = background.mean(axis=1)
    gap = core_mean - background_mean
    scatter = _covariance(core, core_mean) + _covariance(background, background_mean)
    spread = np.diag(scatter) + _GAP_SHARE * gap**2
    varies = spread > _NEGLIGIBLE_VARIANCE * (core_mean**2 + background_mean**2)
    regularised = scatter + np.diag(ridge * spread)

    weights = np.zeros(len(core))
    weights[varies] = np.linalg.solve(regularised[np.ix_(varies, varies)], gap[varies])
    projected_gap = weights @ gap
    return weights / projected_gap if projected_gap else np.zeros(len(core))


def separation(core: Doubles, background: Doubles) -> float:
    """Fisher's criterion: the squared gap between the classes over their summed variances."""
    weights = fisher_weights(core, background, _SLIGHT_RIDGE)
    if not weights.any():
        return 0.0
    spread = np.var(weights @ core) + np.var(weights @ background)
    return float(1 / (spread + _NEGLIGIBLE_VARIANCE))  # The weights make the gap one.


def project(
    parameters: SnakeParameters,
    features: Features,
    weights: Doubles,
    background_mean: Doubles,
    valid: Mask | None,
) -> Field:
    """Eq. 14, less the background's mean, so that it is 0 beyond the image and its valid pixels."""
    projected = features.project(weights)
    projected -= np.float32(weights @ background_mean)
    if parameters.ramp and parameters.energy == "projected":
        projected = ((projected - parameters.level) / parameters.ramp + 0.5).clip(0, 1)
    if valid is not None:
        projected *= valid
    return projected


def _covariance(samples: Doubles, mean: Doubles) -> Doubles:
    centred = samples - mean[:, None]
    return np.asarray(centred @ centred.T / samples.shape[1])
