"""A run under review: its queue, and the decisions on it."""

import logging
import threading
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any, NamedTuple

from lesionfast.batch.content import is_unchanged
from lesionfast.batch.exports import export
from lesionfast.batch.folder import MANIFEST, RunFolder
from lesionfast.batch.journal import REMOVED, Journal
from lesionfast.batch.migration import migrate
from lesionfast.batch.notices import Notice
from lesionfast.batch.records import Record
from lesionfast.batch.reviews import PAGE, Reviews, Revision, Verdict, encode_correction
from lesionfast.batch.work import Segmenting
from lesionfast.batch.writer import RunWriter
from lesionfast.core.errors import LesionfastError, ParameterError
from lesionfast.core.outline import Outline
from lesionfast.files import storage
from lesionfast.ops.spline import Spline

#: The manifest of a larger run takes long enough to be felt, so it is written in a pause.
_EXPORTED_AT_ONCE, _PAUSE_SECONDS = 2000, 20


class UnknownImageError(LesionfastError):
    """No image has this number."""


class ConflictError(LesionfastError):
    """What the page showed is no longer what is stored."""


class Entry(NamedTuple):
    """What the queue shows. The confidence and flags are those of the computed mask."""

    image: str
    source: str
    size: int | None
    content: str | None
    confidence: float | None
    flags: str
    status: str

    @classmethod
    def of(cls, record: dict[str, Any]) -> "Entry":
        computed, status = record.get("computed") or record, record.get("review") or "open"
        if record["status"] == "failed":
            status = "failed"
        elif record.get("origin") == "corrected" and status != "rejected":
            status = "corrected"
        return cls(
            record["image"],
            record["source"],
            record.get("stamp", [None])[0],
            record.get("content"),
            computed.get("confidence"),
            computed.get("flags") or "",
            status,
        )


class Correction(NamedTuple):
    #: None says that there is no lesion.
    curve: Spline | None
    pinned: list[int]

    def stored(self, record: Record) -> dict[str, Any]:
        shape = record.height or 1, record.width or 1
        outline = self.curve.outline(shape) if self.curve else Outline.empty(shape)
        if self.curve and self.curve.crosses_itself():
            raise ParameterError("Not saved: the outline crosses itself")
        if self.curve and not outline.area:
            raise ParameterError("Not saved: the outline holds no pixel of the image")
        return {
            "mask": encode_correction(outline),
            "control_points": self.curve and self.curve.control_points.tolist(),
            "pinned": self.pinned,
        }


class ReviewSession:
    """Images are known by their place in the queue, which never changes. It is safe for threads."""

    def __init__(self, folder: RunFolder) -> None:
        self.folder, self._lock = folder, threading.RLock()
        self._entries: dict[str, Entry] = {}
        self._order: list[str] = []
        self._pending_export: threading.Timer | None = None
        with folder.lock("records"):
            migrate(folder)
            self._read()
            for entry in list(self._entries.values()):  # Finish whatever a kill cut short.
                is_reviewed = self.reviews.may_concern(entry.source, entry.content, entry.size)
                if entry.status != "open" or is_reviewed:
                    self._apply(self._with_edit(self._writer.journal[entry.image]))
            journal = storage.stamp(f"{folder.journals}/{PAGE}.log")
            manifest = storage.stamp(folder / MANIFEST)
            if not manifest or (journal and int(journal.modified) >= int(manifest.modified)):
                self._export_soon()

    @property
    def reviews(self) -> Reviews:
        """What people decided on the run's images."""
        return self._writer.reviews

    def queue(self, status: str, flag: str) -> dict[str, Any]:
        """The images with a status and a flag, least confident first. Empty text matches all."""
        with self._lock:
            self._refresh()
            entries = [self._entries.get(image) for image in self._order]
        ids = [
            number
            for number, entry in enumerate(entries)
            if entry and status in ("", entry.status) and flag in entry.flags
        ]
        statuses = [entry and entry.status for entry in entries]
        flags = " ".join({entry.flags for entry in entries if entry}).split()
        waiting = (place for place, number in enumerate(ids) if statuses[number] == "open")
        return {
            "ids": ids,
            "first": next(waiting, 0),
            "flags": sorted(set(flags)),
            "counts": self.counts(),
        }

    def counts(self) -> dict[str, int]:
        with self._lock:
            return Counter(entry.status for entry in self._entries.values())

    def entry(self, number: int) -> Entry:
        with self._lock:
            self._refresh()
            if not (0 <= number < len(self._order) and self._order[number] in self._entries):
                raise UnknownImageError("There is no such image in this run")
            return self._entries[self._order[number]]

    def record(self, number: int) -> Record:
        with self._lock:
            image = self.entry(number).image
            return self._writer.journal[image]

    def revisions(self, record: Record) -> list[Revision]:
        with self._lock:
            review = None if obstacle_to_review(record) else self.reviews.find(record)
        return review.revisions if review else []

    def version(self, record: Record) -> str:
        """Changes with everything that a decision rests on."""
        times = [revision.time for revision in self.revisions(record)[-1:]]
        return repr((record.content, record.orientation, record.fingerprint, times))

    def decide(
        self,
        number: int,
        version: str,
        verdict: Verdict | None,
        correction: Correction | None = None,
    ) -> None:
        """Store a verdict, on the present mask or on a new one. No verdict reverts everything."""
        with self._writing():
            if obstacle := obstacle_to_review(record := self.record(number)):
                raise ParameterError(obstacle)
            if version != self.version(record):
                raise ConflictError("Not saved: this image has changed in another tab or run")
            revision = Revision(verdict=verdict, computed=str(record.fingerprint))
            if correction:
                revision = replace(revision, **correction.stored(record))
            record = self._with_edit(record)
            earlier = self.revisions(record)
            if verdict and not correction and earlier and earlier[-1].mask:
                revision = replace(earlier[-1], time=revision.time, verdict=verdict)
            self.reviews.add(record, revision)
            error = self._apply(record)
            self._export_soon()
            if error:
                raise ParameterError(f"Saved, but the mask's file is not up to date: {error}")

    def close(self) -> None:
        with self._lock:
            if self._pending_export:
                self._pending_export.cancel()
                self._export()

    @contextmanager
    def _writing(self) -> Iterator[None]:
        with self._lock, self.folder.lock("records"):
            self._refresh()
            yield

    def _with_edit(self, record: Record) -> Record:
        """The record once any edit of its mask's file has become a correction."""
        if record.mask in self._writer.inspect(record).edited:
            self._apply(record, redraw=True)
        return self._writer.journal[record.image]

    def _apply(self, record: Record, *, redraw: bool = False) -> str | None:
        """Bring an image in line with its review, or say why that cannot be done."""
        if obstacle := obstacle_to_review(record):
            return obstacle
        newer = self._writer.follow_review(record, redraw=redraw)
        if not newer.error and newer != record:
            self._writer.journal.append(newer)
            self._writer.journal.flush()
        return newer.error

    def _refresh(self) -> None:
        """Read the journals again if another process has written to them."""
        if not self._writer.journal.is_up_to_date():
            self._read()

    def _read(self) -> None:
        entries: dict[str, Entry] = {}

        def note(stored: dict[str, Any]) -> None:
            if stored["status"] == REMOVED:
                entries.pop(stored["image"], None)
            else:
                entries[stored["image"]] = Entry.of(stored)

        journal = Journal(self.folder.journals, PAGE, note)
        self._writer: RunWriter = RunWriter(Segmenting.redrawing(self.folder), journal, _log)
        self._entries = entries
        self._order += sorted(
            entries.keys() - set(self._order),
            key=lambda image: (
                2 if (confidence := entries[image].confidence) is None else confidence,
                image,
            ),
        )

    def _export_soon(self) -> None:
        if self._pending_export:
            self._pending_export.cancel()
        if len(self._entries) <= _EXPORTED_AT_ONCE:
            self._export()
        else:
            self._pending_export = threading.Timer(_PAUSE_SECONDS, self._export)
            self._pending_export.daemon = True
            self._pending_export.start()

    def _export(self) -> None:
        for notice in export(self.folder):
            _log(notice)


def _log(notice: Notice) -> None:
    logging.getLogger("lesionfast").warning("%s", notice)


def obstacle_to_review(record: Record) -> str | None:
    if record.error:
        return f"This image failed: {record.error}"
    if storage.stamp(record.source) is None:
        return (
            f"The photograph has moved from {record.source}. Segment its new place into this run."
        )
    if not is_unchanged(record):
        return "The photograph has changed since it was segmented. Run segment again."
    return None
