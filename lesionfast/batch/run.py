"""Segmenting files into an output folder, doing only what is missing, failed or changed."""

import contextlib
import importlib
import os
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from typing import Any

from lesionfast.batch.corrections import adopt_edit, reapply
from lesionfast.batch.executors import execute, read_ahead
from lesionfast.batch.folder import RunFolder
from lesionfast.batch.inputs import Input, Inputs
from lesionfast.batch.journal import appending
from lesionfast.batch.naming import plan
from lesionfast.batch.pool import count_workers
from lesionfast.batch.records import Record
from lesionfast.batch.reviews import Reviews
from lesionfast.batch.work import Job, Segmenting, Work
from lesionfast.core.boxes import CROP_MARGIN
from lesionfast.core.checks import check_range
from lesionfast.core.errors import ImageError
from lesionfast.files import storage
from lesionfast.methods.base import Method
from lesionfast.methods.catalogue import resolve

_Name = str | os.PathLike[str]


@dataclass
class Summary:
    """Counts of one call's images."""

    to_do: int = 0
    segmented: int = 0
    flagged: int = 0
    failed: int = 0
    already_done: int = 0
    #: Whose mask is a correction from a review.
    corrected: int = 0
    #: Files that were not taken for photographs, by reason.
    skipped: Counter[str] = field(default_factory=Counter)


def segment_files(
    inputs: _Name | Iterable[_Name],
    output: _Name,
    method: str | Method | None = None,
    *,
    overlays: bool = False,
    crops: bool = False,
    crop_margin: float = CROP_MARGIN,
    coco: bool = False,
    overwrite: bool = False,
    column: str | None = None,
    shard: tuple[int, int] = (1, 1),
    workers: int | None = None,
    device: str = "cpu",
    executor: Any = None,
    on_record: Callable[[Record, Summary], object] = lambda record, summary: None,
) -> Summary:
    """What `lesionfast segment` does; the arguments are its options.

    Parameters
    ----------
    inputs
        Files, folders, globs, ZIP archives, lists of paths, or fsspec URLs.
    shard
        (i, n): do the i-th of n parts, counting from 1.
    device
        "cuda" or "cuda:1" decodes JPEGs and runs `auto` on that GPU.
    executor
        A Dask client or a `concurrent.futures.Executor`, in place of this process's threads.
    on_record
        Called with each image's record, once that is in the journal.
    """
    check_range("the number of shards", shard[1], 1, 100_000, whole=True)
    check_range("shard", shard[0], 1, shard[1], whole=True)
    if workers is not None:
        count_workers(workers)
    check_range("crop_margin", crop_margin, 0, 100)
    folder, chosen, finder = RunFolder(storage.absolute(output)), resolve(method), Inputs(column)
    settings, stage = chosen.identity(), read_ahead
    if device != "cpu":
        stage = importlib.import_module("lesionfast.tensors.files").GpuStage(chosen, device)
    photos = finder.find(inputs)
    coco = coco or folder.has_coco
    wanted = {"mask": True, "overlay": overlays, "crop": crops, "annotation": coco}
    kinds = tuple(kind for kind in wanted if wanted[kind])
    work = Segmenting(folder, kinds, crop_margin if crops else None, chosen, settings)
    return Run(work, settings, shard, overwrite, workers, executor, on_record, stage).over(
        photos, finder.skipped
    )


@dataclass(frozen=True)
class Run:
    """The batch loop: it plans, spreads the work, and keeps the journal."""

    work: Work
    #: All that decides the masks.
    settings: dict[str, Any]
    shard: tuple[int, int] = (1, 1)
    overwrite: bool = False
    workers: int | None = None
    executor: Any = None
    on_record: Callable[[Record, Summary], object] = lambda record, summary: None
    #: What the jobs pass through on their way to the workers.
    stage: Callable[[list[Job]], Iterator[Job]] = iter

    def over(self, photos: list[Input], skipped: Counter[str]) -> Summary:
        folder, summary = self.work.folder, Summary(skipped=skipped)
        shard, reviews = "{}-of-{}".format(*self.shard), Reviews(folder)
        with folder.claim(self.settings, shard, self.overwrite):
            try:
                self._catch_up(photos, shard, reviews, summary)
            finally:
                folder.export("annotation" in self.work.kinds)
        return summary

    def _catch_up(
        self, photos: list[Input], shard: str, reviews: Reviews, summary: Summary
    ) -> None:
        folder, records, jobs = self.work.folder, self.work.folder.records(), []
        with appending(folder.journals, shard, records.next_time) as append:
            for photo, stem in plan(photos, records, self.shard, self.overwrite):
                before = records.get(photo.image)
                record = before and self._still_good(Job(photo, stem), before, reviews)
                if record is None:
                    size = photo.stamp and photo.stamp.size
                    jobs.append(Job(photo, stem, reviews.candidates(photo.source, size)))
                    continue
                if record is not before:
                    append(record)
                summary.already_done += 1
                summary.corrected += record.origin == "corrected"
            summary.to_do = len(jobs)
            for record in execute(self.work, jobs, self.stage, self.workers, self.executor):
                reviews.keep_up()
                append(
                    kept := reapply(_supersede(records.get(record.image), record, folder), reviews)
                )
                summary.failed += record.status == "failed"
                summary.segmented += record.status == "ok"
                summary.corrected += kept.origin == "corrected"
                summary.flagged += bool(record.flags)
                self.on_record(record, summary)

    def _still_good(self, job: Job, before: Record, reviews: Reviews) -> Record | None:
        """An earlier record, brought up to date; None if its image must be done again."""
        record = (
            before
            if before.source == job.photo.source
            else replace(before, source=job.photo.source)
        )
        if not self.overwrite and self.work.is_done(job, record):
            with contextlib.suppress(ImageError):  # A file that it needs is gone.
                return reapply(record, reviews)
        elif record.mask and record.matches(job.photo.stamp):
            adopt_edit(record, reviews)
        return None


def _supersede(before: Record | None, record: Record, folder: RunFolder) -> Record:
    """Keep an earlier record's outputs that still hold, and delete those that do not."""
    if before is None:
        return record
    if before.mask and not record.mask and (not record.stamp or before.matches(record.stamp)):
        return before  # The photograph is out of reach or unchanged, so its outputs still hold.
    left = {name: size for name, size in before.outputs.items() if name not in record.outputs}
    is_alike = before.revision == record.revision or "corrected" not in (
        before.origin,
        record.origin,
    )
    if record.mask and before.mask == record.mask and before.matches(record.stamp) and is_alike:
        margin = before.crop_margin if record.crop_margin is None else record.crop_margin
        return replace(record, outputs=left | record.outputs, crop_margin=margin)
    for name in left:
        storage.remove(folder / name)
    return record
