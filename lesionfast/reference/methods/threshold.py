"""Pereira et al. (2019), as in their Figure 3."""

from typing import Any

import numpy as np

from lesionfast.reference import threshold as steps
from lesionfast.reference.finishing import finish
from lesionfast.reference.preparation import prepare
from lesionfast.reference.stages import Array


def segment(rgb: Array, valid: Array, parameters: Any) -> Array:
    """The lesion's mask, for the parameters of a `lesionfast.Threshold`."""
    nothing = np.zeros(valid.shape, bool)

    if parameters.preparation:
        image = prepare(rgb, valid, parameters.preparation)
        if image is None:
            return nothing
        region = find_region(image.grey, image.valid, image.counts, image.weights, parameters)
        return finish(region, image, valid, parameters.finishing)

    grey = steps.luminance(rgb * valid[..., None])
    counts = steps.histogram(grey, valid)
    if np.count_nonzero(counts) < 2:
        return nothing
    # Section 4.3 drops the regions that touch the edge. They may stay if nothing else is left.
    region = find_region(grey, valid, counts, steps.even_weights(grey.shape, edge=0), parameters)
    if not region.any():
        region = find_region(grey, valid, counts, steps.even_weights(grey.shape, 1), parameters)
    return region & valid


def find_region(
    grey: Array, valid: Array, counts: Array, weights: steps.Weights, parameters: Any
) -> Array:
    """The paper's own steps, on a grey image and its histogram."""
    # Section 4.1: the candidates are the thresholds between the histogram's two peaks.
    dark_peak, light_peak = steps.two_peaks(counts, parameters.peak_smoothing)

    # Section 4.2: k-means, started at the peaks, gives one more. The paper calls its region KM.
    clustered = steps.two_means(counts, (dark_peak, light_peak))

    # Section 4.3, Eqs. 1 and 2: each threshold's filtered region, and the gradient at its border.
    lowest = min(dark_peak, clustered)
    highest = min(max(light_peak, clustered), 254)
    thresholds = np.arange(lowest, highest + 1)
    gradients, areas = steps.sweep(grey, thresholds, weights, valid)
    gradients = steps.penalise_leaks(gradients, areas, parameters.leak_penalty)

    # Section 4.4, Eqs. 3 to 5: the best trade between a sharp border and a large area.
    candidates = {
        threshold: (gradient, area)
        for threshold, gradient, area in zip(thresholds.tolist(), gradients, areas, strict=True)
        if dark_peak <= threshold <= light_peak or threshold == clustered
    }
    growth = parameters.min_growth, parameters.max_growth or np.inf
    choice = steps.choose(candidates, clustered, parameters.min_area * grey.size, growth)
    if choice is None:
        return np.zeros(grey.shape, bool)
    _, chosen = choice
    return steps.filtered((grey <= chosen) & valid, np.outer(*weights))
