"""What people decided about masks. These files only ever grow."""

import base64
import hashlib
import json
import os
import posixpath
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Literal, NamedTuple

from lesionfast.batch.folder import RunFolder
from lesionfast.batch.records import Record
from lesionfast.core.atomic import open_atomic
from lesionfast.core.errors import FolderError
from lesionfast.files import storage
from lesionfast.ops.spline import Spline

FORMAT = 1
FOLDER = "corrections"
#: The journal of the review page.
JOURNAL = "review"
Verdict = Literal["accepted", "rejected"]


@dataclass(frozen=True, kw_only=True)
class Revision:
    #: In ISO 8601. It also tells this revision from the others.
    time: str = field(default_factory=lambda: datetime.now(UTC).isoformat())
    verdict: Verdict | None
    #: The fingerprint of the computed mask at that time.
    computed: str
    #: For a correction: the mask as a PNG in base 64, and any curve that it was drawn from.
    mask: str | None = None
    control_points: list[list[float]] | None = None
    pinned: list[int] | None = None

    def __post_init__(self) -> None:
        if self.verdict not in (None, "accepted", "rejected") or not isinstance(self.time, str):
            raise ValueError("a revision's fields are of the wrong kind")
        base64.b64decode(self.mask or "", validate=True)
        if self.control_points is not None:
            Spline(self.control_points)


class Review(NamedTuple):
    """All decisions on one photograph, which is known by its content."""

    file: str
    source: str
    size: int
    sha256: str
    revisions: list[Revision]

    @property
    def has_left(self) -> bool:
        """Whether its photograph is no longer at its source."""
        return (stamp := storage.stamp(self.source)) is None or stamp.size != self.size


def of_photograph(candidates: Sequence[Review], data: bytes) -> Review | None:
    digest = hashlib.sha256(data).hexdigest() if candidates else None
    return next((each for each in candidates if each.sha256 == digest), None)


class Reviews:
    def __init__(self, folder: RunFolder) -> None:
        self.folder, self.journal = folder, f"{folder.journals}/{JOURNAL}.log"
        self._files: dict[str, tuple[storage.Stamp | None, Review]] = {}
        self.read()

    def read(self) -> None:
        self._seen = storage.stamp(self.journal)
        known, self._files = self._files, {}
        self._by_size = defaultdict[int, dict[str, Review]](dict)
        for name, stamp in storage.walk(self.folder / FOLDER):
            if name.endswith(".json") and not posixpath.basename(name).startswith("."):
                self._note(
                    known[name][1] if name in known and known[name][0] == stamp else _load(name),
                    stamp,
                )

    def keep_up(self) -> None:
        """Notice what someone decides while a run goes on. The page cannot open remote runs."""
        if not storage.is_url(self.journal) and storage.stamp(self.journal) != self._seen:
            self.read()

    def candidates(self, source: str, size: int | None) -> tuple[Review, ...]:
        """Those that may be of this photograph, the likeliest first.

        A review follows its photograph to another folder, and to another name once it left the old.
        """
        if size is None or size not in self._by_size:
            return ()
        name = posixpath.basename(source)
        related = (
            each
            for each in self._by_size[size].values()
            if posixpath.basename(each.source) == name or each.has_left
        )
        ranked = sorted(
            related,
            key=lambda each: (
                each.source == source,
                posixpath.basename(each.source) == name,
                each.revisions[-1].time,
            ),
        )
        return tuple(reversed(ranked))

    def find(self, record: Record) -> Review | None:
        """The photograph is read only if the record does not already follow the likeliest."""
        candidates = self.candidates(record.source, record.stamp and record.stamp[0])
        if candidates and candidates[0].revisions[-1].time != record.revision:
            return of_photograph(candidates, storage.read(record.source))
        return next(iter(candidates), None)

    def has_correction_at(self, source: str) -> bool:
        return any(
            each.source == source and each.revisions[-1].mask for _, each in self._files.values()
        )

    def add(self, record: Record, revision: Revision) -> None:
        """It is on the disk when this returns."""
        data = storage.read(record.source)
        before = of_photograph(self.candidates(record.source, len(data)), data)
        name = self.folder / f"{FOLDER}/{record.image}.json"
        if before and (before.source == record.source or before.has_left):
            name = before.file
        elif storage.stamp(name):  # It is of another photograph.
            name = f"{name.removesuffix('.json')}.{os.urandom(4).hex()}.json"
        revisions = [*(before.revisions if before else []), revision]
        review = Review(name, record.source, len(data), hashlib.sha256(data).hexdigest(), revisions)
        stored = {"format": FORMAT} | review._asdict() | {"revisions": list(map(vars, revisions))}
        del stored["file"]
        with open_atomic(name, durable=True) as file:
            file.write(json.dumps(stored).encode())
        self._note(review, storage.stamp(name))

    def _note(self, review: Review, stamp: storage.Stamp | None) -> None:
        self._files[review.file], self._by_size[review.size][review.file] = (stamp, review), review


def damaged(name: str) -> FolderError:
    return FolderError(f"{name} is damaged; restore it, or move it away")


def _load(name: str) -> Review:
    try:
        stored = json.loads(storage.read(name))
        if stored["format"] <= FORMAT:
            first, *later = (Revision(**each) for each in stored["revisions"])
            return Review(
                name,
                str(stored["source"]),
                int(stored["size"]),
                str(stored["sha256"]),
                [first, *later],
            )
    except (ValueError, KeyError, TypeError, OverflowError, RecursionError) as error:
        raise damaged(name) from error
    raise FolderError(f"{name} was written by a newer lesionfast; please upgrade")
