"""What a worker does with one image. Everything here can be pickled for another machine."""

import contextlib
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Container, Iterator
from contextlib import AbstractContextManager
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar, NamedTuple, Self

from lesionfast.batch import corrections
from lesionfast.batch.content import content_of
from lesionfast.batch.exports import annotations_name
from lesionfast.batch.folder import RunFolder
from lesionfast.batch.inputs import Input
from lesionfast.batch.outputs import (
    Cropping,
    cut_crops,
    describe,
    describe_all,
    encode_annotations,
    encode_hair_free,
)
from lesionfast.batch.records import OUTPUT_NAMES, Record, kind_of
from lesionfast.batch.reviews import Review
from lesionfast.batch.safekeeping import checksum, read_if_there, replace_outputs
from lesionfast.batch.settings import ALL_LESIONS, Settings
from lesionfast.core.errors import FolderError, LesionfastError, WeightsError
from lesionfast.core.outline import Outline
from lesionfast.core.photo import Photo
from lesionfast.files import storage
from lesionfast.files.failures import explained, is_of_the_machine
from lesionfast.files.images import open_encoded
from lesionfast.files.overlays import encode_overlay
from lesionfast.files.png import encode_mask
from lesionfast.methods.auto import CoarseDetection
from lesionfast.methods.base import Method
from lesionfast.methods.catalogue import METHOD_NAMES, resolve
from lesionfast.segmentation import segment_all_photo, segment_photo, to_result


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

    def read(self) -> bytes:
        """The photograph's file."""
        return self.reader() if self.reader else storage.read(self.photo.source)


class _Task:
    """A job on its way through the steps, each of which fills in some of these."""

    data: bytes
    content: str | None = None
    record: Record
    files: dict[str, bytes]
    #: The last step's record, or the failure of any.
    outcome: Record | None = None

    def __init__(self, job: Job) -> None:
        self.job = job

    def attempt(self, step: Callable[[Self], None]) -> None:
        if self.outcome:
            return
        try:
            step(self)
        except Exception as error:
            if is_of_the_machine(error):
                raise
            self.outcome = failure(self.job.photo, error).updated(content=self.content)


@dataclass(frozen=True)
class Work(ABC):
    """What to make of each photograph, and where to put it."""

    #: Masks that are only a cache take no corrections, and other settings may discard them all.
    is_cache: ClassVar[bool] = True

    folder: RunFolder
    #: Which of the outputs to write, and "annotation" for COCO.
    kinds: tuple[str, ...]
    cropping: Cropping | None

    @abstractmethod
    def compute(self, job: Job, data: bytes) -> tuple[Record, dict[str, bytes]]:
        """A photograph's record and outputs: crops by path, and the others by kind."""

    def default_settings(self) -> Settings:
        """What the settings would be if no parameter were given."""
        return {}

    def is_done(self, job: Job, record: Record) -> bool:
        """Whether a record is of the unchanged photograph, and lists every wanted output."""
        patterns = (OUTPUT_NAMES[kind] for kind in self.kinds if kind in OUTPUT_NAMES)
        return (
            record.status == "ok"
            and record.matches(job.photo.stamp)
            and (self.cropping is None or self.cropping == Cropping.of(record))
            and all(pattern.format(job.stem) in record.outputs for pattern in patterns)
        )

    def __call__(self, job: Job) -> Record:
        """Do one job."""
        (record,) = self.do_all([job])
        return record

    def do_all(
        self, jobs: list[Job], cpu: AbstractContextManager[Any] | None = None
    ) -> Iterator[Record]:
        """Read all, compute all and write all, so that each step's code stays in the caches.

        `cpu` is held while computing, so that other threads read and write meanwhile.
        """
        tasks = [_Task(job) for job in jobs]
        for task in tasks:
            task.attempt(self._read)
        with cpu or contextlib.nullcontext():
            for task in tasks:
                task.attempt(self._compute)
        try:
            for task in tasks:
                task.attempt(self._write)
        finally:  # What was written before the disk filled up is worth recording.
            yield from (task.outcome for task in tasks if task.outcome)

    def encode(self, photo: Photo, outline: Outline) -> dict[str, bytes]:
        """The mask, by its kind."""
        return {"mask": encode_mask(outline, photo.orientation)}

    def _read(self, task: _Task) -> None:
        job = task.job
        with explained(job.photo.source):
            task.data = job.read()
        task.content = content_of(task.data)
        if job.previous and job.previous.content not in (None, task.content):
            task.job = job._replace(recompute=True, review=None)  # It is another photograph now.

    def _compute(self, task: _Task) -> None:
        task.record, task.files = self.compute(task.job, task.data)
        task.data = b""

    def _write(self, task: _Task) -> None:
        job = task.job
        annotations = task.files.pop("annotation", None)
        new = {
            OUTPUT_NAMES[key].format(job.stem) if key in OUTPUT_NAMES else key: data
            for key, data in task.files.items()
        }
        old = job.previous.outputs if job.previous else {}
        outputs, notices = replace_outputs(self.folder, job.writer, old, new)
        mask = OUTPUT_NAMES["mask"].format(job.stem)
        record = task.record.updated(
            content=task.content, mask=mask, outputs=outputs, notices=tuple(notices)
        )
        if annotations:
            self.folder.write(annotations_name(record), annotations)
        task.outcome = record


@dataclass(frozen=True)
class Segmenting(Work):
    """The work of `segment`. It also draws again each output that the image had before."""

    is_cache: ClassVar[bool] = False

    #: None to draw from stored masks. If one is gone, a method with the settings is looked for.
    method: Method | None
    #: The run's: the method's identity when it began, and whether every lesion is wanted.
    settings: Settings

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
        return self._draw(job, photo, record, correction or outline)

    def _draw(
        self, job: Job, photo: Photo, record: Record, outline: Outline
    ) -> tuple[Record, dict[str, bytes]]:
        kinds: Container[str] = self.kinds
        cropping = self.cropping
        if job.previous:
            kinds = {*self.kinds, *map(kind_of, job.previous.outputs)}
            cropping = cropping or Cropping.of(job.previous)
        files = self.encode(photo, outline)
        if "overlay" in kinds:
            files["overlay"] = encode_overlay(photo, outline)
        if cropping or "crop" in kinds:
            record, crops = cut_crops(photo, record, outline, job.stem, cropping or Cropping())
            files |= crops
        if "hair_free" in kinds:
            files["hair_free"] = self._stored_hair_free(job, photo) or encode_hair_free(photo)
        if "annotation" in kinds:
            files["annotation"] = encode_annotations(record, outline, photo.orientation)
        return record, files

    def _stored_hair_free(self, job: Job, photo: Photo) -> bytes | None:
        """It is slow to make, and another mask leaves it as it is."""
        name = OUTPUT_NAMES["hair_free"].format(job.stem)
        before = job.previous
        if job.recompute or not before or before.orientation != photo.orientation:
            return None
        data = read_if_there(self.folder / name) if name in before.outputs else None
        return data if data and checksum(data) == before.outputs[name][0] else None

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
        method = self.method or _method_with(self.settings)
        wants_all = self.settings.get(ALL_LESIONS)
        if job.coarse:
            photo.check()  # A GPU's decoder passes over damage.
            results = [to_result(photo, job.coarse.at_full_size(photo.shape))]
        else:
            results = segment_all_photo(photo, method) if wants_all else []
            results = results or [segment_photo(photo, method)]  # Its flags say why there is none.
        if self._reads_weights and not has_settings(method, self.settings):
            raise WeightsError("the weights have changed since the run began")
        seconds = time.perf_counter() - began
        if wants_all and results[0].area:
            return describe_all(job.photo, results, seconds)
        record = describe(job.photo, results[0], seconds)
        return record.updated(lesions=[]) if wants_all else record, results[0].outline

    @cached_property
    def _reads_weights(self) -> bool:
        """Whether a parameter names a file, which may change. The settings hold its hash."""
        given = self.method.settings() if self.method else {}
        return any(value not in (None, self.settings[name]) for name, value in given.items())


def has_settings(method: Method, settings: Settings) -> bool:
    """Whether this is the method of a run, with the weights that it had."""
    return method.identity().items() <= settings.items()


def _method_with(settings: Settings) -> Method:
    for method in map(resolve, METHOD_NAMES):
        if has_settings(method, settings):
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
