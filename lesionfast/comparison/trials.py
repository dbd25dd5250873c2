"""The batch loop's work in a comparison: one contender on one image, timed and scored."""

import contextlib
import math
import time
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from lesionfast.batch.outputs import describe
from lesionfast.batch.records import Record
from lesionfast.batch.work import Job, Work
from lesionfast.comparison.contenders import Contender
from lesionfast.core.errors import ImageError
from lesionfast.core.flags import Quality
from lesionfast.core.machine import loaded_code
from lesionfast.core.outline import Outline
from lesionfast.core.photo import Photo
from lesionfast.evaluation.scores import Scores, score_masks
from lesionfast.files import storage
from lesionfast.files.images import open_encoded
from lesionfast.files.masks import encode_mask, read_mask
from lesionfast.methods.base import Detection
from lesionfast.result import Result
from lesionfast.segmentation import to_result


@dataclass(frozen=True)
class _Scoring(Work):
    truths: Mapping[str, Path]
    #: Each photograph's name in this comparison, by source. A run keeps the one it first gave.
    images: Mapping[str, str]

    def files(self, image: str) -> list[Path]:
        """What the scores rest on, beside the photograph."""
        return [self.truths[image]]

    def is_done(self, job: Job, record: Record) -> bool:
        return super().is_done(job, record) and (record.trial or {}).get("files") == self._stamps(
            job
        )

    def _stamps(self, job: Job) -> list[list[Any]]:
        paths = self.files(self.images[job.photo.source])
        return [[storage.absolute(path), *(storage.stamp(str(path)) or ())] for path in paths]

    def _scored(self, job: Job, record: Record, scores: Scores, **notes: Any) -> Record:
        defined = {name: value for name, value in vars(scores).items() if not math.isnan(value)}
        return replace(record, trial={"files": self._stamps(job), "scores": defined, **notes})


@dataclass(frozen=True)
class Survey(_Scoring):
    """Checks and measures the truth. An image that fails here cannot be scored."""

    def compute(self, job: Job, data: bytes) -> tuple[Record, dict[str, bytes]]:
        truth, is_binary = read_mask(self.truths[self.images[job.photo.source]])
        photo = None
        with contextlib.suppress(ImageError):  # Each method fails on it, and is charged for that.
            photo = _decoded(data, job)
        if photo and photo.shape != truth.shape:
            sizes = (f"{width}x{height}" for height, width in (photo.shape, truth.shape))
            raise ImageError("is {}, but its truth is {}".format(*sizes))
        outline, scores = Outline.from_mask(truth), score_masks(truth, truth, photo, False)
        record = describe(job.photo, Result(outline, lambda: Quality(1.0, ())), 0)
        return self._scored(job, record, scores, grey=not is_binary), {"mask": encode_mask(outline)}


@dataclass(frozen=True)
class Trial(_Scoring):
    contender: Contender
    #: What the times are taken on.
    machine: str
    _warmed: list[bool] = field(default_factory=list)

    def files(self, image: str) -> list[Path]:
        stored = (self.contender.files or {}).get(image)
        return [self.truths[image], *([stored] if stored else [])]

    def compute(self, job: Job, data: bytes) -> tuple[Record, dict[str, bytes]]:
        image, photo = self.images[job.photo.source], _decoded(data, job)
        detection, seconds = self._timed(photo, image)
        result = to_result(photo, detection)
        scores = score_masks(result.mask, read_mask(self.truths[image]).mask, photo)
        record = self._scored(
            job, describe(job.photo, result, seconds), scores, machine=self.machine
        )
        if self.contender.files is not None:
            record = replace(record, seconds=None)
        return record, self.encode(photo, result.outline)

    def _timed(self, photo: Photo, image: str) -> tuple[Detection, float]:
        """The first call, and any that loaded code, is made again."""
        for _ in range(2):
            was_warm, before, began = bool(self._warmed), loaded_code(), time.perf_counter()
            detection = self.contender.find(photo, image)
            seconds = time.perf_counter() - began
            self._warmed[:] = [True]
            if was_warm and loaded_code() == before:
                break
        return detection, seconds


def _decoded(data: bytes, job: Job) -> Photo:
    """In full and in memory, so that all methods see the same pixels and none pays for them."""
    return open_encoded(data, job.photo.source).in_memory()
