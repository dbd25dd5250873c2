"""DINOv2 with a small decoder, tuned on dermoscopic images, which finds lesions in any image."""

import itertools
import math
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import torch
from PIL import Image, ImageDraw
from torch import nn
from torch.nn import functional
from transformers import Dinov2Model

from recipe.data import dermoscopic_names, mask_path, phone_names, read_pair

BACKBONE = "facebook/dinov2-small"
_PATCH = 14
_TRAINING_SIDE = 11 * _PATCH
_FROZEN_BLOCKS = 5
_READ_BLOCKS = (5, 8, 12)
_STEPS = 600
_ADAPTING_STEPS = 240
_BATCH_SIZE = 8
_BACKBONE_RATE = 4e-5
_DECODER_RATE = 1.5e-3
#: What the backbone's inputs were normalised with.
IMAGENET_MEAN = torch.tensor([0.485, 0.456, 0.406])[:, None, None]
IMAGENET_DEVIATION = torch.tensor([0.229, 0.224, 0.225])[:, None, None]
_INKS = ((30, 35, 110), (25, 25, 35), (70, 40, 120), (40, 70, 150))


class Teacher(nn.Module):
    """(n, 3, side, side) images from 0 to 1, to (n, 1, side, side) logits."""

    def __init__(self) -> None:
        super().__init__()
        self.backbone = Dinov2Model.from_pretrained(BACKBONE)
        self.backbone.embeddings.requires_grad_(False)
        self.backbone.encoder.layer[:_FROZEN_BLOCKS].requires_grad_(False)
        self.decoder = nn.Sequential(
            nn.Conv2d(len(_READ_BLOCKS) * self.backbone.config.hidden_size, 128, 1),
            nn.GELU(),
            nn.ConvTranspose2d(128, 64, 2, 2),
            nn.GELU(),
            nn.Conv2d(64, 32, 3, padding=1),
            nn.GELU(),
            nn.Conv2d(32, 1, 1),
        )

    def forward(self, images: torch.Tensor) -> torch.Tensor:
        side = images.shape[-1]
        with torch.autocast("cpu", torch.bfloat16):
            normalised = (images - IMAGENET_MEAN) / IMAGENET_DEVIATION
            states = self.backbone(normalised, output_hidden_states=True).hidden_states
            tokens = torch.cat([self.backbone.layernorm(states[at]) for at in _READ_BLOCKS], -1)
            maps = tokens[:, 1:].unflatten(1, (side // _PATCH, -1)).permute(0, 3, 1, 2)
            logits = self.decoder(maps)
        return functional.interpolate(logits.float(), (side, side), mode="bilinear")


def tune_teacher(data: Path, target: Path) -> None:
    """Tune on the training part of `train`, and save the parameters."""
    torch.manual_seed(0)
    random = np.random.default_rng(0)
    names, _ = dermoscopic_names(data)
    order = np.concatenate([random.permutation(names) for _ in range(4)])
    views = (_like_a_phone(read_pair(data / "train", name), random) for name in order)
    _tune(Teacher(), views, _STEPS, target)


def adapt_teacher(data: Path, start: Path, labels: Path, target: Path) -> None:
    """Tune further on its own sound labels, which mends many of those that were dropped."""
    torch.manual_seed(0)
    random = np.random.default_rng(0)
    names = [name for name in phone_names(data)[0] if mask_path(labels, name).exists()]
    order = itertools.cycle(random.permutation(names))
    views = (_like_a_phone(read_pair(data / "phone", name, labels), random) for name in order)
    teacher = Teacher()
    teacher.load_state_dict(torch.load(start))
    _tune(teacher, views, _ADAPTING_STEPS, target)


def _tune(teacher: Teacher, views: Iterator[torch.Tensor], steps: int, target: Path) -> None:
    rates = [_BACKBONE_RATE, _DECODER_RATE]
    groups = [{"params": part.parameters()} for part in (teacher.backbone, teacher.decoder)]
    optimizer = torch.optim.AdamW(groups, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(
        optimizer, rates, steps, pct_start=0.08, cycle_momentum=False
    )
    for step in range(steps):
        batch = torch.stack(list(itertools.islice(views, _BATCH_SIZE)))
        logits = teacher(batch[:, :3])
        masks = batch[:, 3:]
        both = (logits.sigmoid() * masks).sum((1, 2, 3))
        jaccard = (both + 1) / ((logits.sigmoid() + masks).sum((1, 2, 3)) - both + 1)
        loss = functional.binary_cross_entropy_with_logits(logits, masks) + 1 - jaccard.mean()
        optimizer.zero_grad()
        loss.backward()
        nn.utils.clip_grad_norm_(teacher.parameters(), 1)
        optimizer.step()
        schedule.step()
        if step % 20 == 0:
            print(f"{target.stem}: step {step} of {steps}, loss {loss.item():.3f}", flush=True)
    torch.save(teacher.state_dict(), target)


def _like_a_phone(pair: Image.Image, random: np.random.Generator) -> torch.Tensor:
    """A turned, square view with pen marks and shading: red, green, blue and mask, from 0 to 1."""
    image = pair.convert("RGB")
    box = pair.getchannel("A").getbbox()
    if box and random.random() < 0.3:
        _mark_with_pen(image, box, random)
    planes = np.dstack([image, pair.getchannel("A")])
    pixels = torch.from_numpy(planes).permute(2, 0, 1)[None] / 255
    angle = random.uniform(0, 2 * math.pi)
    view = math.exp(random.uniform(-0.35, 0.3))
    cosine = view * math.cos(angle)
    sine = view * math.sin(angle)
    aspect = pair.height / pair.width
    across, down = random.normal(0, 0.12, 2)
    transform = torch.tensor([[[cosine * aspect, -sine * aspect, across], [sine, cosine, down]]])
    size = [1, 4, _TRAINING_SIDE, _TRAINING_SIDE]
    grid = functional.affine_grid(transform.float(), size, align_corners=False)
    moved = functional.grid_sample(pixels, grid, padding_mode="reflection", align_corners=False)[0]
    cells = int(random.integers(2, 6))
    shading = functional.interpolate(torch.randn(1, 1, cells, cells), size[2:], mode="bicubic")[0]
    gains = torch.exp(0.06 * torch.randn(3, 1, 1) + random.normal(-0.1, 0.15))
    gains = gains * torch.tensor([1, 0.85, 0.72])[:, None, None] ** random.uniform(0, 1.2)
    light = gains * torch.exp(random.uniform(0, 0.2) * shading)
    moved[:3] = (moved[:3] ** math.exp(random.normal(0, 0.2)) * light).clamp(0, 1)
    return moved


def _mark_with_pen(
    image: Image.Image, box: tuple[int, int, int, int], random: np.random.Generator
) -> None:
    """Dots or dashes of ink round a box."""
    gap = random.uniform(0.2, 0.5) * max(box[2] - box[0], box[3] - box[1]) + 4
    ring = [box[0] - gap, box[1] - gap, box[2] + gap, box[3] + gap]
    ink = (*_INKS[random.integers(len(_INKS))], int(random.integers(110, 240)))
    count = int(random.integers(2, 12))
    width = int(random.integers(2, 8))
    for start in np.arange(count) * 360 / count + random.uniform(0, 360):
        end = start + random.uniform(0.15, 1) * 360 / count
        ImageDraw.Draw(image, "RGBA").arc(ring, start, end, ink, width)
