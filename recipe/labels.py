"""Masks for the phone photographs: the teacher finds a lesion, and SAM 2 sharpens its border."""

from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray
from PIL import Image
from scipy import ndimage
from torch.nn import functional
from transformers import Sam2Config, Sam2Model

from recipe.data import mask_path, phone_names, read_image
from recipe.teacher import IMAGENET_DEVIATION, IMAGENET_MEAN, Teacher

PROMPTABLE = "facebook/sam2.1-hiera-tiny"
_TEACHER_SIDE = 210
_PROMPTABLE_SIDE = 256
_FLIPS = ([], [-2, -1])
#: A label is dropped if the flips, or the two models, agree less than this Jaccard.
_LEAST_AGREEMENT = 0.5
#: One that reaches more sides of its photograph is a shadow, a limb or the whole frame.
_MOST_SIDES = 1
#: Photographers aim at the lesion. A pixel's weight falls off by this share of each side.
_AIM = 0.25

Mask = NDArray[np.bool_]


@torch.no_grad()
def label_photographs(data: Path, teacher_file: Path, cut: float, target: Path) -> None:
    """Write a mask for each photograph that gets a sound one, at a logit of `cut`."""
    teacher = Teacher().eval()
    teacher.load_state_dict(torch.load(teacher_file))
    teacher.bfloat16()
    promptable = _load_promptable()
    unfinished = target.with_suffix(".partial")
    unfinished.mkdir(exist_ok=True)
    learnt, held = phone_names(data)
    for name in learnt + held:
        image = read_image(data / "phone", name)
        mask = _label(image, teacher, promptable, cut)
        if mask is not None:
            Image.fromarray(mask).save(mask_path(unfinished, name))
    unfinished.rename(target)
    print(f"{target.name}: kept {len(list(target.iterdir()))} of {len(learnt + held)}", flush=True)


def _label(image: Image.Image, teacher: Teacher, promptable: Sam2Model, cut: float) -> Mask | None:
    pixels = _as_tensor(image, _TEACHER_SIDE)
    outputs = teacher(torch.stack([pixels.flip(axes) for axes in _FLIPS]))
    views = torch.stack([each.flip(axes) for each, axes in zip(outputs, _FLIPS, strict=True)])
    logits = _resized(views, image) - cut
    rough = _aimed_piece(logits.mean(axis=0) > 0)
    box = Image.fromarray(rough).getbbox()
    if box is None:
        return None
    prompted = _prompted_logits(promptable, image, box)
    mask = _aimed_piece(logits.mean(axis=0) + prompted > 0)
    opinions = [_aimed_piece(each > 0) for each in (*logits, prompted)]
    agreement = min((mask & each).sum() / max((mask | each).sum(), 1) for each in opinions)
    sides = sum(side.any() for side in (mask[0], mask[-1], mask[:, 0], mask[:, -1]))
    return mask if agreement >= _LEAST_AGREEMENT and sides <= _MOST_SIDES else None


def _load_promptable() -> Sam2Model:
    """SAM 2 for inputs as small as the photographs."""
    side = _PROMPTABLE_SIDE
    config = Sam2Config.from_pretrained(PROMPTABLE)
    config.prompt_encoder_config.image_size = side
    config.vision_config.backbone_config.image_size = [side, side]
    config.vision_config.backbone_feature_sizes = [[side // step] * 2 for step in (4, 8, 16)]
    return Sam2Model.from_pretrained(PROMPTABLE, config=config).eval()


def _prompted_logits(
    promptable: Sam2Model, image: Image.Image, box: tuple[int, ...]
) -> NDArray[np.float32]:
    pixels = (_as_tensor(image, _PROMPTABLE_SIDE) - IMAGENET_MEAN) / IMAGENET_DEVIATION
    boxes = torch.tensor([[box]]) * _PROMPTABLE_SIDE / torch.tensor(2 * image.size)
    with torch.autocast("cpu", torch.bfloat16):
        outputs = promptable(pixel_values=pixels[None], input_boxes=boxes, multimask_output=False)
    return _resized(outputs.pred_masks[0].float(), image)[0]


def _aimed_piece(mask: Mask) -> Mask:
    """The piece with the most weight near the centre, with its holes filled."""
    pieces, count = ndimage.label(mask)
    if not count:
        return mask
    down, across = (np.exp(-0.5 * (np.linspace(-0.5, 0.5, n) / _AIM) ** 2) for n in mask.shape)
    weights = np.bincount(pieces[mask], np.outer(down, across)[mask])
    return ndimage.binary_fill_holes(pieces == weights.argmax())


def _as_tensor(image: Image.Image, side: int) -> torch.Tensor:
    square = image.resize((side, side), Image.Resampling.BICUBIC)
    return torch.tensor(np.array(square)).permute(2, 0, 1) / 255


def _resized(logits: torch.Tensor, image: Image.Image) -> NDArray[np.float32]:
    """(n, 1, side, side) logits as (n, height, width) ones."""
    return functional.interpolate(logits, image.size[::-1], mode="bilinear")[:, 0].numpy()
