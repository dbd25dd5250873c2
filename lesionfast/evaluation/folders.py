"""Scoring a folder of masks."""

import contextlib
import math
import os
import posixpath
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from lesionfast.batch.folder import RunFolder
from lesionfast.batch.pool import map_in_order
from lesionfast.batch.records import Record
from lesionfast.core.errors import FolderError, ImageError
from lesionfast.core.types import Mask
from lesionfast.datasets import words
from lesionfast.datasets.listing import File, named
from lesionfast.datasets.pairing import Pairing, digest_of
from lesionfast.datasets.problems import Problem
from lesionfast.datasets.truth import TruthOptions, TruthOrientation, problem_with
from lesionfast.evaluation.pairing import MaskFolder
from lesionfast.evaluation.predictions import THRESHOLD, Prediction, PredictionOptions
from lesionfast.evaluation.scores import SCORE_NAMES, Scores, score_masks
from lesionfast.files.images import open_photo
from lesionfast.files.masks import LesionValueLike, MaskSizeError, StoredMask
from lesionfast.files.tables import write_table

_Path = str | os.PathLike[str]


@dataclass(frozen=True)
class Evaluation:
    """What `evaluate` returns: each image's scores, and everything that went wrong.

    Attributes
    ----------
    scores : dict of str to Scores
        By image name. An image that failed is here, scored as an empty mask.
    problems : list of Problem
        Each has a `kind`, such as "no_truth", the file's `name`, and a `detail` for people.

    Examples
    --------
    >>> import pathlib
    >>> from PIL import Image
    >>> import lesionfast
    >>> for folder, width in [("masks", 40), ("truth", 20)]:
    ...     mask = Image.new("L", (100, 100))
    ...     mask.paste(255, (30, 30, 30 + width, 70))
    ...     pathlib.Path(folder).mkdir()
    ...     mask.save(f"{folder}/arm.png")
    >>> evaluation = lesionfast.evaluate("masks", "truth")
    >>> evaluation.summary()["jaccard"]
    0.5
    """

    scores: dict[str, Scores]
    problems: list[Problem]

    def summary(self) -> dict[str, Any]:
        """The counts, and the mean of each score.

        Returns
        -------
        dict
            The numbers of `images` and of `failures`, and then each score's mean over the images
            where it is defined, or None if there are none.
        """
        failures = sum(problem.kind == "failed" for problem in self.problems)
        means = {}
        for name in SCORE_NAMES:
            values = [getattr(scores, name) for scores in self.scores.values()]
            defined = [value for value in values if not math.isnan(value)]
            means[name] = float(np.mean(defined)) if defined else None
        return {"images": len(self.scores), "failures": failures, **means}

    def to_csv(self, path: _Path) -> None:
        """Write a row of scores for each image.

        Parameters
        ----------
        path : path
            The file, which is replaced if it exists.
        """
        rows = ({"image": name, **vars(scores)} for name, scores in self.scores.items())
        write_table(Path(path), ("image", *SCORE_NAMES), rows)


def evaluate(
    masks: _Path,
    truth: _Path,
    *,
    truth_pattern: str | None = None,
    lesion_value: LesionValueLike | None = None,
    truth_orientation: TruthOrientation | None = None,
    resize: bool = False,
    threshold: float = THRESHOLD,
    borders: bool = True,
    workers: int | None = None,
) -> Evaluation:
    """Score a run's output folder, or any folder of masks, against the truth.

    An image that failed in the run, or whose mask is unreadable, is scored as an empty mask. Files
    that cannot be paired or compared for certain are not scored. All are named among the problems.

    Parameters
    ----------
    masks : path
        The output of `segment_files`, or a folder or container of masks or probability maps.
    truth : path
        A folder, container or glob with the true masks at any depth, and perhaps the photographs.
        COCO and LabelMe annotations serve as well, in such a folder or as one JSON file.
    truth_pattern : str, optional
        How the truth is named, such as "expert/{id}_drawn" or "img{id}=gt{id}". By default, the
        names themselves tell.
    lesion_value : int, str or (red, green, blue), optional
        The label or colour of the lesion in the truth, for files that leave it unclear.
    truth_orientation : {"stored", "upright"}, optional
        On which view of a photograph with an orientation tag its untagged truth was drawn, for
        files whose size does not tell.
    resize : bool
        Whether to stretch a prediction of another size to the truth's.
    threshold : float
        The probability above which a pixel of a probability map is lesion.
    borders : bool
        False leaves out the border gradient and the distances, which is much quicker.
    workers : int, optional
        Images at once. By default the usable CPUs, at most 4.

    Returns
    -------
    Evaluation
        `scores` by image name, `problems`, `summary()` and `to_csv(path)`.

    Raises
    ------
    FolderError
        If a folder does not exist, or `masks` holds no masks.
    ParameterError
        If an option cannot be understood.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> from PIL import Image
    >>> import lesionfast
    >>> from lesionfast.samples import draw_lesion
    >>> image, mask = draw_lesion(0, (90, 120))
    >>> with tempfile.TemporaryDirectory() as name:
    ...     data = pathlib.Path(name)
    ...     Image.fromarray(image).save(data / "arm.jpg")
    ...     Image.fromarray(mask).save(data / "arm_mask.png")
    ...     _ = lesionfast.segment_files(data, data / "out")
    ...     evaluation = lesionfast.evaluate(data / "out", data)
    >>> evaluation.scores["arm.jpg"].jaccard > 0.7, evaluation.problems
    (True, [])
    """
    options = TruthOptions.of(truth_pattern, lesion_value, truth_orientation)
    prediction_options = PredictionOptions(resize, threshold)
    truth_folder = MaskFolder.open(truth)
    if run := RunFolder.holding(masks):
        predictions, pairing = _pair_run(run, truth_folder, options)
    else:
        folder = MaskFolder.open(masks)
        predictions, pairing = _pair_folder(folder, truth_folder, options)
        prediction_options = prediction_options.for_files(folder.predictions())
    if not predictions:
        raise FolderError(f"{masks} holds no masks")
    scorer = _Scorer(options, prediction_options, borders)

    def score_one(name: str) -> tuple[Scores | None, list[Problem]]:
        return scorer.score(name, predictions[name], pairing.truths[name].source)

    names = [name for name in predictions if name in pairing.truths]
    evaluation = Evaluation({}, pairing.problems)
    for name, (scores, problems) in zip(
        names, map_in_order(score_one, names, workers), strict=True
    ):
        evaluation.problems.extend(problems)
        if scores:
            evaluation.scores[name] = scores
    return evaluation


class _Entry(NamedTuple):
    """What there is of one image, beside its truth."""

    #: The prediction's file; None if the image failed.
    mask: str | None
    #: What a run knows about the photograph.
    record: Record | None = None


def _pair_run(
    run: RunFolder, truth: MaskFolder, options: TruthOptions
) -> tuple[dict[str, _Entry], Pairing]:
    records = run.records().values()
    entries = {each.image: _Entry(each.mask and run / each.mask, each) for each in records}

    def digest(photograph: File) -> bytes | None:
        """Once the photographs have moved, their masks show which were copies."""
        mask = entries[photograph.name].mask
        return digest_of(photograph) or (digest_of(named(mask, mask)) if mask else None)

    photographs = [named(each.image, each.source) for each in records]
    return entries, truth.pair_truth(photographs, options, digest=digest)


def _pair_folder(
    folder: MaskFolder, truth: MaskFolder, options: TruthOptions
) -> tuple[dict[str, _Entry], Pairing]:
    is_within_truth = folder.root.startswith(f"{truth.root}/")
    masks = folder.predictions()
    if not is_within_truth:
        # A folder with one kind of mask, given twice, is scored against itself as asked.
        true_sources = {each.source for each in truth.truths(options.pattern)}
        masks = [each for each in masks if each.source not in true_sources] or masks
    files = [_as_photograph(mask) for mask in sorted(masks)]
    entries = {file.name: _Entry(file.source) for file in files}
    pairing = truth.pair_truth(
        list({file.name: file for file in files}.values()),
        options,
        is_prediction=lambda mask: is_within_truth and folder.holds(mask),
        are_masks=True,
    )
    for name, uses in Counter(file.name for file in files).items():
        if uses > 1 and name in pairing.truths:
            del pairing.truths[name]
            pairing.problems.append(Problem("ambiguous", name, "has several masks"))
    return entries, pairing


def _as_photograph(mask: File) -> File:
    """A mask under the name that its image would have, but for the extension."""
    stem, extension = posixpath.splitext(mask.name)
    for suffix in words.PREFERRED_SUFFIXES:
        if stem.lower().endswith(suffix):
            return mask._replace(
                name=stem[: -len(suffix)] + extension, stem=mask.stem.removesuffix(suffix)
            )
    return mask


@dataclass(frozen=True)
class _Scorer:
    truth_options: TruthOptions
    options: PredictionOptions
    borders: bool

    def score(self, name: str, entry: _Entry, source: str) -> tuple[Scores | None, list[Problem]]:
        """An image's scores against the truth at `source`, and what is wrong with it."""
        record = entry.record
        failure = record.error if record else None
        prediction = None
        if entry.mask:
            try:
                prediction = self.options.read(entry.mask)
            except ImageError as error:
                failure = str(error)
        try:
            mask, truth = self._side_by_side(prediction, record, source)
        except ImageError as error:
            return None, [problem_with(name, error)]

        problems = []
        if not truth.binary:
            problems.append(Problem("grey", name, f"has shades of grey in its truth, {source}"))
        if failure:
            problems.append(Problem("failed", name, f"is scored as an empty mask: {failure}"))
        if self.borders and record:
            with contextlib.suppress(ImageError):  # Only the border gradient needs the photograph.
                return score_masks(mask, truth.mask, open_photo(record.source)), problems
        return score_masks(mask, truth.mask, None, self.borders), problems

    def _side_by_side(
        self, prediction: Prediction | None, record: Record | None, source: str
    ) -> tuple[Mask, StoredMask]:
        """The predicted and the true mask, on the same pixels."""
        if prediction is None:
            truth = self.truth_options.read(source)
            return np.zeros_like(truth.mask), truth
        found = prediction.at()
        orientation = 1 if found.turned else found.orientation
        if record and record.orientation:
            orientation = record.orientation
        try:
            return found.mask, self.truth_options.read(source, found.mask.shape, orientation)
        except MaskSizeError:
            if record and not self.options.resize:  # Its mask is of its photograph's size.
                raise
        truth = self.truth_options.read(source)
        view = self.truth_options.orientation
        return self.options.lay(prediction, truth.mask.shape, truth.orientation, view), truth
