"""The batch loop's work in a comparison: checking each truth, and scoring one method on it."""

import contextlib
import math
import time
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np

from lesionfast.batch.outputs import describe
from lesionfast.batch.records import Record
from lesionfast.batch.work import Job, Work
from lesionfast.comparison.contenders import Contender
from lesionfast.comparison.decoded import Decoded
from lesionfast.core.errors import ImageError
from lesionfast.core.flags import Quality
from lesionfast.core.machine import loaded_code
from lesionfast.core.outline import Outline
from lesionfast.core.photo import Photo
from lesionfast.core.types import Mask
from lesionfast.datasets.annotations import file_of
from lesionfast.datasets.truth import TruthOptions, problem_with
from lesionfast.evaluation.scores import Scores, score_masks
from lesionfast.files import storage
from lesionfast.files.masks import encode_mask, read_mask
from lesionfast.methods.base import Detection
from lesionfast.result import Result

_UNJUDGED = Quality(1.0, ())


class CheckedTruth(NamedTuple):
    #: The comparison's own copy, which lies on the photograph's stored pixels.
    mask: str
    fingerprint: str | None


@dataclass(frozen=True)
class _Scoring(Work):
    """Its records have a `trial`: the scores, and all that they rest on."""

    #: Each photograph's name in this comparison, by source. A run keeps the one it first gave.
    images: Mapping[str, str]
    #: Each image's truth file.
    truths: Mapping[str, str]
    options: TruthOptions
    decoded: Decoded

    def files(self, image: str) -> list[str]:
        """What the scores rest on, beside the photograph."""
        return [self.truths[image]]

    def is_done(self, job: Job, record: Record) -> bool:
        stored = (record.trial or {}).get("files")
        return stored == self._stamps(job) and super().is_done(job, record)

    def _stamps(self, job: Job) -> list[list[Any]]:
        names = self.files(self.images[job.photo.source])
        return [[name, *(storage.stamp(file_of(name)) or ())[:2]] for name in names]

    def _scored(self, job: Job, record: Record, scores: Scores, **notes: Any) -> Record:
        defined = {name: value for name, value in vars(scores).items() if not math.isnan(value)}
        return replace(record, trial={"files": self._stamps(job), "scores": defined, **notes})


@dataclass(frozen=True)
class TruthCheck(_Scoring):
    """Reads and measures the truth. If it cannot be used, the record holds the `problem`."""

    def is_done(self, job: Job, record: Record) -> bool:
        return (record.trial or {}).get("options") == self._stored_options() and super().is_done(
            job, record
        )

    def compute(self, job: Job, data: bytes) -> tuple[Record, dict[str, bytes]]:
        image = self.images[job.photo.source]
        photo = None
        with contextlib.suppress(ImageError):  # Each method fails on it, and scores 0 for that.
            photo = self.decoded.photo(job.photo.source, data)
        try:
            if photo is None:
                truth = self.options.read(self.truths[image])
            else:
                truth = self.options.read(self.truths[image], photo.shape, photo.orientation)
        except ImageError as error:
            record, files = _record_of_mask(job, np.zeros((1, 1), bool))
            kind, _, detail = problem_with(image, error)
            return replace(record, trial={"problem": {"kind": kind, "detail": detail}}), files
        record, files = _record_of_mask(job, truth.mask)
        scores = score_masks(truth.mask, truth.mask, photo, distances=False)
        notes = {"grey": not truth.binary, "options": self._stored_options()}
        return self._scored(job, record, scores, **notes), files

    def _stored_options(self) -> list[str]:
        return [str(self.options.lesion_value), str(self.options.orientation)]


@dataclass(frozen=True)
class Trial(_Scoring):
    """Runs, times and scores one contender."""

    checked: Mapping[str, CheckedTruth]
    contender: Contender
    #: What the times are taken on.
    machine: str
    _warmed: list[bool] = field(default_factory=list)

    def files(self, image: str) -> list[str]:
        stored = (self.contender.files or {}).get(image)
        return [self.truths[image], *([stored] if stored else [])]

    def is_done(self, job: Job, record: Record) -> bool:
        if not (record.trial and super().is_done(job, record)):
            return False
        truth = self.checked[self.images[job.photo.source]]
        if "truth" in record.trial:
            return bool(record.trial["truth"] == self._basis(truth))
        # Format 1 did not note how it had read the truth, and our own methods have changed since.
        return self.contender.is_opaque and self._scores_alike(record, truth)

    def _basis(self, truth: CheckedTruth) -> list[str | None]:
        """How the files were read."""
        if self.contender.files is None:
            return [truth.fingerprint]
        return [truth.fingerprint, self.options.orientation]

    def _scores_alike(self, record: Record, truth: CheckedTruth) -> bool:
        try:
            found = read_mask(self.folder / str(record.mask)).mask
        except ImageError:
            return False
        expected = read_mask(truth.mask).mask
        if found.shape != expected.shape:
            return False
        scores = score_masks(found, expected, None, distances=False)
        stored = (record.trial or {})["scores"]
        return (scores.jaccard, scores.accuracy) == (stored["jaccard"], stored["accuracy"])

    def compute(self, job: Job, data: bytes) -> tuple[Record, dict[str, bytes]]:
        image = self.images[job.photo.source]
        photo = self.decoded.photo(job.photo.source, data)
        detection, seconds = self._timed(photo, image)
        # No score needs the confidence, which costs more than some methods do.
        outline = detection.outline.within(photo.valid)
        result = Result(outline, lambda: _UNJUDGED, photo.orientation)
        truth = self.checked[image]
        expected = self.decoded.truth(job.photo.source, truth.mask)
        scores = score_masks(result.mask, expected, photo)
        record = describe(job.photo, result, seconds)
        record = self._scored(job, record, scores, machine=self.machine, truth=self._basis(truth))
        if self.contender.files is not None:
            record = replace(record, seconds=None)
        return record, self.encode(photo, result.outline)

    def _timed(self, photo: Photo, image: str) -> tuple[Detection, float]:
        """The first call, and any that loaded code, is made again."""
        for _ in range(2):
            was_warm = bool(self._warmed)
            code_before = loaded_code()
            began = time.perf_counter()
            detection = self.contender.find(photo, image)
            seconds = time.perf_counter() - began
            self._warmed[:] = [True]
            if was_warm and loaded_code() == code_before:
                break
        return detection, seconds


def _record_of_mask(job: Job, mask: Mask) -> tuple[Record, dict[str, bytes]]:
    outline = Outline.from_mask(mask)
    record = describe(job.photo, Result(outline, lambda: _UNJUDGED), 0)
    return record, {"mask": encode_mask(outline)}
