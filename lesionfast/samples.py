"""Drawn lesions with known masks, for the demo, the docs and the tests."""

from typing import Any, NamedTuple

import numpy as np
from PIL import Image, ImageDraw

from lesionfast.core.types import Field, Mask, Rgb, Shape
from lesionfast.ops.filters import blur

_MELANIN = np.array([0.6, 0.95, 1.1], np.float32)  # Optical density in red, green and blue.

#: Keyword arguments of `draw_lesion` that show what real photographs bring.
SAMPLES: dict[str, dict[str, Any]] = {
    "plain": {},
    "hairy": {"hairs": 25},
    "dark-frame": {"frame": True, "radius": 0.3},
    "pale": {"pigment": 0.25, "shading": 0.15},
    "darker-skin": {"skin": (150, 104, 78), "shading": 0.2, "radius": 0.15},
    "at-the-edge": {"centre": (0.72, 0.6), "radius": 0.33},
}


class Sample(NamedTuple):
    """A drawn photograph, and its true mask.

    Attributes
    ----------
    image
        (height, width, 3) RGB as uint8.
    mask
        True on the lesion.

    Examples
    --------
    >>> from lesionfast.samples import draw_lesion
    >>> image, mask = draw_lesion()
    >>> image.shape, mask.shape
    ((480, 640, 3), (480, 640))
    """

    image: Rgb
    mask: Mask


def draw_lesion(
    seed: int = 0,
    shape: Shape = (480, 640),
    *,
    centre: tuple[float, float] = (0.5, 0.5),
    radius: float = 0.25,
    pigment: float = 0.9,
    skin: tuple[int, int, int] = (226, 182, 160),
    shading: float = 0.04,
    hairs: int = 0,
    frame: bool = False,
) -> Sample:
    """Draw a mottled blob on skin, for trying things out where no photograph is at hand.

    Parameters
    ----------
    seed
        The same seed gives the same picture.
    shape
        The height and width.
    centre
        The lesion's row and column, as fractions of each side.
    radius
        Its mean radius, as a fraction of the shorter side.
    pigment
        Its darkness, in optical density. At 0.25 it is pale.
    skin
        The skin's red, green and blue, from 0 to 255.
    shading
        How much less light the middle has than the left edge, as a fraction.
    hairs
        How many dark strands cross the picture.
    frame
        Whether a dermoscope's dark frame surrounds it.

    Returns
    -------
    Sample
        The image and its true mask.

    Examples
    --------
    >>> from lesionfast.samples import draw_lesion
    >>> image, mask = draw_lesion(3, (120, 160), hairs=5)
    >>> bool(mask[60, 80])
    True
    """
    random = np.random.default_rng(seed)
    side = min(shape)

    def noise(grain: float) -> Field:
        field = blur(random.standard_normal(shape, np.float32), grain * side)
        return np.asarray(field / (field.std() + 1e-6), np.float32)

    rows, columns = np.indices(shape, np.float32)
    down, across = rows - centre[0] * shape[0], columns - centre[1] * shape[1]
    angle = np.arctan2(down, across)
    lobes = sum(0.16 / k * np.cos(k * angle + random.uniform(0, 7)) for k in range(2, 9))
    depth = radius * (1 + lobes) - np.hypot(down, across) / side + 0.003 * noise(0.008)
    density = (1 + np.tanh(depth / 0.012)) / 2 * (1 + 0.14 * noise(0.03) + 0.1 * noise(0.004))
    density = pigment * density + 0.012 * noise(0.02) + 0.012 * noise(0.002)
    light = 1 - shading * 2 * columns / shape[1]
    light *= 1 - 0.8 * draw_hairs(random, shape, hairs, max(max(shape) // 300, 1))
    if frame:
        outward = np.hypot(rows - shape[0] / 2, columns - shape[1] / 2) / max(shape)
        light *= 0.52 - 0.48 * np.tanh((outward - 0.47) / 0.015)
    pixels = np.array(skin) * light[..., None] * np.exp(-density[..., None] * _MELANIN)
    return Sample(pixels.clip(0, 255).round().astype(np.uint8), depth > 0)


def draw_hairs(random: np.random.Generator, shape: Shape, count: int, width: int) -> Field:
    """The opacity of some curved strands."""
    canvas = Image.new("F", shape[::-1])
    along = np.linspace(0, 1, 40)[:, None]
    for start, bend, end in random.uniform(-0.1, 1.1, (count, 3, 2)) * shape[::-1]:
        curve = (1 - along) ** 2 * start + 2 * along * (1 - along) * bend + along**2 * end
        ImageDraw.Draw(canvas).line(curve.ravel().tolist(), 1, width)
    return blur(np.asarray(canvas), 0.6)
