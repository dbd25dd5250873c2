"""What a worker does with one image. Everything here can be pickled for another machine."""

import contextlib
import errno
import hashlib
import json
import time
from abc import ABC, abstractmethod
from collections.abc import Iterable
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from lesionfast.batch.folder import ANNOTATIONS, RunFolder
from lesionfast.batch.inputs import Input
from lesionfast.batch.records import Record
from lesionfast.blocks.outline import Outline
from lesionfast.blocks.photo import Photo
from lesionfast.errors import LesionfastError
from lesionfast.files import coco, storage
from lesionfast.files.crops import crop_box, encode_crop
from lesionfast.files.images import explained, open_encoded
from lesionfast.files.masks import encode_mask
from lesionfast.files.overlays import encode_overlay
from lesionfast.methods.auto import Sighting
from lesionfast.methods.base import Method
from lesionfast.segmentation import Result, conclude, segment_photo

_NAMES = {
    "mask": "masks/{}_segmentation.png",
    "overlay": "overlays/{}_overlay.jpg",
    "crop": "crops/{}_crop.jpg",
    "annotation": ANNOTATIONS + "/{}.json",
}
_NO_IMAGE_WOULD_WORK = (errno.ENOSPC, errno.EDQUOT, errno.EROFS, errno.ENOEXEC)


class Job(NamedTuple):
    photo: Input
    #: What the names of its outputs begin with.
    stem: str
    #: What a GPU has already made of it.
    sighting: Sighting | None = None


@dataclass(frozen=True)
class Work(ABC):
    folder: RunFolder
    #: Which of the outputs to write.
    kinds: tuple[str, ...]
    crop_margin: float | None

    @abstractmethod
    def compute(self, job: Job, data: bytes) -> tuple[Record, dict[str, bytes]]:
        """A photograph's record and its outputs by kind, from the bytes of its file."""

    def names(self, stem: str) -> dict[str, str]:
        return {kind: _NAMES[kind].format(stem) for kind in self.kinds}

    def is_done(self, job: Job, record: Record) -> bool:
        """Whether the photograph is unchanged, and every wanted output is there and whole."""
        return (
            record.status == "ok"
            and record.matches(job.photo.stamp)
            and self.crop_margin in (None, record.crop_margin)
            and all(
                (stamp := storage.stamp(self.folder / name))
                and stamp.size == record.outputs.get(name)
                for name in self.names(job.stem).values()
            )
        )

    def __call__(self, job: Job, cpu: AbstractContextManager[Any] | None = None) -> Record:
        """`cpu` is held while computing, so that other threads read and write meanwhile."""
        source, names = job.photo.source, self.names(job.stem)
        try:
            with explained(source):
                data = storage.read(source)
            with cpu or contextlib.nullcontext():
                record, files = self.compute(job, data)
            for kind, name in names.items():
                self.folder.write(name, files[kind])
        except Exception as error:
            if isinstance(error, OSError) and error.errno in _NO_IMAGE_WOULD_WORK:
                raise
            return failure(job.photo, error)
        outputs = {name: len(files[kind]) for kind, name in names.items()}
        return replace(record, mask=names["mask"], outputs=outputs, crop_margin=self.crop_margin)

    def encode(self, photo: Photo, outline: Outline) -> dict[str, bytes]:
        return encode_outputs(photo, outline, self.kinds, self.crop_margin)


@dataclass(frozen=True)
class Segmenting(Work):
    method: Method

    def compute(self, job: Job, data: bytes) -> tuple[Record, dict[str, bytes]]:
        began, photo = time.perf_counter(), open_encoded(data, job.photo.source)
        found = job.sighting and job.sighting.finding(photo.shape)
        result = conclude(photo, found) if found else segment_photo(photo, self.method)
        files = self.encode(photo, result.outline)
        return describe(job.photo, result, time.perf_counter() - began), files


def failure(photo: Input, error: BaseException) -> Record:
    cause = str(error) if isinstance(error, LesionfastError | OSError) else repr(error)
    return Record(
        image=photo.image,
        status="failed",
        error=cause.removeprefix(f"{photo.source}: "),
        source=photo.source,
        stamp=photo.stamp,
    )


def describe(photo: Input, result: Result, seconds: float) -> Record:
    return Record(
        image=photo.image,
        status="ok",
        width=result.shape[1],
        height=result.shape[0],
        orientation=result.orientation,
        **geometry(result.outline),
        confidence=round(result.confidence, 3),
        flags=" ".join(result.flags),
        seconds=round(seconds, 6),
        origin="computed",
        source=photo.source,
        stamp=photo.stamp,
        fingerprint=fingerprint(result.outline),
    )


def geometry(outline: Outline) -> dict[str, Any]:
    box = zip(
        ("min_row", "min_column", "max_row", "max_column"), outline.bbox or [None] * 4, strict=True
    )
    return {"area": outline.area, "perimeter": round(outline.perimeter, 1), **dict(box)}


def fingerprint(outline: Outline) -> str:
    return hashlib.sha256(
        repr(outline.shape).encode() + outline.runs.astype("<i4").tobytes()
    ).hexdigest()[:16]


def encode_outputs(
    photo: Photo, outline: Outline, kinds: Iterable[str], crop_margin: float | None
) -> dict[str, bytes]:
    encoders = {
        "mask": lambda: encode_mask(outline, photo.orientation),
        "overlay": lambda: encode_overlay(photo, outline),
        "crop": lambda: encode_crop(photo, crop_box(outline, crop_margin or 0)),
        "annotation": lambda: json.dumps(coco.annotation(outline)).encode(),
    }
    return {kind: encoders[kind]() for kind in kinds}


def kind_of(name: str) -> str:
    return next(
        kind for kind, pattern in _NAMES.items() if name.startswith(pattern.partition("{")[0])
    )
