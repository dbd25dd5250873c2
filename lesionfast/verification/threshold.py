"""Pereira's core."""

from dataclasses import replace

import numpy as np

from lesionfast.core.photo import Photo
from lesionfast.core.types import Grey, Mask, Weights
from lesionfast.methods.shared.prepared import PreparedImage
from lesionfast.methods.threshold.method import Threshold, even_weights
from lesionfast.methods.threshold.sweep import Sweep, sweep_thresholds
from lesionfast.ops.histogram import Counts, count_levels, two_means, two_peaks
from lesionfast.reference import threshold as slow
from lesionfast.verification.bench import SINGLE, Bench, largest_difference


def check_photo(bench: Bench, method: Threshold, photo: Photo) -> Mask:
    rgb = photo.rows(0, photo.shape[0])
    valid = np.ones(photo.shape, bool) if photo.valid is None else photo.valid
    grey = bench.compare("luminance", photo.luminance, lambda: slow.luminance(rgb))
    counts = bench.compare(
        "histogram", lambda: count_levels(grey, photo.valid), lambda: slow.histogram(grey, valid)
    )
    mask = np.zeros(photo.shape, bool)
    for edge in (0, 1):
        if np.count_nonzero(counts) > 1 and not mask.any():
            weights = even_weights(photo.shape, edge)
            mask = _check_core(bench, method, grey, counts, weights, photo.valid)
    return mask


def check_prepared(bench: Bench, method: Threshold, prepared: PreparedImage) -> Mask:
    return _check_core(
        bench, method, prepared.grey, prepared.counts, prepared.weights, prepared.valid
    )


def _check_core(
    bench: Bench,
    method: Threshold,
    grey: Grey,
    counts: Counts,
    weights: Weights,
    valid: Mask | None,
) -> Mask:
    peaks = bench.twins("peaks", two_peaks, slow.two_peaks, counts, method.peak_smoothing)
    km = bench.twins("k-means", two_means, slow.two_means, counts, peaks)
    levels = np.arange(min(peaks[0], km), min(max(peaks[1], km), 254) + 1)
    usable = np.ones(grey.shape, bool) if valid is None else valid

    def sweep() -> Sweep:
        return sweep_thresholds(grey, int(levels[0]), int(levels[-1]), weights, valid)

    gradients, areas = bench.compare(
        "sweep",
        sweep,
        lambda: slow.sweep(grey, levels, np.outer(*weights), usable),
        SINGLE,  # Areas are whole numbers, so they must be equal.
        lambda fast, twin: largest_difference((fast.gradients, fast.areas), twin),
    )
    swept = replace(sweep(), gradients=gradients, areas=areas)
    sharpness = slow.penalise_leaks(gradients, areas, method.leak_penalty)
    growth = method.min_growth, method.max_growth or np.inf
    curves = {
        level: (gradient, area)
        for level, gradient, area in zip(levels.tolist(), sharpness, areas, strict=True)
        if peaks[0] <= level <= peaks[1] or level == km
    }
    choice = bench.compare(
        "choice",
        lambda: method.choose(swept, peaks, km, grey.size),
        lambda: slow.choose(curves, km, method.min_area * grey.size, growth),
    )
    if choice is None:
        return np.zeros(grey.shape, bool)
    return bench.compare(
        "region",
        lambda: swept.region(choice[1]).to_mask(),
        lambda: slow.filtered((grey <= choice[1]) & usable, np.outer(*weights)),
    )
