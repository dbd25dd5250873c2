"""Odd shapes, types, layouts and parameters give a result or a clear error, and change no input."""

import contextlib
import typing
from dataclasses import fields, replace

import numpy as np
import pytest

import lesionfast
from lesionfast import LesionfastError
from lesionfast.comparison.contenders import NAMED
from lesionfast.methods.parameters import Parameters
from tests.helpers import random_field

SHAPES = [(1, 1), (1, 2), (1, 70), (70, 1), (2, 2), (3, 5), (17, 33), (2, 600), (64, 47)]
TYPES = {
    "uint8": lambda field: (255 * field).astype(np.uint8),
    "uint16": lambda field: (65535 * field).astype(np.uint16),
    "big-endian": lambda field: (65535 * field).astype(">u2"),
    "float16": lambda field: field.astype(np.float16),
    "float32": lambda field: field.astype(np.float32),
    "float64": lambda field: field,
    "bool": lambda field: field > 0.5,
}
LAYOUTS = [
    np.ascontiguousarray,
    np.asfortranarray,
    lambda array: np.flip(np.flip(array).copy()),
    lambda array: array.repeat(2, axis=1)[:, ::2],
    lambda array: np.broadcast_to(array[:1], array.shape),
]


def frames(image):
    segmenter = lesionfast.FrameSegmenter(order="bgr")
    return np.append(segmenter.mask(image), segmenter.contour(image))


ON_ANY_IMAGE = {
    **{
        name: lambda image, each=each: lesionfast.segment(image, each).mask
        for name, each in NAMED.items()
    },
    "confidence": lambda image: lesionfast.segment(image, "threshold").confidence,
    "FrameSegmenter": frames,
    "CropToLesion": lambda image: lesionfast.CropToLesion()(image).shape,
    "remove_hair": lambda image: lesionfast.remove_hair(image).image,
    "equalize_texture": lesionfast.equalize_texture,
    "circular_harmonics": lambda image: lesionfast.circular_harmonics(image).to_array(),
    "gabor_bank": lambda image: lesionfast.gabor_bank(image).pooled(2).to_array(),
}
ON_GREY = {
    "local_variance": lesionfast.local_variance,
    "wide variance": lambda image: lesionfast.local_variance(image, size=255),
    "reconstruction": lambda image: lesionfast.reconstruction(
        np.minimum(image, image[::-1]), image
    ),
    "watershed": lesionfast.watershed,
    "fuzzy_cmeans": lambda image: lesionfast.fuzzy_cmeans(image, clusters=3).memberships,
    "score": lambda image: lesionfast.score(image, image[::-1], image=image).hausdorff_95,
    "Spline": lambda image: lesionfast.Spline.from_mask(image + 1.0).to_mask(image.shape),
}


@pytest.mark.parametrize("name", ON_ANY_IMAGE | ON_GREY)
def test_every_shape_type_and_layout(name):
    function, random = (ON_ANY_IMAGE | ON_GREY)[name], np.random.default_rng(list(name.encode()))
    for index, shape in enumerate(3 * SHAPES):
        channels = () if name in ON_GREY else [(), (1,), (2,), (3,), (4,)][random.integers(5)]
        image = list(TYPES.values())[index % len(TYPES)](random_field(random, shape + channels))
        view = LAYOUTS[random.integers(len(LAYOUTS))](image)
        plain, view.flags.writeable = view.astype(view.dtype.newbyteorder("="), "C"), False
        before, expected = plain.copy(), function(plain)
        assert np.isfinite(expected).all()
        np.testing.assert_allclose(function(view), np.asarray(expected, float), atol=1e-9)
        assert np.array_equal(plain, before)


def extremes(parameters):
    """Each field at each end of its range, and at each of its other values."""
    hints = typing.get_type_hints(type(parameters), include_extras=True)
    for field in fields(parameters):
        if isinstance(inner := getattr(parameters, field.name), Parameters):
            yield from ((f"{field.name}.{name}", value) for name, value in extremes(inner))
            continue
        for option in (hints[field.name], *typing.get_args(hints[field.name])):
            values = {
                typing.Annotated: getattr(option, "__metadata__", [()])[0],
                typing.Literal: typing.get_args(option),
            }
            others = {bool: (True, False), type(None): (None,)}.get(option, ())
            yield from (
                (field.name, value) for value in values.get(typing.get_origin(option), others)
            )


def test_extreme_parameters(sample, method):
    base, tried = NAMED[method], 0
    for name, value in extremes(base):
        with contextlib.suppress(LesionfastError):
            result = lesionfast.segment(
                sample.image[20:100:2, 30:140:2], base.with_settings({name: value})
            )
            assert result.mask.shape == (40, 55), name
            assert 0 <= result.confidence <= 1, name
            tried += 1
    assert tried >= len(fields(base))


@pytest.mark.parametrize("bank", ["wavelets", "gabor", "unet"])
@pytest.mark.parametrize(("scales", "directions"), [(1, 1), (1, 32), (8, 1)])
def test_extreme_banks_and_starts(sample, bank, scales, directions):
    method = replace(
        lesionfast.Snake(), bank=bank, scales=scales, directions=directions, first_scale=0
    )
    for centre, radius in (((54, 88), 4), ((0, 0), 60), ((60, 80), 75)):
        fit = method.prepare(
            sample.image, init=lesionfast.Spline.ellipse(centre, radius)
        ).optimize()
        assert not fit.curve.crosses_itself()
