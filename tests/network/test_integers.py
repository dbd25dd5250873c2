import numpy as np
import pytest

from lesionfast import ImageError
from lesionfast.network.inference import Network
from lesionfast.network.unet import LAYERS, Layer, parameter_shapes
from lesionfast.reference import integers
from lesionfast.reference import network as slow

SHAPES = parameter_shapes()
PLANES = SHAPES["down1.conv.weight"][1]


def random_arrays(random, layers=LAYERS):
    arrays, inputs = {}, PLANES
    for name, channels, size, *_ in layers:
        shape = channels, inputs, size, size
        arrays[f"{name}.conv.weight"] = random.normal(0, np.prod(shape[1:]) ** -0.5, shape)
        parts = ["norm.weight", "norm.bias", "norm.running_mean", "norm.running_var"]
        for part in ["conv.bias"] if name == "head" else parts:
            arrays[f"{name}.{part}"] = random.uniform(0.5, 1, channels)
        inputs = channels
    return {name: array.astype(np.float32) for name, array in arrays.items()}


def random_image(random):
    return random.uniform(-2, 2, (PLANES, *(32 * random.integers(1, 4, 2)))).astype(np.float32)


def assert_equals_the_twin(layers, arrays, image):
    expected = integers.forward(slow.Network(layers, arrays), image)["head"]
    np.testing.assert_array_equal(Network(layers, arrays).head(image), expected)


@pytest.mark.parametrize("random", range(4), indirect=True)
def test_any_weights_and_size_equal_the_twin_on_integers(random):
    assert_equals_the_twin(LAYERS, random_arrays(random), 4 * random_image(random))


def test_any_numbers_of_channels_equal_the_twin(random):
    first, second, third = map(int, random.integers(1, 70, 3))
    layers = (
        Layer("one", first, size=int(random.choice([1, 3])), stride=2),
        Layer("two", second, stride=2),
        Layer("three", first, size=1, skip="one"),
        Layer("four", third),
        Layer("head", 6, size=int(random.choice([1, 3]))),
    )
    assert_equals_the_twin(layers, random_arrays(random, layers), random_image(random))


@pytest.mark.parametrize("size", [1e-30, 1, -1, 1e6])
def test_sums_cannot_overflow(size):
    arrays = {name: np.full(shape, abs(size), np.float32) for name, shape in SHAPES.items()}
    arrays |= {name: np.sign(size) * arrays[name] for name in arrays if "conv" in name}
    assert_equals_the_twin(LAYERS, arrays, np.full((PLANES, 32, 32), 6, np.float32))


@pytest.mark.parametrize("random", range(4), indirect=True)
def test_rounding_stays_near_the_floats(random):
    arrays, image = random_arrays(random), random_image(random)
    (logits,) = Network(LAYERS, arrays).logits(image[None])
    expected = slow.logits(slow.Network(LAYERS, arrays), image)
    # Each of 18 layers adds an error of about 1% of its outputs' spread.
    assert np.std(logits - expected) < 0.06 * np.std(expected)


def test_a_shape_that_does_not_halve_evenly_is_refused():
    network = Network(LAYERS, random_arrays(np.random.default_rng(0)))
    with pytest.raises(ImageError, match="cannot take an input"):
        network.head(np.zeros((PLANES, 32, 40), np.float32))
