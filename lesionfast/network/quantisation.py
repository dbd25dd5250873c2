"""A trained network's weights as 8-bit integers. It needs no images and no special training."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from lesionfast.core.types import Field
from lesionfast.network.unet import NORM_EPSILON, NORM_PARTS, Layer, ceilings
from lesionfast_kernels.convolution import (
    COARSE_ZERO,
    FINE_STEPS,
    FINE_ZERO,
    INPUT_PLANES,
    INPUT_UNIT,
)
from lesionfast_kernels.tiles import TOP

# Bounds on the integers, which keep sums and scaled sums within 32 bits whatever the weights are.
_MOST_BIAS = 1 << 24
_MOST_SKIP_FACTOR = 1 << 16
_MOST_SCALE = 16.0

#: The bytes of an input pixel whose values are all zero.
INPUT_ZEROS = np.repeat([COARSE_ZERO, FINE_ZERO], INPUT_PLANES).astype(np.uint8)

Doubles = NDArray[np.float64]


class IntegerLayer(NamedTuple):
    """A layer whose output is ``scales * (weights * inputs + biases + skip_factors * skipped)``."""

    #: Of shape (outputs, size, size, inputs).
    weights: NDArray[np.int8]
    biases: NDArray[np.int32]
    skip_factors: NDArray[np.int32]
    scales: Field
    #: What an output of 1 stands for, in each channel.
    units: Doubles


def fold(layer: Layer, arrays: Mapping[str, Field]) -> tuple[Doubles, Doubles]:
    """The weights and biases of one convolution that does a layer's normalisation too."""
    weights = arrays[f"{layer.name}.conv.weight"].astype(np.float64)
    if f"{layer.name}.conv.bias" in arrays:
        return weights, arrays[f"{layer.name}.conv.bias"].astype(np.float64)
    gain, bias, mean, variance = (
        arrays[f"{layer.name}.norm.{part}"].astype(np.float64) for part in NORM_PARTS
    )
    gain = gain / np.sqrt(variance + NORM_EPSILON)
    return weights * gain[:, None, None, None], bias - gain * mean


def quantise(layers: Sequence[Layer], arrays: Mapping[str, Field]) -> list[IntegerLayer]:
    """Round every layer. Each channel has a unit of its own, and so has each filter."""
    doubles = {name: array.astype(np.float64) for name, array in arrays.items()}
    units = {name: ceiling / TOP for name, ceiling in ceilings(layers, doubles).items()}
    rounded: list[IntegerLayer] = []
    for layer in layers:
        weights, biases = fold(layer, arrays)
        weights = weights.transpose(0, 2, 3, 1)
        weights = weights * rounded[-1].units if rounded else _for_digits(weights)
        skip_units = units[layer.skip] if layer.skip else np.zeros_like(biases)
        rounded.append(_rounded(weights, biases, skip_units, units.get(layer.name)))
    first = rounded[0]
    zero_response = (first.weights * INPUT_ZEROS.astype(np.int32)).sum((1, 2, 3), np.int32)
    rounded[0] = first._replace(biases=first.biases - zero_response)
    return rounded


def _for_digits(weights: Doubles) -> Doubles:
    """The first layer's weights, for the coarse and then the fine digits of its input planes."""
    fine = np.zeros((*weights.shape[:-1], INPUT_PLANES))
    fine[..., : weights.shape[-1]] = weights / INPUT_UNIT
    return np.concatenate([fine * FINE_STEPS, fine], axis=-1)


def _rounded(
    weights: Doubles, biases: Doubles, skip_units: Doubles, units: Doubles | None
) -> IntegerLayer:
    """One layer, from its weights for integer inputs. Without `units`, its outputs stay floats."""
    if units is None:
        units = np.ones_like(biases)
    else:
        biases = biases + units / 2  # The kernel rounds down, which this turns into to nearest.
    bounds = [
        np.abs(weights).max(axis=(1, 2, 3)) / TOP,
        np.abs(biases) / _MOST_BIAS,
        skip_units / _MOST_SKIP_FACTOR,
        units / _MOST_BIAS,
    ]
    sum_units = np.max(bounds, axis=0)
    return IntegerLayer(
        weights=np.rint(weights / sum_units[:, None, None, None]).astype(np.int8),
        biases=np.rint(biases / sum_units).astype(np.int32),
        skip_factors=np.rint(skip_units / sum_units).astype(np.int32),
        scales=np.minimum(sum_units / units, _MOST_SCALE).astype(np.float32),
        units=units,
    )
