"""The twins of Badoual's stages, up to the descent."""

from dataclasses import replace
from typing import Any

import numpy as np

from lesionfast.core.types import Doubles, Field, Mask, Planes, Points, Shape
from lesionfast.methods.snake.discriminant import fisher_weights, project
from lesionfast.methods.snake.fine_texture import fine_texture
from lesionfast.methods.snake.method import Snake
from lesionfast.network.unet import normalise
from lesionfast.network.weights import load_weights
from lesionfast.ops.features import Features, Group
from lesionfast.ops.filters import blur
from lesionfast.ops.spline import Spline
from lesionfast.reference import discriminant, network, snake, spline, texture
from lesionfast.verification.comparing import DOUBLE, SINGLE, largest_difference
from lesionfast.verification.descent import DESCENT
from lesionfast.verification.twins import Twin, Twins, relative


def twins(method: Snake) -> Twins:
    unpooled = replace(method, pooling=None)

    def moduli(planes: Planes, bank: str, *_: Any) -> texture.Features:
        return list(unpooled.with_texture(Features(planes.shape[1:], ()), planes, bank).groups)

    def layer_outputs(_: network.Network, image: Field, names: list[str]) -> list[Field]:
        return load_weights(method.network).network.feature_maps(image, names)

    def projection(
        groups: texture.Features, weights: Doubles, origin: Doubles, valid: Mask, *_: Any
    ) -> Field:
        return project(method, _features(groups), weights, origin, valid)

    return {
        spline.circle: Twin("circle", _circle, DOUBLE),
        spline.fit: Twin("spline fit", _fit, DOUBLE),
        spline.area_and_centroid: Twin("area and centroid", _moments, DOUBLE, _moments_difference),
        spline.enclosed: Twin(
            "rasteriser",
            lambda points, shape: Spline(points).to_mask(shape),
            DOUBLE,
            _distance_from_curve,
        ),
        texture.moduli: Twin("filter bank", moduli, SINGLE, _bank_difference),
        texture.fine_moduli: Twin(
            "fine texture", lambda image: list(fine_texture(image).groups), SINGLE
        ),
        network.normalise: Twin("normalisation", normalise, SINGLE),
        texture.layer_outputs: Twin("network in integers", layer_outputs),
        texture.smoothed: Twin("smoothing", _smoothed, SINGLE, relative),
        texture.sample: Twin(
            "samples", lambda groups, pixels: _features(groups).at(*pixels), SINGLE, relative
        ),
        discriminant.fisher_weights: Twin("LDA", fisher_weights, DOUBLE, relative),
        texture.project: Twin("projection", projection, SINGLE, _projection_difference),
        snake.descend: DESCENT,
    }


def _features(groups: texture.Features) -> Features:
    """The first group holds the intensities, at full size."""
    packed = tuple(Group(step, np.ascontiguousarray(maps, np.float32)) for step, maps in groups)
    return Features(packed[0].maps.shape[1:], packed)


def _circle(centre: Doubles, radius: float, count: int) -> Points:
    return Spline.ellipse(centre, radius, control_points=count).control_points


def _fit(polygon: Points, count: int) -> Points:
    return Spline.from_polygon(polygon, control_points=count).control_points


def _moments(points: Points) -> tuple[float, Doubles]:
    curve = Spline(points)
    return curve.area, np.array(curve.centroid)


def _moments_difference(fast: Any, slow: Any, *_inputs: Any) -> float:
    """The area as a share of itself, and the centroid in pixels."""
    return max(relative(fast[0], slow[0]), largest_difference(fast[1], slow[1]))


def _smoothed(maps: Field, sigma: float) -> Field:
    return np.stack([blur(each, sigma) for each in maps.astype(np.float32)])


def _bank_difference(fast: Any, slow: Any, planes: Planes, *_inputs: Any) -> float:
    """An FFT's errors are in proportion to the image, however faint the response is."""
    return largest_difference(fast, slow) / max(float(planes.max()), 1)


def _projection_difference(
    fast: Field,
    slow: Doubles,
    groups: texture.Features,
    weights: Doubles,
    _origin: Doubles,
    _valid: Mask,
    _level: float,
    ramp: float | None,
) -> float:
    """A sum's errors are in proportion to its terms, which may all but cancel."""
    largest = np.concatenate([np.abs(maps).max(axis=(1, 2)) for _, maps in groups])
    terms = float(np.abs(weights) @ largest) / (ramp or 1)
    return largest_difference(fast, slow) / max(terms, 1)


def _distance_from_curve(fast: Mask, slow: Mask, points: Points, shape: Shape) -> float:
    """In pixels, for the centres that only one mask has. Those on the curve may go either way."""
    if fast.shape != shape:
        return np.inf
    vertices = spline.to_polygon(points) @ [1j, 1]
    chords = np.roll(vertices, -1) - vertices
    farthest = 0.0
    for pixel in np.argwhere(fast != slow) @ [1j, 1]:
        along = ((pixel - vertices) / chords).real.clip(0, 1)
        farthest = max(farthest, np.abs(vertices + along * chords - pixel).min())
        if farthest > 1:  # Wrong beyond doubt, and there may be millions more.
            break
    return farthest
