"""The twins of Pereira's stages."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from lesionfast.core.photo import Photo
from lesionfast.core.types import Doubles, Grey, Mask, Weights
from lesionfast.methods.threshold.sweep import sweep_thresholds
from lesionfast.ops.histogram import count_levels, otsu, two_means, two_peaks
from lesionfast.reference import threshold as slow
from lesionfast.verification.comparing import SINGLE, largest_difference
from lesionfast.verification.twins import Twin, Twins


def _sweep(
    grey: Grey, thresholds: NDArray[np.int64], weights: Weights, valid: Mask
) -> tuple[Doubles, NDArray[np.int64]]:
    lowest, highest = thresholds[[0, -1]].tolist()
    sweep = sweep_thresholds(grey, lowest, highest, weights, None if valid.all() else valid)
    return sweep.gradients, sweep.areas


def _sweep_difference(fast: Any, twin: Any, *_inputs: Any) -> float:
    """Gradients as a share of the steepest. Areas are whole numbers, so they must be equal."""
    steepest = np.nanmax(twin[0], initial=1)
    gradients = largest_difference(fast[0], twin[0]) / steepest
    return float(max(gradients, largest_difference(fast[1], twin[1])))


TWINS: Twins = {
    slow.luminance: Twin("luminance", lambda rgb: Photo.from_array(rgb).luminance()),
    slow.histogram: Twin(
        "histogram", lambda grey, valid: count_levels(grey, None if valid.all() else valid)
    ),
    slow.otsu: Twin("Otsu", otsu),
    slow.two_peaks: Twin("peaks", two_peaks),
    slow.two_means: Twin("k-means", two_means),
    slow.sweep: Twin("sweep", _sweep, SINGLE, _sweep_difference),
}
