"""The network, described once for training and inference alike."""

from typing import Any, NamedTuple

import numpy as np

from lesionfast.core.types import Field, Mask, Planes, Shape

#: The input's height and width. A portrait image is transposed to fit.
INPUT_SHAPE = (96, 128)
#: Activations are clipped to [0, CEILING], which is what lets inference run on 16-bit integers.
CEILING = 6.0
#: Any input whose sides are multiples of this will do.
SIDE_UNIT = 32
NORM_EPSILON = 1e-5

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
    # The logits of the 2x2 input pixels under each cell. It has a bias, and no activation.
    Layer("head", 4, size=1),
)
HEAD = LAYERS[-1]
NORM_PARTS = ("weight", "bias", "running_mean", "running_var")


def parameter_shapes() -> dict[str, tuple[int, ...]]:
    """Every array of a set of weights, under PyTorch's names."""
    shapes: dict[str, tuple[int, ...]] = {f"{HEAD.name}.conv.bias": (HEAD.channels,)}
    inputs = 3
    for layer in LAYERS:
        shapes[f"{layer.name}.conv.weight"] = layer.channels, inputs, layer.size, layer.size
        if layer is not HEAD:
            shapes |= {f"{layer.name}.norm.{part}": (layer.channels,) for part in NORM_PARTS}
        inputs = layer.channels
    return shapes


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


def normalise(planes: Planes, valid: Mask | None = None) -> Field:
    """Optical density relative to the skin, so that exposure, colour cast and skin tone drop out.

    Invalid pixels become skin. Values lie within ±CEILING.
    """
    counts_all = valid is None or not valid.any()
    levels = planes.reshape(len(planes), -1) if counts_all else planes[:, valid]
    # For bytes, NumPy's stable sort is a radix sort, which is quicker than a partition.
    skin = np.sort(levels, kind="stable")[:, skin_rank(levels.shape[1])]
    tables = density(_LEVELS, _LEVELS[skin, None])
    densities = np.stack([table.take(plane) for table, plane in zip(tables, planes, strict=True)])
    return densities if valid is None else densities * valid
