"""The U-Net on 8-bit integers, with exactly the roundings of the fast code."""

from typing import NamedTuple

import numpy as np

from lesionfast.reference.network import (
    CEILING,
    INPUT_PLANES,
    NORM_EPSILON,
    Network,
    ceilings,
    convolve,
    doubled,
)
from lesionfast.reference.stages import Array

_TOP = 127  # The greatest weight and activation.

# An input is a number of 1/160ths, plus an offset, written as a coarse and a fine digit.
_INPUT_UNIT = 160
_INPUT_OFFSET = 1032
_BASE = 16


class RoundedLayer(NamedTuple):
    #: Of shape (outputs, size, size, inputs).
    weights: Array
    biases: Array
    skip_factors: Array
    scales: Array
    #: What an output of 1 stands for, in each channel.
    units: Array


def forward(network: Network, image: Array) -> dict[str, Array]:
    """Every layer's output. Those between layers are whole multiples of their channel's unit."""
    margin = network.layers[0].size // 2
    planes = np.pad(image, [(0, INPUT_PLANES - len(image)), (margin, margin), (margin, margin)])
    numbers = np.rint(planes.astype(np.float32).clip(-CEILING, CEILING) * np.float32(_INPUT_UNIT))
    maps = np.concatenate(np.divmod(numbers.astype(float) + _INPUT_OFFSET, _BASE))

    whole: dict[str, Array] = {}
    outputs = {}
    for layer, rounded in zip(network.layers, round_layers(network), strict=True):
        margin = layer.size // 2 if whole else 0
        padded = np.pad(maps, [(0,), (margin,), (margin,)])
        sums = convolve(padded, rounded.weights.transpose(0, 3, 1, 2), layer.stride)
        sums += rounded.biases[:, None, None]
        if layer.skip:
            sums = doubled(sums) + rounded.skip_factors[:, None, None] * whole[layer.skip]
        scaled = sums.astype(np.float32) * rounded.scales[:, None, None]
        whole[layer.name] = maps = np.floor(scaled).clip(0, _TOP).astype(float)
        outputs[layer.name] = (maps * rounded.units.astype(np.float32)[:, None, None]).astype("f4")
    return outputs | {"head": scaled}


def round_layers(network: Network) -> list[RoundedLayer]:
    """Each layer with its normalisation folded in, and its numbers rounded filter by filter."""
    units = {name: ceiling / _TOP for name, ceiling in ceilings(network).items()}
    rounded: list[RoundedLayer] = []
    for layer in network.layers:
        weights, biases = _folded(network, layer.name)
        if rounded:
            weights = weights * rounded[-1].units
        else:
            missing = INPUT_PLANES - weights.shape[-1]
            fine = np.pad(weights / _INPUT_UNIT, [(0, 0), (0, 0), (0, 0), (0, missing)])
            weights = np.concatenate([fine * _BASE, fine], axis=-1)
        own_units = units.get(layer.name, np.ones_like(biases))
        if layer.name in units:
            biases = biases + own_units / 2  # This turns rounding down into rounding to nearest.
        skip_units = units.get(layer.skip, np.zeros_like(biases))

        # A sum's unit is as small as 8-bit weights and 32-bit sums allow.
        largest = np.abs(weights).max(axis=(1, 2, 3))
        bounds = largest / _TOP, np.abs(biases) / 2**24, skip_units / 2**16, own_units / 2**24
        unit = np.max(bounds, axis=0)
        weights = np.rint(weights / unit[:, None, None, None])
        biases = np.rint(biases / unit)
        if not rounded:
            offset_digits = np.repeat(divmod(_INPUT_OFFSET, _BASE), INPUT_PLANES)
            biases -= (weights * offset_digits).sum(axis=(1, 2, 3))
        scales = np.minimum(unit / own_units, 16).astype(np.float32)
        rounded.append(RoundedLayer(weights, biases, np.rint(skip_units / unit), scales, own_units))
    return rounded


def _folded(network: Network, name: str) -> tuple[Array, Array]:
    weights = network.parameter(name, "conv.weight").transpose(0, 2, 3, 1)
    if name == "head":
        return weights, network.parameter(name, "conv.bias")
    gain, bias, mean, variance = network.normalisation(name)
    gain = gain / np.sqrt(variance + NORM_EPSILON)
    return weights * gain[:, None, None, None], bias - gain * mean
