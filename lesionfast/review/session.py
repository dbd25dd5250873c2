"""A run under review: what is stored of its images, and the decisions that change it."""

import logging
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Literal, NamedTuple

import xxhash

from lesionfast.batch.content import is_unchanged
from lesionfast.batch.corrections import load_computed
from lesionfast.batch.exports import export
from lesionfast.batch.folder import MANIFEST, RunFolder
from lesionfast.batch.journal import Journal
from lesionfast.batch.migration import migrate
from lesionfast.batch.notices import Notice
from lesionfast.batch.outputs import fingerprint
from lesionfast.batch.records import Record
from lesionfast.batch.reviews import PAGE, Review, Reviews, Revision, Verdict, encode_correction
from lesionfast.batch.safekeeping import checksum
from lesionfast.batch.work import Segmenting
from lesionfast.batch.writer import RunWriter
from lesionfast.core.errors import ImageError, LesionfastError, ParameterError
from lesionfast.core.outline import Outline
from lesionfast.core.types import Shape
from lesionfast.files import storage
from lesionfast.files.masks import decode_drawn_mask, decode_mask
from lesionfast.ops.spline import Spline
from lesionfast.review.queue import Queue

#: The manifest of a larger run takes long enough to be felt, so it is written in a pause.
_EXPORTED_AT_ONCE = 2000
_PAUSE_SECONDS = 20

Kind = Literal["accept", "reject", "clear", "revert", "restore"]


class UnknownImageError(LesionfastError):
    """No image has this number."""


class Drawing(NamedTuple):
    """A mask, and any curve from which one of its pieces was last drawn."""

    mask: Outline
    curve: Spline | None = None
    pinned: Sequence[int] = ()


class Decision(NamedTuple):
    """What someone decided about one image, as it was at a version."""

    id: int
    version: str
    #: "clear" accepts an empty mask, and "revert" goes back to the computed one with no verdict.
    kind: Kind
    #: The mask to accept or reject, if it is not the stored one.
    drawing: Drawing | None = None
    #: For "restore": how many revisions the image had at the time to go back to.
    revisions: int = 0


class Outcome(NamedTuple):
    """How many revisions an image had before a decision, or why that was not stored."""

    revisions: int = 0
    error: str | None = None


class ReviewSession:
    """It is safe for threads, and beside other sessions and runs on the same folder."""

    def __init__(self, folder: RunFolder) -> None:
        self.folder = folder
        self._lock = threading.RLock()
        self._pending_export: threading.Timer | None = None
        self._notices: list[str] = []
        with folder.lock("records"):
            migrate(folder)
            self._read()
            self._finish_interrupted()

    @property
    def reviews(self) -> Reviews:
        """What people decided on the run's images."""
        return self._writer.reviews

    @contextmanager
    def reading(self) -> Iterator[Queue]:
        """The queue, with all that other processes have written. It holds still meanwhile."""
        with self._lock:
            if not self._writer.journal.is_up_to_date():
                self._read()
            yield self._queue

    def record(self, number: int) -> Record:
        """An image's latest record."""
        with self.reading() as queue:
            if number not in queue.entries:
                raise UnknownImageError("This image is no longer in the run.")
            return self._writer.journal[queue.entries[number].image]

    def usable(self, number: int) -> Record:
        """An image's record, or an `ImageError` that says why it cannot be reviewed."""
        record = self.record(number)
        obstacle = self._obstacle(record)
        if obstacle:
            raise ImageError(obstacle)
        return record

    def version(self, record: Record) -> str:
        """Changes with everything that a decision rests on."""
        times = [revision.time for revision in self.revisions(record)[-1:]]
        mask = record.mask and storage.stamp(self.folder / record.mask)
        facts = record.content, record.orientation, record.fingerprint, times, mask
        return xxhash.xxh3_64_hexdigest(repr(facts).encode())

    def revisions(self, record: Record) -> list[Revision]:
        """The decisions on an image so far."""
        with self._lock:
            review = self.reviews.find(record)
        return review.revisions if review else []

    def stored_mask(self, record: Record) -> Outline:
        """As its file has it, even if a person saved that at another size or upright."""
        name = str(record.mask)
        data = storage.read(self.folder / name)
        if checksum(data) == record.outputs[name][0]:
            stored = decode_mask(data, name)
        else:
            stored = decode_drawn_mask(data, name, record.shape, record.orientation or 1)
        return Outline.from_mask(stored.mask)

    def history(self, record: Record) -> list[Drawing]:
        """The computed mask, then each other mask that the image has had, up to the stored one."""
        stored = self.stored_mask(record)
        is_computed = fingerprint(stored) == record.fingerprint
        found = (record, stored) if is_computed else load_computed(self.folder, record)
        computed = [Drawing(found[1])] if found else []
        with self._lock:
            review = self.reviews.find(record)
        drawings = list(computed)
        for correction in _corrections(review, record.shape) if review else ():
            drawings += [correction] if correction else computed
        history: list[Drawing] = []
        for drawing in (*drawings, Drawing(stored)):
            if not history or fingerprint(drawing.mask) != fingerprint(history[-1].mask):
                history.append(drawing)
        return history

    def decide(self, decisions: Sequence[Decision]) -> list[Outcome]:
        """Store each decision that can be. One that is stored is on the disk on return."""
        with self._lock, self.folder.lock("records"):
            outcomes = [self._decide(decision) for decision in decisions]
            self._export_soon()
        return outcomes

    def take_notices(self) -> list[str]:
        """What went wrong beside the decisions since the last call. It cost none of them."""
        with self._lock:
            notices, self._notices = self._notices, []
        return notices

    def close(self) -> None:
        """Write the manifest, if it is due or could not be written before."""
        with self._lock:
            if self._pending_export:
                self._pending_export.cancel()
                self._export()

    def _decide(self, decision: Decision) -> Outcome:
        try:
            record = self.usable(decision.id)
            if decision.version != self.version(record):
                raise ParameterError(
                    "It has changed in another tab or run, and is shown as stored."
                )
            record = self._with_edit(record)
            earlier = self.revisions(record)
            self.reviews.add(record, _revision(decision, record, earlier))
        except (LesionfastError, OSError) as error:
            return Outcome(error=str(error))
        try:
            problem = self._apply(record)
        except (LesionfastError, OSError) as error:
            problem = str(error)
        if problem:
            self._notices.append(f"The mask's file of {record.image} is out of date: {problem}")
        return Outcome(len(earlier))

    def _obstacle(self, record: Record) -> str | None:
        if record.error:
            return f"This image failed: {record.error}"
        if storage.stamp(record.source) is None:
            return (
                f"The photograph has moved from {record.source}. "
                "Segment its new place into this run."
            )
        if not is_unchanged(record):
            return "The photograph has changed since it was segmented. Run segment again."
        if not self.folder.has(str(record.mask)):
            return f"The mask's file, {record.mask}, is missing. Run segment again."
        return None

    def _finish_interrupted(self) -> None:
        """Bring the outputs in line with the reviews, where a kill came between the two."""
        for entry in list(self._queue.entries.values()):
            is_reviewed = self.reviews.may_concern(entry.source, entry.content, entry.size)
            if entry.status != "open" or is_reviewed:
                record = self._writer.journal[entry.image]
                if not self._obstacle(record):
                    self._apply(self._with_edit(record))
        journal = storage.stamp(f"{self.folder.journals}/{PAGE}.log")
        manifest = storage.stamp(self.folder / MANIFEST)
        if not manifest or (journal and int(journal.modified) >= int(manifest.modified)):
            self._export_soon()

    def _with_edit(self, record: Record) -> Record:
        """The record once any edit of its mask's file has become a correction."""
        if record.mask in self._writer.inspect(record).edited:
            self._apply(record, redraw=True)
        return self._writer.journal[record.image]

    def _apply(self, record: Record, *, redraw: bool = False) -> str | None:
        """Bring an image in line with its review, or say why that cannot be done."""
        newer = self._writer.follow_review(record, redraw=redraw)
        if not newer.error and newer != record:
            self._writer.journal.append(newer)
            self._writer.journal.flush()
        return newer.error

    def _read(self) -> None:
        queue = Queue()
        journal = Journal(self.folder.journals, PAGE, queue.note)
        self._writer: RunWriter = RunWriter(Segmenting.redrawing(self.folder), journal, _log)
        self._queue = queue

    def _export_soon(self) -> None:
        if self._pending_export:
            self._pending_export.cancel()
        self._pending_export = threading.Timer(_PAUSE_SECONDS, self._export)
        self._pending_export.daemon = True
        if len(self._queue.entries) > _EXPORTED_AT_ONCE:
            self._pending_export.start()
        elif self._export():
            self._pending_export = None

    def _export(self) -> bool:
        """Whether all was written."""
        notices = export(self.folder)
        for notice in notices:
            _log(notice)
            self._notices.append(f"{notice}.")
        return not any(notice.kind == "not_exported" for notice in notices)


def _corrections(review: Review, shape: Shape) -> Iterator[Drawing | None]:
    """Each revision's, or None for one that has the computed mask."""
    for revision in review.revisions:
        mask = review._replace(revisions=[revision]).correction(shape)
        curve = Spline(revision.control_points) if revision.control_points else None
        yield None if mask is None else Drawing(mask, curve, revision.pinned or ())


def _revision(decision: Decision, record: Record, earlier: list[Revision]) -> Revision:
    """What a decision adds to an image's revisions."""
    blank = Revision(verdict=None, computed=str(record.fingerprint))
    if decision.kind == "restore" and decision.revisions:
        if decision.revisions > len(earlier):
            raise ParameterError("Its earlier verdicts are gone.")
        return replace(earlier[decision.revisions - 1], time=blank.time)
    if decision.kind in ("restore", "revert"):
        return blank
    if decision.kind == "clear":
        return replace(
            blank, verdict="accepted", mask=encode_correction(Outline.empty(record.shape))
        )

    verdict: Verdict = "accepted" if decision.kind == "accept" else "rejected"
    if decision.drawing is None and earlier and earlier[-1].mask:
        return replace(earlier[-1], time=blank.time, verdict=verdict)
    if decision.drawing is None or fingerprint(decision.drawing.mask) == record.fingerprint:
        return replace(blank, verdict=verdict)
    mask, curve, pinned = decision.drawing
    return replace(
        blank,
        verdict=verdict,
        mask=encode_correction(mask),
        control_points=curve.control_points.tolist() if curve else None,
        pinned=list(pinned) if curve else None,
    )


def _log(notice: Notice) -> None:
    logging.getLogger("lesionfast").warning("%s", notice)
