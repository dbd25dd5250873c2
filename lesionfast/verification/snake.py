"""Badoual's core. Its start and training pixels are choices, not kernels, so they are shared."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from lesionfast.core.errors import TooFewPixelsError
from lesionfast.core.outline import Outline
from lesionfast.core.photo import Photo
from lesionfast.core.types import Field, Mask, Planes
from lesionfast.methods.shared.prepared import PreparedImage
from lesionfast.methods.snake.discriminant import channel_weights, fisher_weights
from lesionfast.methods.snake.energy import Energy, samples_for
from lesionfast.methods.snake.method import Snake
from lesionfast.methods.snake.regions import training_regions
from lesionfast.methods.snake.starts import simple_curve
from lesionfast.methods.threshold.method import Threshold
from lesionfast.ops.features import Features, Group
from lesionfast.ops.filters import blur
from lesionfast.ops.spline import Spline
from lesionfast.reference import snake as slow
from lesionfast.verification import threshold
from lesionfast.verification.bench import DOUBLE, SINGLE, Bench, largest_difference

#: Line integrals and sums of pixels sample the same image differently.
_SAMPLING = 0.005
_FIRST_STEPS = 3


def check_photo(bench: Bench, method: Snake, photo: Photo) -> Mask:
    planes, valid = method.working_planes(photo)
    colours = Features.from_array(planes, channel_axis=0)
    start = method.centred_circle(photo.shape).rescaled(photo.shape, colours.shape)
    try:
        bank = method.photo_bank(colours, valid, start)
        features = _check_texture(bench, method, colours, planes, bank)
        curve = _check_descent(bench, method, features, valid, start)
    except TooFewPixelsError:
        curve = None
    return _check_raster(bench, curve and curve.rescaled(colours.shape, photo.shape), photo.shape)


def check_prepared(bench: Bench, method: Snake, prepared: PreparedImage) -> Mask:
    rough = threshold.check_prepared(bench, Threshold(), prepared)
    plain = replace(method, bank="none").prepared_features(prepared)
    features = _check_texture(bench, method, plain, prepared.planes, method.bank)
    try:
        start = simple_curve(Outline.from_mask(rough), method.control_points or 16)
        curve = _check_descent(bench, method, features, prepared.valid, start)
    except TooFewPixelsError:
        return rough
    return _check_raster(bench, curve, features.shape)


def _relative(fast: Any, twin: Any) -> float:
    return largest_difference(fast, twin) / max(float(np.abs(twin).max()), 1e-9)


def _check_texture(
    bench: Bench, method: Snake, plain: Features, planes: Planes, bank: str
) -> Features:
    if bank in ("auto", "none"):
        return plain
    if bank == "unet":  # The network is checked with `auto`.
        return method.with_texture(plain, planes, bank)
    first, empty = method.first_scale if bank == "wavelets" else 1, Features(plain.shape, ())

    def difference(fast: Features, twin: list[tuple[int, Field]]) -> float:
        return largest_difference(fast.groups, tuple(twin)) / max(float(planes.max()), 1)

    def features(groups: list[tuple[int, Field]]) -> Features:
        return Features(
            plain.shape,
            tuple(Group(step, np.ascontiguousarray(maps, np.float32)) for step, maps in groups),
        )

    groups = bench.compare(
        "filter bank",
        lambda: replace(method, pooling=None).with_texture(empty, planes, bank),
        lambda: slow.moduli(
            planes.astype(np.float32), bank, range(first, first + method.scales), method.directions
        ),
        SINGLE,
        difference,
    )
    if (sigma := method.pooling) is not None:
        raw = features(groups)
        groups = bench.compare(
            "pooling",
            lambda: raw.pooled(sigma),
            lambda: slow.pooled(list(raw.groups), sigma),
            SINGLE,
            difference,
        )
    return plain + features(groups)


def _check_descent(
    bench: Bench, method: Snake, features: Features, valid: Mask | None, start: Spline
) -> Spline | None:
    groups: list[tuple[int, Field]] = list(features.groups)
    core, background = (
        bench.compare(
            "samples",
            partial(features.at, *pixels),
            partial(slow.sample, groups, pixels),
            SINGLE,
            _relative,
        )
        for pixels in training_regions(method, start, features, valid)
    )
    weights = channel_weights(method, core, background)
    if method.weights == "lda":
        samples = core, background, method.ridge
        weights = bench.compare(
            "LDA",
            lambda: fisher_weights(*samples),
            lambda: slow.fisher_weights(*samples),
            DOUBLE,
            _relative,
        )
    if not weights.any():
        return None
    images = []
    for term in [weights] if method.energy == "projected" else np.diag(weights):
        image = bench.compare(
            "projection",
            partial(features.project, term),
            partial(slow.project, groups, term, features.shape),
            SINGLE,
            _relative,
        )
        image -= term @ background.mean(axis=1)
        if method.ramp and method.energy == "projected":
            image = np.interp(image, method.level + np.array([-0.5, 0.5]) * method.ramp, [0, 1])
        images.append((image if valid is None else image * valid).astype(np.float32))
    _check_energy(bench, images[0], start, method.rigidity)
    energy = Energy.of(images, len(images), features.shape, *method.rigidity)
    twin = slow.line_energy(np.array(images), len(start), samples_for(start), *method.rigidity)
    longest = method.max_step * np.sqrt(start.area / np.pi)
    # Rounding grows with every step, so the whole descent is judged by the final masks.
    bench.compare(
        "first steps",
        lambda: energy.descend(start, (), method.max_step, _FIRST_STEPS, method.tolerance).path[-1],
        lambda: slow.optimize(twin, start.control_points, longest, _FIRST_STEPS, method.tolerance),
        SINGLE,
    )
    return Spline(
        slow.optimize(twin, start.control_points, longest, method.max_num_iter, method.tolerance)
    )


def _check_energy(bench: Bench, image: Field, curve: Spline, rigidity: tuple[float, float]) -> None:
    # Smoothed, and faded to zero at the edge, where the image would otherwise end in a step.
    smooth = blur(np.pad(image, 8), 3)
    smooth /= np.abs(smooth).max() or 1
    points, samples = curve.control_points + 8, 32 * samples_for(curve)
    curve = Spline(points)
    plain, stiff = (Energy.of([smooth], 1, smooth.shape, *each) for each in ((0, 0), rigidity))
    bench.compare(
        "energy", lambda: plain(curve)[0], lambda: slow.pixel_energy(smooth, points), _SAMPLING
    )
    span, every = curve.length_bound / len(curve), max(len(curve) // 3, 1)
    twin = slow.line_energy(smooth[None], len(curve), samples, *rigidity)
    bench.compare(
        "gradient",
        lambda: stiff(curve, samples)[1][::every],
        lambda: slow.finite_differences(twin, points, every),
        _SAMPLING,
        # Near the optimum the gradient vanishes, so its unit is the pull of a full contrast.
        lambda fast, slopes: largest_difference(fast, slopes) * curve.area / span,
    )


def _check_raster(bench: Bench, curve: Spline | None, shape: tuple[int, int]) -> Mask:
    if curve is None:
        return np.zeros(shape, bool)
    polygon = bench.compare(
        "curve",
        lambda: curve.sample(64),
        lambda: slow.bases(len(curve), 64)[0] @ curve.control_points,
        DOUBLE,
    )
    return bench.compare(
        "rasteriser",
        lambda: Outline.from_polygon(polygon, shape).to_mask(),
        lambda: slow.rasterize(polygon, shape),
    )
