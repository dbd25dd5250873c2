"""From photographs and masks to a file of weights."""

import json
import os
from collections import deque
from collections.abc import Callable
from dataclasses import asdict, replace
from pathlib import Path

import torch

import lesionfast
from lesionfast.core.atomic import write_atomic
from lesionfast.core.errors import FolderError, ParameterError
from lesionfast.datasets.problems import Problem
from lesionfast.datasets.truth import TruthOptions, TruthOrientation
from lesionfast.files.masks import LesionValueLike
from lesionfast.files.tables import write_table
from lesionfast.network.weights import FILE_NAME, SHIPPED, Weights, load_weights
from lesionfast.tensors.model import UNet
from lesionfast.training.batches import Batches, Split
from lesionfast.training.calibration import LEAST_IMAGES, calibrate
from lesionfast.training.holdout import HoldoutScores, score_holdout
from lesionfast.training.loop import Epoch, Trainer
from lesionfast.training.pairs import TrainingSet, load_training_set
from lesionfast.training.recipe import Recipe
from lesionfast.training.style import Choice, choose_weights

_Path = str | os.PathLike[str]
_OUTPUTS = (FILE_NAME, "history.csv", "holdout.csv", "summary.json")


def train(
    images: _Path,
    masks: _Path,
    output: _Path,
    recipe: Recipe | None = None,
    *,
    start: _Path | None = SHIPPED,
    device: str = "cpu",
    truth_pattern: str | None = None,
    lesion_value: LesionValueLike | None = None,
    truth_orientation: TruthOrientation | None = None,
    column: str | None = None,
    root: _Path | None = None,
    on_pairs: Callable[[int, list[Problem]], object] = lambda count, problems: None,
    on_epoch: Callable[[Epoch], object] = lambda epoch: None,
    on_choice: Callable[[Choice], object] = lambda choice: None,
    on_holdout: Callable[[HoldoutScores], object] = lambda scores: None,
) -> Path:
    """Train the network of `Auto` on the photographs that have masks.

    A fine-tuning returns the tuned weights, the starting ones with tighter or looser outlines, or
    the starting ones as they are: whichever is best on images that it was not fitted to. With
    fewer than 20 held-out images, that takes three more trainings, for a cross-validation.

    Called again with the same arguments, it resumes after the last finished epoch.

    Parameters
    ----------
    images : path
        A folder, glob, container or list of photographs.
    masks : path
        A folder or container of masks that pair with them as for `evaluate`, or a run's output
        folder, whose rejected masks are left out. It may be `images` itself.
    output : path
        The model's folder. Its summary.json names all that was left out, and gives the starting
        and the new weights' scores on the held-out images.
    recipe : Recipe, optional
        The epochs, the learning rate and so on.
    start : path or None
        The weights to fine-tune, by default the shipped ones, or None to start from scratch.
    device : str
        A PyTorch device, such as "cuda".
    truth_pattern, lesion_value, truth_orientation : optional
        As for `evaluate`. A mask that they leave in doubt is not trained on.
    column, root : optional
        As for `segment_files`, if the photographs are given as a list or a table.
    on_pairs : callable
        Called before the first step, with the number of pairs and the list of problems.
    on_epoch : callable
        Called with each finished epoch's `number`, `loss` and `holdout_jaccard`.
    on_choice : callable
        Called after a fine-tuning, with the `change` that was kept and the `jaccards` of all three.
    on_holdout : callable
        Called at the end, with the `start` and `trained` Jaccards of the held-out `images`.

    Returns
    -------
    pathlib.Path
        The file of weights, for ``Auto(weights=...)``.

    Raises
    ------
    FolderError
        If a file is damaged, a mask is not of its photograph's size, there are fewer than two
        pairs, or `output` holds another training.
    ParameterError
        If an option or the device cannot be used, or the training diverges.

    Examples
    --------
    >>> import tempfile
    >>> from PIL import Image
    >>> from lesionfast.samples import draw_lesion
    >>> from lesionfast.training import Recipe, train
    >>> with tempfile.TemporaryDirectory() as data:
    ...     for seed in range(3):
    ...         image, mask = draw_lesion(seed, (90, 120))
    ...         Image.fromarray(image).save(f"{data}/{seed}.jpg")
    ...         Image.fromarray(mask).save(f"{data}/{seed}_mask.png")
    ...     train(data, data, f"{data}/model", Recipe(epochs=1)).name
    'weights.npz'
    """
    recipe = recipe or Recipe()
    options = TruthOptions.of(truth_pattern, lesion_value, truth_orientation)
    folder = Path(output)
    checkpoint = folder / "checkpoint.pt"
    for path in (folder / name for name in _OUTPUTS):
        if path.exists() and not checkpoint.exists():
            raise FolderError(f"{path} exists, with no training to resume; choose another folder")
    _check_device(device)
    start_file = Path(SHIPPED if start is None else start)
    start_weights = load_weights(start_file)
    data = load_training_set(images, masks, options, column, root)
    on_pairs(len(data.pairs), data.problems)

    def new_trainer(split: Split, file: Path | None) -> Trainer:
        with torch.random.fork_rng(devices=[]):
            torch.manual_seed(recipe.seed)
            model = UNet(start_weights.layers, None if start is None else start_weights.arrays)
        batches = Batches(data.pixels, split, recipe)
        return Trainer(model, batches, file, device, is_tuning=start is not None)

    def tune(fold: Split) -> Weights:
        trainer = new_trainer(fold, None)
        deque(trainer.run(), maxlen=0)
        return replace(start_weights, arrays=trainer.averaged_arrays())

    split = recipe.split(len(data.pairs))
    trainer = new_trainer(split, checkpoint)
    for epoch in trainer.run():
        on_epoch(epoch)
    weights = replace(start_weights, arrays=trainer.averaged_arrays())
    choice = None
    if start is not None:
        weights, choice = choose_weights(start_weights, weights, data.pixels, split, tune)
        on_choice(choice)

    _, holdout = split
    if holdout.size >= LEAST_IMAGES:
        calibration = calibrate(weights, data.pixels[holdout], recipe.seed)
        weights = replace(weights, calibration=calibration)
    record = {
        "version": lesionfast.__version__,
        "images": len(data.pairs),
        "holdout_jaccard": trainer.history[-1].holdout_jaccard,
        "choice": choice and asdict(choice),
    }
    target = folder / FILE_NAME
    replace(weights, recipe=trainer.identity | record).save(target)
    write_table(folder / "history.csv", Epoch._fields, map(Epoch._asdict, trainer.history))

    scores = score_holdout([data.pairs[index] for index in holdout], options, start_file, target)
    _write_scores(folder, data, scores, choice)
    on_holdout(scores)
    return target


def _check_device(device: str) -> None:
    try:
        torch.zeros(1, device=device).cpu()
    except (RuntimeError, AssertionError, ImportError) as error:
        raise ParameterError(f"cannot use the device {device!r}: {error}") from error


def _write_scores(
    folder: Path, data: TrainingSet, scores: HoldoutScores, choice: Choice | None
) -> None:
    columns = ("image", "start_jaccard", "jaccard")
    rows = zip(scores.images, scores.start, scores.trained, strict=True)
    write_table(
        folder / "holdout.csv", columns, (dict(zip(columns, row, strict=True)) for row in rows)
    )
    summary = {
        "images": len(data.pairs),
        "choice": choice and asdict(choice),
        "holdout": scores.summary(),
        "problems": [problem._asdict() for problem in data.problems],
    }
    write_atomic(folder / "summary.json", json.dumps(summary, indent=2).encode())
