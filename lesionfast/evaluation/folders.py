"""Scoring a folder of masks."""

import contextlib
import math
import os
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from lesionfast.batch.folder import RunFolder
from lesionfast.batch.pool import map_in_order
from lesionfast.core.errors import FolderError, ImageError
from lesionfast.evaluation.pairing import (
    Problem,
    image_names,
    pair_with_truth,
    without_mask_suffix,
)
from lesionfast.evaluation.scores import SCORE_NAMES, Scores, score_masks
from lesionfast.files.images import open_photo
from lesionfast.files.masks import read_mask
from lesionfast.files.tables import write_table


class Prediction(NamedTuple):
    name: str
    mask: Path | None
    image: str | None = None
    error: str | None = None


@dataclass(frozen=True)
class Evaluation:
    """Scores by image name, and everything that went wrong, by name too."""

    scores: dict[str, Scores]
    problems: list[Problem]

    def summary(self) -> dict[str, Any]:
        """The counts, and each score's mean over the images where it is defined, or else None."""
        failures = sum(problem.kind == "failed" for problem in self.problems)
        means = {}
        for name in SCORE_NAMES:
            values = [getattr(scores, name) for scores in self.scores.values()]
            defined = [value for value in values if not math.isnan(value)]
            means[name] = float(np.mean(defined)) if defined else None
        return {"images": len(self.scores), "failures": failures, **means}

    def to_csv(self, path: str | os.PathLike[str]) -> None:
        """Write one row of scores per image."""
        rows = ({"image": name, **vars(scores)} for name, scores in self.scores.items())
        write_table(Path(path), ("image", *SCORE_NAMES), rows)


def evaluate(
    masks: str | os.PathLike[str],
    truth: str | os.PathLike[str],
    *,
    borders: bool = True,
    workers: int | None = None,
) -> Evaluation:
    """Score a run's output folder, or any folder of masks, against a folder of truth.

    An image that failed in the run, or whose mask is unreadable, is scored as an empty mask. Files
    that cannot be paired or compared are not scored. All of them are named among the problems.
    Without `borders`, the border gradient and the distances are left out, which is much quicker.
    """
    predictions = _find_predictions(Path(masks))
    if not predictions:
        raise FolderError(f"{masks} holds no masks")
    uses = Counter(prediction.name for prediction in predictions)
    pairing = pair_with_truth(uses, Path(truth))
    problems = pairing.problems + [
        Problem("ambiguous", name, "has several masks") for name in uses if uses[name] > 1
    ]
    paired = [each for each in predictions if each.name in pairing.truths and uses[each.name] == 1]
    outcomes = map_in_order(
        lambda each: _score(each, pairing.truths[each.name], borders), paired, workers
    )
    scored = {}
    for prediction, (scores, noticed) in zip(paired, outcomes, strict=True):
        problems += noticed
        if scores:
            scored[prediction.name] = scores
    return Evaluation(scored, problems)


def _find_predictions(folder: Path) -> list[Prediction]:
    if run := RunFolder.holding(folder):
        return [
            Prediction(
                each.image, Path(run / each.mask) if each.mask else None, each.source, each.error
            )
            for each in run.records().values()
        ]
    if (folder / "manifest.csv").is_file() and (folder / "masks").is_dir():
        folder /= "masks"  # A copy of a run that lost its hidden records.
    return [Prediction(without_mask_suffix(name), folder / name) for name in image_names(folder)]


def _score(
    prediction: Prediction, truth_path: Path, borders: bool
) -> tuple[Scores | None, list[Problem]]:
    name, error = prediction.name, prediction.error
    try:
        truth, binary = read_mask(truth_path)
    except ImageError as unreadable:
        return None, [Problem("unreadable", name, f"has unreadable truth: {unreadable}")]
    problems = []
    if not binary:
        problems.append(Problem("grey", name, f"has shades of grey in its truth, {truth_path}"))
    mask = np.zeros(truth.shape, bool)
    try:
        mask = read_mask(prediction.mask).mask if prediction.mask else mask
    except ImageError as unreadable:
        error = str(unreadable)
    if error:
        problems.append(Problem("failed", name, f"is scored as an empty mask: {error}"))
    if mask.shape != truth.shape:
        sizes = (f"{width}x{height}" for height, width in (mask.shape, truth.shape))
        return None, [Problem("wrong_size", name, "is {}, but its truth is {}".format(*sizes))]
    if borders and prediction.image:
        with contextlib.suppress(ImageError):  # Only the border gradient needs the photograph.
            return score_masks(mask, truth, open_photo(prediction.image)), problems
    return score_masks(mask, truth, None, borders), problems
