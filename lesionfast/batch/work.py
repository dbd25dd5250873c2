"""What a worker does with one image. Everything here can be pickled for another machine."""

import contextlib
import errno
import time
from abc import ABC, abstractmethod
from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from lesionfast.batch import corrections
from lesionfast.batch.folder import RunFolder
from lesionfast.batch.inputs import Input
from lesionfast.batch.outputs import NAMES, describe, encode_outputs
from lesionfast.batch.records import Record
from lesionfast.batch.reviews import Review, of_photograph
from lesionfast.core.errors import LesionfastError, WeightsError
from lesionfast.core.outline import Outline
from lesionfast.core.photo import Photo
from lesionfast.files import storage
from lesionfast.files.images import explained, open_encoded
from lesionfast.methods.auto import CoarseDetection
from lesionfast.methods.base import Method
from lesionfast.segmentation import segment_photo, to_result

_NO_IMAGE_WOULD_WORK = (errno.ENOSPC, errno.EDQUOT, errno.EROFS, errno.ENOEXEC)


class Job(NamedTuple):
    photo: Input
    #: What the names of its outputs begin with.
    stem: str
    #: Those that may be of its photograph.
    reviews: tuple[Review, ...] = ()
    #: What a GPU has already made of it.
    sighting: CoarseDetection | None = None
    #: Gives its bytes, if it is in a container that a worker should not open itself.
    reader: Callable[[], bytes] | None = None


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
        return {kind: NAMES[kind].format(stem) for kind in self.kinds}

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
                data = job.reader() if job.reader else storage.read(source)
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
    #: The method's identity when the run began. Its weights are a file, and may change.
    identity: dict[str, Any]

    def compute(self, job: Job, data: bytes) -> tuple[Record, dict[str, bytes]]:
        began, photo = time.perf_counter(), open_encoded(data, job.photo.source)
        found = job.sighting and job.sighting.finding(photo.shape)
        result = to_result(photo, found) if found else segment_photo(photo, self.method)
        if self.method.identity() != self.identity:
            raise WeightsError("the weights have changed since the run began")
        record = describe(job.photo, result, time.perf_counter() - began)
        record, correction = corrections.follow(record, of_photograph(job.reviews, data))
        if correction:
            corrections.put_aside(self.folder, record, result.outline)
        return record, self.encode(photo, correction or result.outline)


def failure(photo: Input, error: BaseException) -> Record:
    cause = str(error) if isinstance(error, LesionfastError | OSError) else repr(error)
    return Record(
        image=photo.image,
        status="failed",
        error=cause.removeprefix(f"{photo.source}: "),
        source=photo.source,
        stamp=photo.stamp,
    )
