"""A run under review: its queue, and the decisions on it."""

import base64
import threading
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from typing import Any, NamedTuple

from lesionfast.batch.corrections import reapply
from lesionfast.batch.folder import RunFolder
from lesionfast.batch.journal import Records, appending
from lesionfast.batch.records import Record
from lesionfast.batch.reviews import JOURNAL, Reviews, Revision, Verdict
from lesionfast.core.errors import ImageError, LesionfastError, ParameterError
from lesionfast.core.outline import Outline
from lesionfast.files import storage
from lesionfast.files.masks import encode_mask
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
            "mask": base64.b64encode(encode_mask(outline)).decode(),
            "control_points": self.curve and self.curve.control_points.tolist(),
            "pinned": self.pinned,
        }


class ReviewSession:
    """Images are known by their place in the queue, which never changes. It is safe for threads."""

    def __init__(self, folder: RunFolder) -> None:
        self.folder, self._lock = folder, threading.RLock()
        self._entries: dict[str, Entry] = {}
        self._order: list[str] = []
        self._stamps: dict[str, Any] | None = None
        self._pending_export: threading.Timer | None = None
        self.reviews = Reviews(folder)
        with self._writing():  # Finish whatever a kill cut short.
            for entry in list(self._entries.values()):
                if entry.status != "open" or self.reviews.candidates(entry.source, entry.size):
                    with suppress(ImageError):  # A file is gone, and the next run will make it.
                        self._apply(self._records[entry.image])
            journal, manifest = map(storage.stamp, (self.reviews.journal, folder / "manifest.csv"))
            if not manifest or (journal and int(journal.modified) >= int(manifest.modified)):
                self._export_soon()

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
            return self._newer.get(image) or self._records[image]

    def revisions(self, record: Record) -> list[Revision]:
        with self._lock:
            review = None if obstacle_to_review(record) else self.reviews.find(record)
        return review.revisions if review else []

    def version(self, record: Record) -> str:
        """Changes with everything that a decision rests on."""
        times = [revision.time for revision in self.revisions(record)[-1:]]
        return repr((list(record.stamp or ()), record.fingerprint, times))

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
            elif verdict and record.origin == "corrected":
                revision = replace(self.revisions(record)[-1], time=revision.time, verdict=verdict)
            self.reviews.add(record, revision)
            self._apply(record)
            self._export_soon()

    def close(self) -> None:
        with self._lock:
            if self._pending_export:
                self._pending_export.cancel()
                self.folder.export()

    @contextmanager
    def _writing(self) -> Iterator[None]:
        with self._lock, self.folder.lock("reviews", wait=True):
            self._refresh()
            yield

    def _apply(self, record: Record) -> None:
        if (newer := reapply(record, self.reviews)) != record:
            with appending(self.folder.journals, JOURNAL, self._records.next_time) as append:
                append(newer)
            self._newer[newer.image], self._entries[newer.image] = newer, Entry.of(vars(newer))
            self._stamps = (self._stamps or {}) | {
                (own := self.reviews.journal): storage.stamp(own)
            }

    def _refresh(self) -> None:
        """Read the journals again if another process has written to them."""
        if (stamps := dict(storage.walk(self.folder.journals))) == self._stamps:
            return
        entries: dict[str, Entry] = {}
        self.folder.settings()
        self.reviews.keep_up()
        self._records = Records(
            self.folder.journals, lambda each: entries.update({each["image"]: Entry.of(each)})
        )
        self._stamps, self._entries, self._newer = stamps, entries, dict[str, Record]()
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
            self.folder.export()
        else:
            self._pending_export = threading.Timer(_PAUSE_SECONDS, self.folder.export)
            self._pending_export.daemon = True
            self._pending_export.start()


def obstacle_to_review(record: Record) -> str | None:
    if record.error:
        return f"This image failed: {record.error}"
    if (stamp := storage.stamp(record.source)) is None:
        return (
            f"The photograph has moved from {record.source}. Segment its new place into this run."
        )
    if not record.matches(stamp):
        return "The photograph has changed since it was segmented. Run segment again."
    return None
