"""The U-Net in double precision, with nothing folded or rounded."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.special import expit, logit

from lesionfast.reference.stages import Array, stage

CEILING = 6  # Of inputs and activations.
NORM_EPSILON = 1e-5
INPUT_PLANES = 4  # Red, green, blue, and a prompt that is zero here.
_SPREADS = 7  # Activations are clipped this many standard deviations above their mean.
_NORM_PARTS = ("weight", "bias", "running_mean", "running_var")
_FLIPS = [(), (-2, -1), (-1,), (-2,)]


class Network(NamedTuple):
    #: Each layer's name, channels, kernel size, stride, and the name of the layer that it adds.
    layers: Sequence[Any]
    #: The weights, under PyTorch's names.
    arrays: Mapping[str, Array]
    #: How many views are averaged, unless the method says.
    flips: int = 1

    def parameter(self, layer: str, name: str) -> Array:
        return self.arrays[f"{layer}.{name}"].astype(float)

    def normalisation(self, layer: str) -> list[Array]:
        """A layer's gains, biases, means and variances."""
        return [self.parameter(layer, f"norm.{part}") for part in _NORM_PARTS]


#: From a network and an image to every layer's output, by name.
Forward = Callable[[Network, Array], dict[str, Array]]


@stage
def normalise(planes: Array, valid: Array) -> Array:
    """Optical density relative to the skin, which is each channel's 70th percentile."""
    levels = np.sort(planes[:, valid | ~valid.any()].astype(float))
    skin = levels[:, int(0.7 * levels.shape[1] + 1e-9), None, None]
    densities = 2.5 * np.log((planes + 12.0) / (skin + 12))
    return np.asarray(densities.clip(-CEILING, CEILING) * valid)


def forward(network: Network, image: Array) -> dict[str, Array]:
    """Every layer's output."""
    maps = np.pad(image.astype(float), [(0, INPUT_PLANES - len(image)), (0, 0), (0, 0)])
    highest = ceilings(network)
    outputs: dict[str, Array] = {}
    for name, _, size, stride, skip in network.layers:
        padded = np.pad(maps, [(0,), (size // 2,), (size // 2,)])
        maps = convolve(padded, network.parameter(name, "conv.weight"), stride)
        if name == "head":
            break
        gain, bias, mean, variance = (part[:, None, None] for part in network.normalisation(name))
        maps = gain * (maps - mean) / np.sqrt(variance + NORM_EPSILON) + bias
        if skip:
            maps = doubled(maps) + outputs[skip]
        outputs[name] = maps = maps.clip(0, highest[name][:, None, None])
    outputs["head"] = maps + network.parameter("head", "conv.bias")[:, None, None]
    return outputs


def ceilings(network: Network) -> dict[str, Array]:
    """From the mean and the standard deviation that normalisation gives each channel."""
    means: dict[str, Array] = {}
    spreads: dict[str, Array] = {}
    for layer in network.layers[:-1]:
        gain, mean, _, _ = network.normalisation(layer.name)
        means[layer.name] = mean + np.maximum(means.get(layer.skip, 0), 0)
        spreads[layer.name] = np.hypot(gain, spreads.get(layer.skip, 0))
    return {name: np.clip(means[name] + _SPREADS * spreads[name], 1e-3, CEILING) for name in means}


def convolve(padded: Array, weights: Array, stride: int) -> Array:
    windows = sliding_window_view(padded, weights.shape[2:], axis=(1, 2))[:, ::stride, ::stride]
    return np.tensordot(weights, windows, ([1, 2, 3], [0, 3, 4]))


def doubled(maps: Array) -> Array:
    return maps.repeat(2, axis=1).repeat(2, axis=2)


def logits(network: Network, image: Array, run: Forward = forward) -> Array:
    """The head's first four channels are the logits of the 2x2 pixels under each of its cells."""
    head = run(network, image)["head"]
    cells = head[:4].reshape(2, 2, *head.shape[1:])
    return cells.transpose(2, 0, 3, 1).reshape(image.shape[1:])


@stage
def probability(network: Network, image: Array, flips: int, run: Forward = forward) -> Array:
    """The mean over flipped views. A portrait image is transposed for the network."""
    if image.shape[1] > image.shape[2]:
        return probability(network, image.swapaxes(1, 2), flips, run).T
    views = [np.flip(logits(network, np.flip(image, axes), run), axes) for axes in _FLIPS[:flips]]
    return np.asarray(expit(views).mean(axis=0))


@stage
def signed_log_odds(probability: Array, region: Array, threshold: float) -> Array:
    """How far each pixel's log odds are from the threshold's: positive in the region."""
    distance = np.abs(logit(probability.astype(float).clip(1e-3, 1 - 1e-3)) - logit(threshold))
    return np.asarray(np.where(region, distance, -distance))
