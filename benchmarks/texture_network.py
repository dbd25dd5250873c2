"""Train the U-Net of the snake's "unet" bank: python -m benchmarks.texture_network weights.npz

As in Badoual et al., it learns to find the object in whole pairs of textures. A crop of a pair's
border would not do: nothing in it says which of the two textures is the object.
"""

import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch
from torch.nn import functional

from benchmarks.textures import SIDE, blob, compose, training_textures
from lesionfast.network import unet
from lesionfast.network.weights import load_weights
from lesionfast.tensors.model import UNet

#: Steps, pairs a step and their side. Small pairs hold more border per pixel, so they come first.
STAGES = (900, 12, 128), (500, 6, 256), (250, 3, SIDE)
GENERATED_TEXTURES = 150
SHARE_OF_PHOTOGRAPHS = 0.35
SHARE_EQUALISED = 0.8
#: How far the object may be moved, as a share of the side, so that its place gives little away.
MOST_SHIFT = 0.1
LEARNING_RATE = 0.004


def draw_pair(random, photographs, generated, side):
    """The network's input planes for a new pair, and its mask."""
    patches = []
    for _ in range(2):
        pool = photographs if random.random() < SHARE_OF_PHOTOGRAPHS else generated
        texture = np.rot90(pool[random.integers(len(pool))], random.integers(4))
        top, left = random.integers(SIDE - side + 1, size=2)
        patch = texture[top : top + side, left : left + side]
        patches.append(patch[:: random.choice([-1, 1])] * random.choice([-1, 1]))
    shift = random.uniform(-MOST_SHIFT, MOST_SHIFT, 2) * side
    mask = np.roll(blob(random, side), shift.astype(int), (0, 1))
    image = compose(random, mask, patches, equalised=random.random() < SHARE_EQUALISED)
    planes = np.zeros((unet.INPUT_PLANES, side, side), np.float32)
    planes[:3] = unet.normalise((255 * image[None]).round().astype(np.uint8))
    return planes, mask


def train(path):
    random = np.random.default_rng(0)
    torch.manual_seed(0)
    textures = training_textures(GENERATED_TEXTURES)
    shipped = load_weights()
    model = UNet(shipped.layers).to(memory_format=torch.channels_last)
    optimiser = torch.optim.AdamW(model.parameters(), weight_decay=0.05, fused=True)
    steps = [(count, side) for number, count, side in STAGES for _ in range(number)]
    schedule = torch.optim.lr_scheduler.OneCycleLR(
        optimiser, LEARNING_RATE, total_steps=len(steps), pct_start=0.1, anneal_strategy="linear"
    )
    has_bfloat16 = torch.cpu._is_avx512_bf16_supported()
    losses = []
    for count, side in steps:
        pairs = [draw_pair(random, *textures, side) for _ in range(count)]
        inputs, masks = (torch.tensor(np.stack(part)) for part in zip(*pairs, strict=True))
        with torch.autocast("cpu", torch.bfloat16, enabled=has_bfloat16):
            logits = model(inputs.contiguous(memory_format=torch.channels_last)).lesion
        loss = functional.binary_cross_entropy_with_logits(logits, masks.float())
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
        schedule.step()
        losses.append(loss.item())
        if len(losses) % 50 == 0:
            print(f"step {len(losses)}: loss {np.mean(losses[-50:]):.3f}", flush=True)
    path.parent.mkdir(parents=True, exist_ok=True)
    replace(shipped, arrays=model.arrays(), recipe={"stages": STAGES}).save(path)


if __name__ == "__main__":
    train(Path(sys.argv[1]))
