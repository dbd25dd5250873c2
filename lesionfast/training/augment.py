"""What other dermoscopes, cameras and skins do to a photograph. Each batch has its own seed."""

import functools
import io

import numpy as np
import torch
from numpy.typing import NDArray
from PIL import Image, ImageDraw
from torch.nn import functional

from lesionfast.network.unet import INPUT_SHAPE, normalise
from lesionfast.samples import draw_hairs

_Bytes = NDArray[np.uint8]
_ASPECT = INPUT_SHAPE[0] / INPUT_SHAPE[1]

#: The share of the images that each distortion is applied to.
_CHANCES = {
    "jpeg": 0.1,
    "darker skin": 0.2,
    "no colour": 0.02,
    "shading": 0.5,
    "hair or ruler": 0.25,
    "frame": 0.2,
    "blur": 0.15,
    "noise": 0.2,
}
# One draw from 0 to 1 chooses the kind of view.
_CORNER_BELOW = 0.03
_DISTANT_BELOW = 0.17
_UPRIGHT_ABOVE = 0.55

#: How much of red, green and blue darker skin reflects, against light skin.
_DARKER_SKIN = np.array([0.72, 0.6, 0.52])
_SMALL_LESION = 12  # A mask's mean level: about a twentieth of the image.
_COARSE = np.s_[..., 4::8, 4::8]  # These pixels are enough to tell the skin's colour.
_HAIR_PATTERNS = 150
_RULER_PATTERNS = 50
_OVERSAMPLING = 4  # Patterns are drawn larger and shrunk, for soft edges.


def make_batch(
    pixels: _Bytes, random: np.random.Generator, *, augment: bool = True
) -> tuple[torch.Tensor, torch.Tensor]:
    """Normalised inputs and soft masks, from stored (n, 4, height, width) pairs."""
    levels, masks = distort(pixels, random) if augment else undistorted(pixels)
    return torch.from_numpy(np.stack([normalise(image) for image in levels])), masks


def undistorted(pixels: _Bytes) -> tuple[_Bytes, torch.Tensor]:
    small = functional.interpolate(torch.from_numpy(pixels).float(), INPUT_SHAPE, mode="area")
    return small[:, :3].round().byte().numpy(), small[:, 3:] / 255


def distort(pixels: _Bytes, random: np.random.Generator) -> tuple[_Bytes, torch.Tensor]:
    images, masks = _move(pixels, random)
    for image, mask in zip(images, masks, strict=True):
        _relight(image, random)
        _clutter(image, mask, random)
    levels = images.clamp_(0, 255).round_().byte().numpy()
    for image in levels:
        if _happens("jpeg", random):
            _compress(image, int(random.integers(50, 95)))
    return levels, masks


def _happens(distortion: str, random: np.random.Generator) -> bool:
    return random.random() < _CHANCES[distortion]


def _move(pixels: _Bytes, random: np.random.Generator) -> tuple[torch.Tensor, torch.Tensor]:
    """Flip, turn, zoom and shift. What lies beyond the photograph fades into its skin colour."""
    transforms = torch.tensor(np.array([_placement(pair[3], random) for pair in pixels])).float()
    grid = functional.affine_grid(transforms, [len(pixels), 4, *INPUT_SHAPE], align_corners=False)
    moved = functional.grid_sample(
        torch.from_numpy(pixels).float(), grid, padding_mode="border", align_corners=False
    )
    images = moved[:, :3]
    masks = moved[:, 3:] / 255
    distances = grid.abs_().amax(dim=-1)  # From the photograph's centre; its edge is at 1.
    for pair, image, mask, distance in zip(pixels, images, masks, distances, strict=True):
        if distance.max() > 1.02 and not _touches_edge(pair[3]):
            beyond = ((distance - 0.9) * 6).clamp_(0, 1)
            image.lerp_(_mottled_skin(pair, random), beyond * (1 - mask))
    return images, masks


def _mottled_skin(pair: _Bytes, random: np.random.Generator) -> torch.Tensor:
    coarse = pair[_COARSE].reshape(4, -1)
    colour = torch.tensor(np.quantile(coarse[:3, coarse[3] == 0], 0.6, axis=1)).float()
    mottling = 1 + 0.015 * _noise(random, cells=12) + 0.012 * _noise(random, cells=64)
    return colour[:, None, None] * mottling


def _touches_edge(mask: _Bytes) -> bool:
    return bool(mask[[0, -1]].any() or mask[:, [0, -1]].any() or mask[_COARSE].all())


def _placement(mask: _Bytes, random: np.random.Generator) -> NDArray[np.float64]:
    """The affine map from the input's coordinates to the photograph's, both from -1 to 1."""
    kind = random.random()
    angle = random.uniform(-np.pi, np.pi)
    if kind < _CORNER_BELOW:  # Mostly bare skin.
        size = random.uniform(0.2, 0.35)
        shift = random.choice([-0.62, 0.62], 2)
    elif kind < _DISTANT_BELOW and not _touches_edge(mask):  # The lesion is small and off-centre.
        size = np.exp(random.uniform(0.2, 1.3 if mask.mean() > _SMALL_LESION else 0.7))
        shift = random.uniform(-0.5, 0.5, 2) * size
    else:
        size = np.exp(random.uniform(-0.4, 0.1))
        shift = random.normal(0, 0.09, 2)
        if kind > _UPRIGHT_ABOVE:
            angle = random.normal(0, 0.08)
    stretch = size * np.exp(random.normal(0, 0.06, 2))
    flips = random.choice([-1, 1], 2)
    cosine, sine = np.cos(angle), np.sin(angle)
    turn = np.array([[cosine, -sine * _ASPECT], [sine / _ASPECT, cosine]])
    return np.column_stack([turn * stretch * flips, shift])


def _relight(image: torch.Tensor, random: np.random.Generator) -> None:
    """Colour cast, exposure, darker skin, saturation, contrast and shading."""
    cast = random.normal(0, 0.06, 3)
    exposure = random.normal(-0.05, 0.12)
    gains = np.exp(cast + exposure)
    if _happens("darker skin", random):
        gains *= _DARKER_SKIN ** random.uniform(0.3, 1.6)
    saturation = 0 if _happens("no colour", random) else random.uniform(0.65, 1.3)
    mixing = gains[:, None] * (saturation * np.eye(3) + (1 - saturation) / 3)
    gamma = np.exp(random.normal(0, 0.2))
    image.div_(255).clamp_(min=1e-3).pow_(gamma).mul_(255)
    image.copy_((torch.tensor(mixing).float() @ image.flatten(1)).view_as(image))
    if _happens("shading", random):
        strength = random.uniform(0, 0.14)
        image.mul_(1 + strength * _noise(random, cells=int(random.integers(2, 5))))


def _clutter(image: torch.Tensor, mask: torch.Tensor, random: np.random.Generator) -> None:
    """Hair, rulers, a dark frame, blur and noise."""
    if _happens("hair or ruler", random):
        pattern = _patterns()[random.integers(len(_patterns()))]
        is_dark = random.random() < 0.85
        shade = random.uniform(0, 70) if is_dark else 230.0
        image.lerp_(torch.tensor(shade), pattern * random.uniform(0.5, 1))
    if _happens("frame", random):
        _add_frame(image, mask, random)
    if _happens("blur", random):
        blurred = functional.avg_pool2d(image, 3, stride=1, padding=1, count_include_pad=False)
        image.lerp_(blurred, random.random())
    if _happens("noise", random):
        image.add_(_noise(random, cells=INPUT_SHAPE[1]), alpha=random.uniform(0, 4))


def _add_frame(image: torch.Tensor, mask: torch.Tensor, random: np.random.Generator) -> None:
    """A dermoscope's dark surround, round or square. What it hides is not lesion."""
    rows, columns = (torch.linspace(-1, 1, size) + random.normal(0, 0.04) for size in INPUT_SHAPE)
    rows = rows[:, None] * random.choice([_ASPECT, 1])
    is_round = random.random() < 0.8
    if is_round:
        distance = torch.hypot(rows, columns)
    else:
        distance = 1.2 * torch.maximum(rows.abs(), columns.abs())
    radius = random.uniform(0.72, 1.2)
    softness = np.exp(random.uniform(-5, -2.5))
    opacity = ((distance - radius) / softness).sigmoid_()
    image.lerp_(torch.tensor(random.uniform(0, 25)), opacity)
    mask.mul_(opacity < 0.7)


def _noise(random: np.random.Generator, cells: int) -> torch.Tensor:
    """Smooth noise at the input's size, from so many random values a side."""
    coarse = torch.from_numpy(random.standard_normal((1, 1, cells, cells), np.float32))
    return functional.interpolate(coarse, INPUT_SHAPE, mode="bilinear", align_corners=True)[0]


@functools.cache
def _patterns() -> torch.Tensor:
    """A stock of hair and ruler patterns, as opacities."""
    random = np.random.default_rng(0)
    shape = _OVERSAMPLING * INPUT_SHAPE[0], _OVERSAMPLING * INPUT_SHAPE[1]
    stock = []
    for _ in range(_HAIR_PATTERNS):
        count = int(random.integers(2, 32))
        width = int(random.integers(1, 5))
        stock.append(draw_hairs(random, shape, count, width))
    for _ in range(_RULER_PATTERNS):
        ruler = Image.new("F", shape[::-1])
        top, gap, length = random.integers([0, 8, 8], [90, 40, 50])
        for left in range(0, shape[1], gap):
            ImageDraw.Draw(ruler).line([left, top, left, top + length], 1, int(gap) // 4)
        stock.append(np.asarray(ruler.rotate(random.uniform(0, 360))))
    return functional.avg_pool2d(torch.from_numpy(np.array(stock)), _OVERSAMPLING)


def _compress(planes: _Bytes, quality: int) -> None:
    file = io.BytesIO()
    Image.fromarray(np.moveaxis(planes, 0, -1)).save(file, "JPEG", quality=quality)
    planes[:] = np.moveaxis(np.asarray(Image.open(file)), -1, 0)
