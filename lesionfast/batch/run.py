"""The loop over a run's images, which does only what is missing, failed or changed."""

import contextlib
import itertools
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from lesionfast.batch import safekeeping
from lesionfast.batch.executors import execute, take_each
from lesionfast.batch.exports import delete_export, export
from lesionfast.batch.folder import LESIONS
from lesionfast.batch.inputs import Input
from lesionfast.batch.journal import Journal
from lesionfast.batch.migration import migrate
from lesionfast.batch.notices import Notice
from lesionfast.batch.planning import Plan
from lesionfast.batch.records import PRIVATE, Record
from lesionfast.batch.settings import Settings, differences, has_newer_defaults
from lesionfast.batch.work import Job, Work
from lesionfast.batch.writer import RunWriter
from lesionfast.core.atomic import PARTIAL_FILES
from lesionfast.core.errors import FolderError


@dataclass
class Summary:
    """What one call did.

    Attributes
    ----------
    to_do : int
        The images that were missing, failed or changed when it began.
    segmented, failed : int
        How many of those have got their outputs so far, and how many have not.
    flagged : int
        How many of the segmented have a flag.
    already_done : int
        The images that needed nothing.
    corrected : int
        The images, segmented or already done, whose mask is a person's correction.
    skipped : Counter
        The files that were not taken for photographs, by reason.
    notices : list of Notice
        What became of people's edits, and which exports are out of date.

    Examples
    --------
    >>> import tempfile
    >>> from PIL import Image
    >>> from lesionfast import segment_files
    >>> from lesionfast.samples import draw_lesion
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     Image.fromarray(draw_lesion(0, (90, 120)).image).save(f"{folder}/mole.jpg")
    ...     first = segment_files(f"{folder}/mole.jpg", f"{folder}/out")
    ...     second = segment_files(f"{folder}/mole.jpg", f"{folder}/out")
    >>> first.segmented, second.segmented, second.already_done
    (1, 0, 1)
    """

    to_do: int = 0
    segmented: int = 0
    flagged: int = 0
    failed: int = 0
    already_done: int = 0
    corrected: int = 0
    skipped: Counter[str] = field(default_factory=Counter)
    notices: list[Notice] = field(default_factory=list)


@dataclass(frozen=True)
class Run:
    """The batch loop: it plans, spreads the work, and keeps the journal."""

    work: Work
    #: All that decides the masks.
    settings: Settings
    shard: tuple[int, int] = (1, 1)
    overwrite: bool = False
    workers: int | None = None
    executor: Any = None
    on_record: Callable[[Record, Summary], object] = lambda record, summary: None
    #: What the jobs pass through on their way to the workers.
    stage: Callable[[list[Job]], Iterator[Job]] = take_each
    on_notice: Callable[[Notice], object] = lambda notice: None

    def over(self, photos: list[Input], skipped: Counter[str]) -> Summary:
        """Do this shard's part of the photographs, and write the exports."""
        folder = self.work.folder
        summary = Summary(skipped=skipped)
        name = "{}-of-{}".format(*self.shard)

        def notify(notice: Notice) -> None:
            summary.notices.append(notice)
            self.on_notice(notice)

        folder.refuse_foreign_files()
        with contextlib.ExitStack() as held:
            with folder.lock("records"):
                busy = folder.busy_shards()
                held.enter_context(folder.lock(f"shard-{name}", wait=False))
                changes = self._check_settings(busy)
                writer = self._open(name, busy, notify)
                held.callback(self._close, writer)
                jobs, failures = self._plan(writer, photos, changes, summary)
            del photos  # Each is freed with its job.
            records = execute(self.work, jobs, self.stage, self.workers, self.executor)
            held.enter_context(contextlib.closing(records))  # The workers stop before the export.
            for record in itertools.chain(failures, records):
                self._store(writer, record, summary)
                self.on_record(record, summary)
            writer.journal.flush()
            if not summary.failed:  # A failure may leave files that no record lists.
                with folder.lock("records"):
                    safekeeping.forget_writes(folder, name)
        return summary

    def _check_settings(self, busy: set[str]) -> list[str]:
        """How the settings differ from the folder's, if they may."""
        folder = self.work.folder
        if not folder.is_run:
            folder.describe(self.settings)
        changes = differences(folder.settings(), self.settings, self.work.default_settings)
        if changes and not self.overwrite:
            raise FolderError(
                f"{folder.root} holds masks made with other parameters: {', '.join(changes)}. "
                "Choose another folder, or pass --overwrite"
            )
        if changes and busy:
            raise FolderError(f"another run is writing to {folder.root}")
        return changes

    def _open(self, name: str, busy: set[str], notify: Callable[[Notice], object]) -> RunWriter:
        """Read the records, and clear up after runs that were killed."""
        folder = self.work.folder
        migrate(folder)
        journal = Journal(folder.journals, name)
        safekeeping.delete_unrecorded(folder, journal, busy)
        if not busy:
            with folder.lock("exports"):
                for partial in Path(folder / PRIVATE).glob(PARTIAL_FILES):
                    partial.unlink(missing_ok=True)
        return RunWriter(self.work, journal, notify)

    def _plan(
        self, writer: RunWriter, photos: list[Input], changes: list[str], summary: Summary
    ) -> tuple[list[Job], list[Record]]:
        folder = self.work.folder
        plan = Plan(writer, photos, self.overwrite)
        if changes and not self.work.is_cache:
            _refuse_to_lose(plan.outputs_of_others(), folder.root)
        plan.follow_photographs()
        before = folder.settings()
        if changes:
            plan.discard()
            folder.describe(self.settings)
            for notice in delete_export(folder, LESIONS) + export(folder, writer.journal):
                writer.notify(notice)
        elif before != self.settings:
            if has_newer_defaults(before, self.settings) and not self.overwrite:
                detail = "keeps the masks that an earlier release made; --overwrite makes them anew"
                writer.notify(Notice("older_masks", "masks/", detail))
            folder.describe(self.settings)

        jobs, failures = [], []
        for step in plan.steps(self.shard):
            if isinstance(step, Job):
                jobs.append(step)
            elif step.status == "failed":
                failures.append(step)
            else:
                summary.already_done += 1
                summary.corrected += step.origin == "corrected"
        summary.to_do = len(jobs) + len(failures)
        writer.journal.flush()
        return jobs, failures

    def _store(self, writer: RunWriter, record: Record, summary: Summary) -> None:
        for notice in record.notices:
            writer.notify(notice)
        before = writer.journal.get(record.image)
        if record.status == "failed":
            summary.failed += 1
            _store_failure(writer, record, before)
            return
        if before:  # Someone may have decided on it meanwhile.
            writer.reviews.catch_up()
        if before or writer.reviews:
            record = _with_review(writer, record)
        writer.journal.append(record)
        summary.segmented += 1
        summary.corrected += record.origin == "corrected"
        summary.flagged += bool(record.flags)

    def _close(self, writer: RunWriter) -> None:
        writer.journal.flush()
        for notice in export(writer.folder, writer.journal, "annotation" in self.work.kinds):
            writer.notify(notice)


def _refuse_to_lose(outputs: list[str], root: str) -> None:
    if outputs:
        raise FolderError(
            f"--overwrite with other parameters would delete {len(outputs)} outputs in {root} "
            f"whose photographs are not among the inputs, such as {outputs[0]}. "
            "Give all the photographs, choose another folder, or delete those outputs first"
        )


def _with_review(writer: RunWriter, record: Record) -> Record:
    """A new photograph's content is known only now, and with it any review that it inherits."""
    followed = writer.follow_review(record)
    if followed.error:
        detail = f"could not be brought in line with its review: {followed.error}"
        writer.notify(Notice("unused_correction", record.image, detail))
        return record
    if followed.revision is None and writer.reviews.has_correction_at(record.source):
        detail = "has changed since it was corrected; that correction is kept, but not used"
        writer.notify(Notice("unused_correction", record.image, detail))
    return followed


def _store_failure(writer: RunWriter, failure: Record, before: Record | None) -> None:
    if before and before.mask:
        if failure.content in (None, before.content):
            return  # The photograph is out of reach or unchanged, so its outputs still hold.
        writer.delete(before)
    writer.journal.append(failure)
