"""Batches that mix all kinds of example, so that tuning on a few pairs forgets nothing."""

from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from PIL import Image
from torch.nn import functional

from lesionfast.core.outline import Outline
from lesionfast.core.types import Field, Planes
from lesionfast.network.prompts import prompt_plane
from lesionfast.network.unet import INPUT_SHAPE, normalise
from lesionfast.training.examples.camera import record, relight
from lesionfast.training.examples.canvas import Pairs, Random, log_uniform
from lesionfast.training.examples.clutter import add_clutter
from lesionfast.training.examples.objects import draw_object
from lesionfast.training.examples.scenes import Scenes
from lesionfast.training.examples.views import draw_view

#: The shares of the examples that are not views of a real pair.
_NOT_SKIN = 0.06
_SCENES = 0.17
#: How likely a scene is to have no lesion, one, two and so on.
_LESION_COUNTS = (0.2, 0.5, 0.08, 0.12, 0.06, 0.04)
#: The shares of the lesions that come with a box, and with a click.
_BOXED = 0.15
_CLICKED = 0.08
#: The share of the boxed masks that are redrawn: of a person's, and of a model's.
_REDRAWN_PERSONS = 0.08
_REDRAWN_MODELS = 0.4


class Example(NamedTuple):
    levels: Planes
    #: From 0 to 1.
    mask: Field
    prompt: Field | None = None
    is_skin: bool = True
    #: What a Jaccard against this mask is worth against a person's. Below 1 for a model's mask.
    trust: float = 1


class Batch(NamedTuple):
    #: (n, 4, height, width) densities and prompts.
    inputs: torch.Tensor
    #: (n, height, width) from 0 to 1.
    masks: torch.Tensor
    #: (n,) 1 for skin and 0 for anything else.
    is_skin: torch.Tensor
    #: (n,) from 0 to 1.
    trust: torch.Tensor

    @classmethod
    def of(cls, examples: list[Example]) -> "Batch":
        inputs = np.zeros((len(examples), 4, *INPUT_SHAPE), np.float32)
        for planes, example in zip(inputs, examples, strict=True):
            planes[:3] = normalise(example.levels)
            if example.prompt is not None:
                planes[3] = prompt_plane(example.prompt, INPUT_SHAPE)
        masks = np.array([example.mask for example in examples], np.float32)
        is_skin = np.array([example.is_skin for example in examples], np.float32)
        trust = np.array([example.trust for example in examples], np.float32)
        return cls(*map(torch.from_numpy, (inputs, masks, is_skin, trust)))


def undistorted(pairs: Pairs) -> list[Example]:
    """The pairs as `auto` would see them."""
    small = functional.interpolate(torch.from_numpy(pairs).float(), INPUT_SHAPE, mode="area")
    return [Example(pair[:3].round().astype(np.uint8), pair[3] / 255) for pair in small.numpy()]


class Examples:
    """Random examples. Scenes take their skin and lesions from the `chosen` pairs."""

    def __init__(self, pairs: Pairs, chosen: NDArray[np.int64]) -> None:
        self._scenes = Scenes(pairs, chosen)

    def draw(
        self, pair: NDArray[np.uint8], random: Random, trust: float = 1, may_prompt: bool = True
    ) -> Example:
        """Mostly a view of the given pair, and otherwise a scene or something that is not skin."""
        kind = random.random()
        if kind < _NOT_SKIN:
            levels = record(relight(draw_object(random), random), random)
            nothing = np.zeros(INPUT_SHAPE, np.float32)
            return Example(levels, nothing, _stray_prompt(random), is_skin=False)
        prompting = random.random() if may_prompt else 1
        is_boxed = prompting < _BOXED
        is_prompted = prompting < _BOXED + _CLICKED
        if kind < _NOT_SKIN + _SCENES:
            count = int(random.choice(len(_LESION_COUNTS), p=_LESION_COUNTS))
            image, masks = self._scenes.draw(random, count)
            trust = 1
        else:
            image, mask = draw_view(pair, random, is_boxed)
            if is_boxed and random.random() < (_REDRAWN_MODELS if trust < 1 else _REDRAWN_PERSONS):
                mask = _redrawn(mask, random)
            masks = [mask]
        # A prompt asks for one lesion alone.
        mask = sum(masks[:1] if is_prompted else masks, np.zeros(INPUT_SHAPE, np.float32))
        image = relight(image, random)
        add_clutter(image, mask, random)
        prompt = _prompt(mask, is_boxed, random) if is_prompted else None
        return Example(record(image, random), mask, prompt, trust=1 if is_boxed else trust)


def _redrawn(mask: Field, random: Random) -> Field:
    """The mask as someone else might draw it, so that only a box tells how far it reaches."""
    box = Image.fromarray(mask > 0.5).getbbox()
    if box is None:
        return mask
    scales = log_uniform(random, 0.65, 1.5) * np.exp(random.normal(0, 0.12, 2))
    centre = np.add(box[:2], box[2:]) / 2
    moved = centre + random.normal(0, 0.06, 2) * np.subtract(box[2:], box[:2])
    across, down = centre - moved / scales
    affine = (1 / scales[0], 0, across, 0, 1 / scales[1], down)
    picture = Image.fromarray(mask)
    return np.asarray(
        picture.transform(picture.size, Image.Transform.AFFINE, affine, Image.Resampling.BILINEAR)
    )


def _prompt(mask: Field, is_boxed: bool, random: Random) -> Field | None:
    """A box round the lesion, mostly a little too wide, or a click in it."""
    inside = mask > 0.5
    box = Outline.from_mask(inside).bbox
    if box is None:
        return _stray_prompt(random)
    if is_boxed:
        sides = np.tile(np.subtract(box[2:], box[:2]), 2)
        least, most = (-0.005, 0.08) if random.random() < 0.85 else (-0.04, 0.2)
        slack = random.uniform(least, most, 4) * sides + random.uniform(-0.3, 0.3, 4)
        return np.asarray(box + slack * (-1, -1, 1, 1), np.float32)
    pixels = np.argwhere(inside)
    # People aim at the middle.
    click = pixels[random.integers(len(pixels), size=random.integers(1, 8))].mean(axis=0)
    return np.tile(click + random.random(2), 2).astype(np.float32)


def _stray_prompt(random: Random) -> Field | None:
    """At times, a click or a box on nothing."""
    if random.random() > 0.3:
        return None
    centre = random.uniform(0.2, 0.8, 2) * INPUT_SHAPE
    radii = random.uniform(8, 30, 2) if random.random() < 0.5 else np.zeros(2)
    return np.concatenate([centre - radii, centre + radii]).astype(np.float32)
