"""The network, described once for training and inference alike."""

import functools
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from lesionfast.core.types import Field, Mask, Planes, Shape
from lesionfast_kernels import thumbnails
from lesionfast_kernels.prediction import HEAD_CHANNELS as HEAD_CHANNELS
from lesionfast_kernels.prediction import JACCARD_CHANNEL as JACCARD_CHANNEL
from lesionfast_kernels.prediction import PIXELS_PER_CELL as PIXELS_PER_CELL
from lesionfast_kernels.prediction import SKIN_CHANNEL as SKIN_CHANNEL

#: The input's height and width. A portrait image is transposed to fit.
INPUT_SHAPE = (96, 128)
#: Activations are clipped to [0, CEILING] or less, which is what lets inference run on integers.
CEILING = 6.0
_LEAST_CEILING = 1e-3
#: A channel is clipped this many standard deviations above its mean. Fewer cut off strong
#: responses, and more make the integers' steps coarse.
_DEVIATIONS = 7
#: Any input whose sides are multiples of this will do.
SIDE_UNIT = 32
NORM_EPSILON = 1e-5
_MOST_LAYERS = 64
_MOST_CHANNELS = 256
#: Red, green and blue, and a plane for a click or a box.
INPUT_PLANES = 4

#: Skin is this quantile of each channel, above both a dark frame and a large lesion.
_SKIN_QUANTILE = 0.7
_LEVEL_OFFSET = 12  # It keeps the noise in the shadows small.
_INPUT_GAIN = 2.5  # It brings a lesion's values to the order of one.
_LEVELS = np.arange(256, dtype=np.float32)


class Layer(NamedTuple):
    """A convolution of the layer before, batch normalisation, and the clipped activation."""

    name: str
    channels: int
    size: int = 3
    stride: int = 1
    #: If set, the output is doubled in size and added to this layer's before the activation.
    skip: str | None = None

    @property
    def upsampling(self) -> int:
        return 2 if self.skip else 1


LAYERS = (
    Layer("down1", 16, stride=2),
    Layer("down2", 32, stride=2),
    Layer("encode2", 32),
    Layer("down3", 48, stride=2),
    Layer("encode3", 48),
    Layer("down4", 64, stride=2),
    Layer("encode4", 64),
    Layer("down5", 96, stride=2),
    Layer("encode5", 96),
    Layer("decode5", 96),
    Layer("up4", 64, size=1, skip="encode4"),
    Layer("decode4", 64),
    Layer("up3", 48, size=1, skip="encode3"),
    Layer("decode3", 48),
    Layer("up2", 32, size=1, skip="encode2"),
    Layer("decode2", 32),
    Layer("up1", 16, size=1, skip="down1"),
    Layer("decode1", 16),
    # The last layer has a bias, and neither normalisation nor activation.
    Layer("head", HEAD_CHANNELS, size=1),
)
NORM_PARTS = ("weight", "bias", "running_mean", "running_var")


def parameter_shapes(
    layers: Sequence[Layer] = LAYERS, planes: int = INPUT_PLANES
) -> dict[str, tuple[int, ...]]:
    """Every array of a set of weights, under PyTorch's names."""
    head = layers[-1]
    shapes: dict[str, tuple[int, ...]] = {f"{head.name}.conv.bias": (head.channels,)}
    inputs = planes
    for layer in layers:
        shapes[f"{layer.name}.conv.weight"] = layer.channels, inputs, layer.size, layer.size
        if layer is not head:
            shapes |= {f"{layer.name}.norm.{part}": (layer.channels,) for part in NORM_PARTS}
        inputs = layer.channels
    return shapes


def is_runnable(layers: Sequence[Layer]) -> bool:
    """Whether these layers make a network of bounded size, with a head at half the input's size."""
    if not 2 <= len(layers) <= _MOST_LAYERS:
        return False
    #: Each layer's channels, and how many input pixels one of its cells is wide.
    outputs: dict[str, tuple[int, float]] = {}
    cell = 1.0
    for layer in layers:
        name, channels, size, stride, skip = layer
        if not (str(name).isidentifier() and all(type(number) is int for number in layer[1:4])):
            return False
        if size not in (1, 3) or stride not in (1, 2) or not 1 <= channels <= _MOST_CHANNELS:
            return False
        cell *= 0.5 if skip else stride
        if skip and (size, stride, outputs.get(skip)) != (1, 1, (channels, cell)):
            return False
        if name in outputs or not 2 <= cell <= SIDE_UNIT:
            return False
        outputs[name] = channels, cell
    return outputs[layers[-1].name] == (HEAD_CHANNELS, 2) and not layers[-1].skip


def ceilings(layers: Sequence[Layer], arrays: Mapping[str, Any]) -> dict[str, Any]:
    """Where each channel's activations are clipped, for every layer but the head.

    Batch normalisation gives a channel its mean and standard deviation, so its range is known
    without any data, and a few bits cover it. The arrays are NumPy's or PyTorch's.
    """
    means: dict[str, Any] = {}
    variances: dict[str, Any] = {}
    for layer in layers[:-1]:
        mean = arrays[f"{layer.name}.norm.bias"]
        variance = arrays[f"{layer.name}.norm.weight"] ** 2
        if layer.skip:
            mean = mean + means[layer.skip].clip(0)
            variance = variance + variances[layer.skip]
        means[layer.name] = mean
        variances[layer.name] = variance
    highest = {name: means[name] + _DEVIATIONS * variances[name] ** 0.5 for name in means}
    return {name: values.clip(_LEAST_CEILING, CEILING) for name, values in highest.items()}


def input_shape(shape: Shape) -> Shape:
    """What an image is resized to, before any transposition."""
    return INPUT_SHAPE if shape[0] <= shape[1] else INPUT_SHAPE[::-1]


def skin_rank(pixels: int) -> int:
    """Where the skin's level stands among so many sorted ones."""
    return int(_SKIN_QUANTILE * pixels + 1e-9)  # Rounding must not lower a whole product.


def density(levels: Any, skin: Any, xp: Any = np) -> Any:
    """The network's input for levels of 0 to 255. `xp` is NumPy or PyTorch."""
    ratios = (levels + _LEVEL_OFFSET) / (skin + _LEVEL_OFFSET)
    return (_INPUT_GAIN * xp.log(ratios)).clip(-CEILING, CEILING)


@functools.cache
def density_table() -> Field:
    """The `density` of every level, in a row for each level of the skin."""
    return np.asarray(density(_LEVELS, _LEVELS[:, None]))


def normalise(planes: Planes, valid: Mask | None = None) -> Field:
    """Optical density relative to the skin, so that exposure, colour cast and skin tone drop out.

    Invalid pixels become skin. Values lie within ±CEILING.
    """
    valid = np.ones(planes.shape[1:], bool) if valid is None else np.ascontiguousarray(valid)
    rank = skin_rank(int(np.count_nonzero(valid)))
    inputs = np.empty(planes.shape, np.float32)
    thumbnails.normalise(np.ascontiguousarray(planes), valid, rank, density_table(), inputs)
    return inputs
