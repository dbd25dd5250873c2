"""The U-Net in double precision with nothing folded or rounded, and on whole numbers."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from lesionfast.reference.threshold import Array


def normalise(planes: Array, valid: Array) -> Array:
    levels = planes[:, valid | ~valid.any()].astype(float)
    skin = np.sort(levels)[:, int(0.7 * levels.shape[1] + 1e-9), None, None]
    return np.asarray((2.5 * np.log((planes + 12.0) / (skin + 12))).clip(-6, 6) * valid)


def convolve(padded: Array, weights: Array, stride: int) -> Array:
    windows = sliding_window_view(padded, weights.shape[2:], axis=(1, 2))[:, ::stride, ::stride]
    return np.asarray(np.tensordot(weights, windows, ([1, 2, 3], [0, 3, 4])))


def integer_head(layers: Sequence[Any], rounded: Sequence[Any], image: Array) -> Array:
    """The last layer's output from rounded layers, with 7-bit activations between them."""
    margin = layers[0].size // 2
    planes = np.pad(image, [(0, 4 - len(image)), (margin, margin), (margin, margin)])
    numbers = np.rint(planes.astype(np.float32) * np.float32(160)).clip(-960, 960)
    maps = np.concatenate(np.divmod(numbers.astype(float) + 1032, 16))
    outputs: dict[str, Array] = {}
    for (name, _, size, stride, skip), integers in zip(layers, rounded, strict=True):
        padded = np.pad(maps, [(0,), (size // 2,), (size // 2,)]) if outputs else maps
        sums = convolve(padded, integers.weights.transpose(0, 3, 1, 2).astype(float), stride)
        sums += integers.biases[:, None, None]
        if skip:
            sums = sums.repeat(2, axis=1).repeat(2, axis=2)
            sums += integers.skip_factors[:, None, None] * outputs[skip]
        scaled = sums.astype(np.float32) * integers.scales[:, None, None]
        outputs[name] = maps = np.floor(scaled).clip(0, 127).astype(float)
    return np.asarray(scaled)


def logits(layers: Sequence[Any], arrays: Mapping[str, Array], image: Array) -> Array:
    maps, outputs = image.astype(float), dict[str, Array]()
    for name, _, size, stride, skip in layers:
        padded = np.pad(maps, [(0,), (size // 2,), (size // 2,)])
        maps = convolve(padded, arrays[f"{name}.conv.weight"], stride)
        if name == "head":
            break
        gain, bias, mean, variance = (
            arrays[f"{name}.norm.{part}"][:, None, None]
            for part in ("weight", "bias", "running_mean", "running_var")
        )
        maps = gain * (maps - mean) / np.sqrt(variance + 1e-5) + bias
        if skip:
            maps = maps.repeat(2, axis=1).repeat(2, axis=2) + outputs[skip]
        outputs[name] = maps = maps.clip(0, 6)
    cells = (maps + arrays["head.conv.bias"][:, None, None]).reshape(2, 2, *maps.shape[1:])
    return np.asarray(cells.transpose(2, 0, 3, 1).reshape(image.shape[1:]))


def probability(
    layers: Sequence[Any], arrays: Mapping[str, Array], image: Array, flips: int
) -> Array:
    if image.shape[1] > image.shape[2]:
        return probability(layers, arrays, image.swapaxes(1, 2), flips).T
    views = [
        np.flip(logits(layers, arrays, np.flip(image, axes)), axes)
        for axes in [(), (-2, -1), (-1,), (-2,)][:flips]
    ]
    return np.asarray(np.mean(1 / (1 + np.exp(-np.array(views))), axis=0))
