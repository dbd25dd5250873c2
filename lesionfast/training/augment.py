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
        if random.random() < 0.1:
            _compress(image, int(random.integers(50, 95)))
    return levels, masks


def _move(pixels: _Bytes, random: np.random.Generator) -> tuple[torch.Tensor, torch.Tensor]:
    """Flip, turn, zoom and shift. What lies beyond the photograph fades into its skin colour."""
    transforms = torch.tensor(np.array([_placement(pair[3], random) for pair in pixels])).float()
    grid = functional.affine_grid(transforms, [len(pixels), 4, *INPUT_SHAPE], align_corners=False)
    moved = functional.grid_sample(
        torch.from_numpy(pixels).float(), grid, padding_mode="border", align_corners=False
    )
    images, masks = moved[:, :3], moved[:, 3:] / 255
    reach = grid.abs_().amax(dim=-1)
    for pair, image, mask, outward in zip(pixels, images, masks, reach, strict=True):
        if outward.max() > 1.02 and not _touches_edge(pair[3]):
            coarse = pair[:, 4::8, 4::8].reshape(4, -1)
            skin = torch.tensor(np.quantile(coarse[:3, coarse[3] == 0], 0.6, axis=1)).float()
            mottled = skin[:, None, None] * (
                1 + 0.015 * _noise(random, 12) + 0.012 * _noise(random, 64)
            )
            image.lerp_(mottled, ((outward - 0.9) * 6).clamp_(0, 1) * (1 - mask))
    return images, masks


def _touches_edge(mask: _Bytes) -> bool:
    return bool(mask[[0, -1]].any() or mask[:, [0, -1]].any() or mask[4::8, 4::8].all())


def _placement(mask: _Bytes, random: np.random.Generator) -> NDArray[np.float64]:
    """The affine map from the input's coordinates to the photograph's, both from -1 to 1."""
    kind, angle = random.random(), random.uniform(-np.pi, np.pi)
    if kind < 0.03:  # A corner, mostly bare skin.
        view, shift = random.uniform(0.2, 0.35), random.choice([-0.62, 0.62], 2)
    elif kind < 0.17 and not _touches_edge(mask):  # From afar: small and off-centre.
        view = np.exp(random.uniform(0.2, 1.3 if mask.mean() > 12 else 0.7))
        shift = random.uniform(-0.5, 0.5, 2) * view
    else:
        view, shift = np.exp(random.uniform(-0.4, 0.1)), random.normal(0, 0.09, 2)
        if kind > 0.55:
            angle = random.normal(0, 0.08)
    stretch = view * np.exp(random.normal(0, 0.06, 2)) * random.choice([-1, 1], 2)
    turn = np.array(
        [[np.cos(angle), -np.sin(angle) * _ASPECT], [np.sin(angle) / _ASPECT, np.cos(angle)]]
    )
    return np.column_stack([turn * stretch, shift])


def _relight(image: torch.Tensor, random: np.random.Generator) -> None:
    """Contrast, saturation, colour cast, darker skin, exposure and shading."""
    gains = np.exp(random.normal(0, 0.06, 3) + random.normal(-0.05, 0.12))
    if random.random() < 0.2:
        gains *= np.array([0.72, 0.6, 0.52]) ** random.uniform(0.3, 1.6)
    saturation = random.uniform(0.65, 1.3) if random.random() > 0.02 else 0
    mixing = gains[:, None] * (saturation * np.eye(3) + (1 - saturation) / 3)
    image.div_(255).clamp_(min=1e-3).pow_(np.exp(random.normal(0, 0.2))).mul_(255)
    image.copy_((torch.tensor(mixing).float() @ image.flatten(1)).view_as(image))
    if random.random() < 0.5:
        image.mul_(1 + random.uniform(0, 0.14) * _noise(random, int(random.integers(2, 5))))


def _clutter(image: torch.Tensor, mask: torch.Tensor, random: np.random.Generator) -> None:
    """Hair, rulers, a dark frame, blur and noise."""
    if random.random() < 0.25:
        marks = _marks()[random.integers(len(_marks()))]
        shade = random.uniform(0, 70) if random.random() < 0.85 else 230.0
        image.lerp_(torch.tensor(shade), marks * random.uniform(0.5, 1))
    if random.random() < 0.2:
        rows, columns = (
            torch.linspace(-1, 1, size) + random.normal(0, 0.04) for size in INPUT_SHAPE
        )
        down, across = rows[:, None] * random.choice([_ASPECT, 1]), columns
        outward = (
            torch.hypot(down, across)
            if random.random() < 0.8
            else 1.2 * torch.maximum(down.abs(), across.abs())
        )
        fade = (outward - random.uniform(0.72, 1.2)) / np.exp(random.uniform(-5, -2.5))
        image.lerp_(torch.tensor(random.uniform(0, 25)), fade.sigmoid_())
        mask.mul_(fade < 0.7)
    if random.random() < 0.15:
        image.lerp_(functional.avg_pool2d(image, 3, 1, 1, count_include_pad=False), random.random())
    if random.random() < 0.2:
        image.add_(_noise(random, INPUT_SHAPE[1]), alpha=random.uniform(0, 4))


def _noise(random: np.random.Generator, cells: int) -> torch.Tensor:
    coarse = torch.from_numpy(random.standard_normal((1, 1, cells, cells), np.float32))
    return functional.interpolate(coarse, INPUT_SHAPE, mode="bilinear", align_corners=True)[0]


@functools.cache
def _marks() -> torch.Tensor:
    """A stock of hair and ruler patterns, as opacities."""
    random, shape, stock = np.random.default_rng(0), (4 * INPUT_SHAPE[0], 4 * INPUT_SHAPE[1]), []
    for _ in range(150):
        stock.append(
            draw_hairs(random, shape, int(random.integers(2, 32)), int(random.integers(1, 5)))
        )
    for _ in range(50):
        ruler, (top, gap, length) = (
            Image.new("F", shape[::-1]),
            random.integers([0, 8, 8], [90, 40, 50]),
        )
        for left in range(0, shape[1], gap):
            ImageDraw.Draw(ruler).line([left, top, left, top + length], 1, int(gap) // 4)
        stock.append(np.asarray(ruler.rotate(random.uniform(0, 360))))
    return functional.avg_pool2d(torch.from_numpy(np.array(stock)), 4)


def _compress(planes: _Bytes, quality: int) -> None:
    Image.fromarray(np.moveaxis(planes, 0, -1)).save(file := io.BytesIO(), "JPEG", quality=quality)
    planes[:] = np.moveaxis(np.asarray(Image.open(file)), -1, 0)
