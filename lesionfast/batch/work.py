"""What a worker does with one image. Everything here can be pickled for another machine."""

import contextlib
import errno
import time
from abc import ABC, abstractmethod
from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple, Self

from lesionfast.batch import corrections
from lesionfast.batch.content import content_of
from lesionfast.batch.folder import ANNOTATIONS, RunFolder
from lesionfast.batch.inputs import Input
from lesionfast.batch.outputs import crop_fields, describe, encode_outputs
from lesionfast.batch.records import OUTPUT_NAMES, Record, kind_of
from lesionfast.batch.reviews import Review
from lesionfast.batch.safekeeping import replace_outputs
from lesionfast.batch.settings import Settings
from lesionfast.core.boxes import CROP_MARGIN
from lesionfast.core.errors import FolderError, LesionfastError, WeightsError
from lesionfast.core.outline import Outline
from lesionfast.core.photo import Photo
from lesionfast.files import storage
from lesionfast.files.failures import explained
from lesionfast.files.images import open_encoded
from lesionfast.methods.auto import CoarseDetection
from lesionfast.methods.base import Method
from lesionfast.methods.catalogue import METHOD_NAMES, resolve
from lesionfast.segmentation import segment_photo, to_result

_NO_IMAGE_WOULD_WORK = (errno.ENOSPC, errno.EDQUOT, errno.EROFS, errno.ENOEXEC)


class Job(NamedTuple):
    """One photograph to do."""

    #: Under its name in the run.
    photo: Input
    #: What the names of its outputs begin with.
    stem: str
    #: Whether the method must run. If not, its stored mask serves to draw the other outputs.
    recompute: bool = True
    #: The photograph's record so far, and its review.
    previous: Record | None = None
    review: Review | None = None
    #: The shard, or the review page, whose journal will get the record.
    writer: str = ""
    #: What a GPU has already made of it.
    coarse: CoarseDetection | None = None
    #: Gives its bytes, if it is in a container that a worker should not open itself.
    reader: Callable[[], bytes] | None = None


@dataclass(frozen=True)
class Work(ABC):
    """What to make of each photograph, and where to put it."""

    #: Masks that are only a cache take no corrections, and other settings may discard them all.
    is_cache: ClassVar[bool] = True

    folder: RunFolder
    #: Which of the outputs to write, and "annotation" for COCO.
    kinds: tuple[str, ...]
    crop_margin: float | None

    @abstractmethod
    def compute(self, job: Job, data: bytes) -> tuple[Record, dict[str, bytes]]:
        """A photograph's record and its outputs by kind, from the bytes of its file."""

    def default_settings(self) -> Settings:
        """What the settings would be if no parameter were given."""
        return {}

    def is_done(self, job: Job, record: Record) -> bool:
        """Whether a record is of the unchanged photograph, and lists every wanted output."""
        patterns = (OUTPUT_NAMES[kind] for kind in self.kinds if kind in OUTPUT_NAMES)
        return (
            record.status == "ok"
            and record.matches(job.photo.stamp)
            and self.crop_margin in (None, record.crop_margin)
            and all(pattern.format(job.stem) in record.outputs for pattern in patterns)
        )

    def __call__(self, job: Job, cpu: AbstractContextManager[Any] | None = None) -> Record:
        """`cpu` is held while computing, so that other threads read and write meanwhile."""
        content = None
        try:
            with explained(job.photo.source):
                data = job.reader() if job.reader else storage.read(job.photo.source)
            with cpu or contextlib.nullcontext():
                content = content_of(data)
                if job.previous and job.previous.content not in (None, content):
                    job = job._replace(recompute=True, review=None)  # It changed a moment ago.
                record, files = self.compute(job, data)
            return self._write(job, record, content, files)
        except Exception as error:
            if isinstance(error, OSError) and error.errno in _NO_IMAGE_WOULD_WORK:
                raise
            return failure(job.photo, error).updated(content=content)

    def encode(self, photo: Photo, outline: Outline) -> dict[str, bytes]:
        """The wanted outputs by kind."""
        return encode_outputs(photo, outline, self.kinds, self.crop_margin or 0)[0]

    def _write(self, job: Job, record: Record, content: str, files: dict[str, bytes]) -> Record:
        names = {kind: pattern.format(job.stem) for kind, pattern in OUTPUT_NAMES.items()}
        new = {name: files[kind] for kind, name in names.items() if kind in files}
        old = job.previous.outputs if job.previous else {}
        outputs, notices = replace_outputs(self.folder, job.writer, old, new)
        if "annotation" in files:
            mask_checksum, _ = outputs[names["mask"]]
            self.folder.write(f"{ANNOTATIONS}/{mask_checksum}.json", files["annotation"])
        return record.updated(
            content=content, mask=names["mask"], outputs=outputs, notices=tuple(notices)
        )


@dataclass(frozen=True)
class Segmenting(Work):
    """The work of `segment`. It also draws again each output that the image had before."""

    is_cache: ClassVar[bool] = False

    #: None to draw from stored masks. If one is gone, a method that has `identity` is looked for.
    method: Method | None
    #: The method's identity when the run began. Its weights are a file, and may change.
    identity: Settings

    @classmethod
    def redrawing(cls, folder: RunFolder) -> Self:
        """The work that keeps a run's outputs in line with its reviews, and adds none."""
        return cls(folder, ("mask",), None, None, folder.settings())

    def default_settings(self) -> Settings:
        return type(self.method)().identity() if self.method else {}

    def compute(self, job: Job, data: bytes) -> tuple[Record, dict[str, bytes]]:
        began = time.perf_counter()
        photo = open_encoded(data, job.photo.source)
        correction = job.review.correction(photo.shape) if job.review else None
        stored = self._stored(job, photo, correction)
        record, outline = stored or self._segment(job, photo, began)
        if correction:
            if record.origin == "computed" and outline is not correction:
                corrections.keep_computed(self.folder, record, outline)
            record = corrections.corrected(record, correction)
        if job.review or record.revision:
            record = corrections.with_verdict(record, job.review)

        kinds = {*self.kinds, *map(kind_of, job.previous.outputs if job.previous else ())}
        margin = self._margin(job)
        files, crop_box = encode_outputs(photo, correction or outline, kinds, margin)
        if crop_box or job.previous:
            record = record.updated(**crop_fields(crop_box, margin))
        return record, files

    def _stored(
        self, job: Job, photo: Photo, correction: Outline | None
    ) -> tuple[Record, Outline] | None:
        """The computed mask from the disk or, if it cannot be had, the correction in its place."""
        if job.recompute or job.previous is None:
            return None
        stamp = list(job.photo.stamp) if job.photo.stamp else None
        record = job.previous.updated(
            source=job.photo.source, stamp=stamp, orientation=photo.orientation
        )
        stored = corrections.load_computed(self.folder, record)
        if stored is None and correction and self.method is None:
            return record, correction
        return stored

    def _segment(self, job: Job, photo: Photo, began: float) -> tuple[Record, Outline]:
        method = self.method or _method_with(self.identity)
        if job.coarse:
            photo.check()  # A GPU's decoder passes over damage.
            result = to_result(photo, job.coarse.at_full_size(photo.shape))
        else:
            result = segment_photo(photo, method)
        if method.identity() != self.identity:
            raise WeightsError("the weights have changed since the run began")
        return describe(job.photo, result, time.perf_counter() - began), result.outline

    def _margin(self, job: Job) -> float:
        if self.crop_margin is not None:
            return self.crop_margin
        if job.previous and job.previous.crop_margin is not None:
            return job.previous.crop_margin
        return CROP_MARGIN


def _method_with(identity: Settings) -> Method:
    for method in map(resolve, METHOD_NAMES):
        if method.identity() == identity:
            return method
    raise FolderError("the computed mask is gone; run segment to make it again")


def failure(photo: Input, error: BaseException) -> Record:
    """The record of a photograph that got no mask."""
    cause = str(error) if isinstance(error, LesionfastError | OSError) else repr(error)
    if photo.hint:
        cause = f"{cause}; {photo.hint}"
    return Record(
        image=photo.image,
        status="failed",
        error=cause.removeprefix(f"{photo.source}: "),
        source=photo.source,
        stamp=list(photo.stamp) if photo.stamp else None,
    )
