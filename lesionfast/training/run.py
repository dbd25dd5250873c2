"""From folders of images and masks to a file of weights."""

import os
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import torch

import lesionfast
from lesionfast.core.errors import FolderError, ParameterError
from lesionfast.files.tables import write_table
from lesionfast.network.weights import FILE_NAME, SHIPPED, load_weights
from lesionfast.tensors.model import UNet
from lesionfast.training.batches import Batches
from lesionfast.training.calibration import LEAST_IMAGES, calibrate
from lesionfast.training.loop import Epoch, Trainer
from lesionfast.training.pairs import load_pairs
from lesionfast.training.recipe import Recipe

_Path = str | os.PathLike[str]


def train(
    images: _Path,
    masks: _Path,
    output: _Path,
    recipe: Recipe | None = None,
    *,
    start: _Path | None = SHIPPED,
    device: str = "cpu",
    on_epoch: Callable[[Epoch], object] = lambda epoch: None,
) -> Path:
    """Train the network of `Auto` into a folder, and return the file of its weights.

    Called again with the same arguments, it resumes after the last finished epoch.

    Parameters
    ----------
    images, masks
        Folders whose files pair by name, as for `evaluate`. All pairs are checked first.
    start
        The weights to fine-tune, by default the shipped ones, or None to start from scratch.
    device
        A PyTorch device, such as "cuda".
    """
    recipe, folder = recipe or Recipe(), Path(output)
    checkpoint, target = folder / "checkpoint.pt", folder / FILE_NAME
    for path in (target, folder / "history.csv", folder / "holdout.csv"):
        if path.exists() and not checkpoint.exists():
            raise FolderError(f"{path} exists, with no training to resume; choose another folder")
    try:
        torch.zeros(1, device=device).cpu()
    except (RuntimeError, AssertionError, ImportError) as error:
        raise ParameterError(f"cannot use the device {device!r}: {error}") from error
    initial = load_weights(None if start is None else Path(start))
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(recipe.seed)
        model = UNet(initial.layers, None if start is None else initial.arrays)
    pairs = load_pairs(Path(images), Path(masks))
    batches = Batches(pairs.pixels, recipe.split(len(pairs.names)), recipe)
    trainer = Trainer(model, batches, checkpoint, device)
    for epoch in trainer.run():
        on_epoch(epoch)
    _, holdout = recipe.split(len(pairs.names))
    arrays, last = trainer.averaged_arrays(), trainer.history[-1]
    record = {
        "version": lesionfast.__version__,
        "images": len(pairs.names),
        "holdout_jaccard": last.holdout_jaccard,
    }
    weights = replace(initial, arrays=arrays, recipe=trainer.identity | record)
    if holdout.size >= LEAST_IMAGES:
        calibration = calibrate(weights, pairs.pixels[holdout], recipe.seed)
        weights = replace(weights, calibration=calibration)
    weights.save(target)
    write_table(folder / "history.csv", Epoch._fields, map(Epoch._asdict, trainer.history))
    write_table(
        folder / "holdout.csv", ["image"], ({"image": pairs.names[index]} for index in holdout)
    )
    return target
