"""What people decided about masks: the files in ``corrections/``, which never lose a revision."""

import base64
import functools
import hashlib
import json
import posixpath
from collections import defaultdict
from collections.abc import Hashable, Iterator
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Literal, NamedTuple

from lesionfast.batch.content import identify
from lesionfast.batch.folder import RunFolder
from lesionfast.batch.journal import Records
from lesionfast.batch.records import Record
from lesionfast.core.errors import FolderError, ImageError
from lesionfast.core.formats import check_format
from lesionfast.core.outline import Outline
from lesionfast.files import storage
from lesionfast.files.masks import decode_mask, encode_mask
from lesionfast.ops.spline import Spline

FORMAT = 2
FOLDER = "corrections"
#: The review page's name as a writer of journals.
PAGE = "review"
Verdict = Literal["accepted", "rejected"]


@dataclass(frozen=True, kw_only=True)
class Revision:
    """One decision on an image."""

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
        are_texts = isinstance(self.time, str) and isinstance(self.computed, str)
        if self.verdict not in (None, "accepted", "rejected") or not are_texts:
            raise ValueError("a revision's fields are of the wrong kind")
        base64.b64decode(self.mask or "", validate=True)
        if self.control_points is not None:
            Spline(self.control_points)


class Review(NamedTuple):
    """All decisions on one photograph. The last counts."""

    #: Its path in the output folder.
    file: str
    revisions: list[Revision]
    source: str
    #: None in format 1, which knows the photograph by the next two alone.
    content: str | None = None
    #: Of the photograph's whole file, if that was within reach at the last decision.
    size: int | None = None
    sha256: str | None = None
    #: Of the photograph's latest computed mask.
    fingerprint: str | None = None

    @property
    def latest(self) -> Revision:
        """The decision that counts."""
        return self.revisions[-1]

    def correction(self, shape: tuple[int, int]) -> Outline | None:
        """The corrected mask, if the latest decision has one."""
        if not self.latest.mask:
            return None
        try:
            outline = Outline.from_mask(decode_mask(base64.b64decode(self.latest.mask), "").mask)
        except ImageError as error:
            raise _damaged(self.file) from error
        if outline.shape != shape:
            raise _damaged(self.file)
        return outline


def encode_correction(outline: Outline) -> str:
    """An outline as a revision's `mask`."""
    return base64.b64encode(encode_mask(outline)).decode()


class Reviews:
    """A run's reviews, and which photograph each belongs to.

    A review belongs to the photograph with its content at its source. A photograph without one
    inherits a review of the same content, if that has its file name or has lost its own photograph.
    """

    def __init__(self, folder: RunFolder, records: Records) -> None:
        self.records = records
        self._folder = folder
        self._page_journal = f"{folder.journals}/{PAGE}.log"
        self._files: dict[str, tuple[storage.Stamp | None, Review]] = {}
        self._index: defaultdict[Hashable, set[str]] = defaultdict(set)
        self._read()

    def __bool__(self) -> bool:
        return bool(self._files)

    def catch_up(self) -> None:
        """Notice what someone decides while a run goes on. The page cannot open remote runs."""
        if not self._folder.is_remote and storage.stamp(self._page_journal) != self._seen:
            self._read()

    def may_concern(self, source: str, content: str | None, size: int | None) -> bool:
        """A quick test, which is true at least where `find` finds a review."""
        keys = ("name", posixpath.basename(source)), ("content", content), ("size", size)
        return bool(self._index) and any(map(self._index.get, keys))

    def has_correction_at(self, source: str) -> bool:
        """Whether any photograph that has been at this source is corrected."""
        namesakes = self._under("name", posixpath.basename(source))
        return any(each.source == source and each.latest.mask for each in namesakes)

    def find(self, record: Record) -> Review | None:
        """The review that a record should follow."""
        size = record.stamp[0] if record.stamp else None
        if not (self and record.mask and self.may_concern(record.source, record.content, size)):
            return None
        name = posixpath.basename(record.source)

        def closeness(review: Review) -> tuple[bool, bool, str]:
            is_namesake = posixpath.basename(review.source) == name
            return review.source == record.source, is_namesake, review.latest.time

        for review in sorted(self._of_same_content(record), key=closeness, reverse=True):
            if posixpath.basename(review.source) == name or self._has_lost_photograph(review):
                return review
        return max(self._of_same_pixels(record), key=closeness, default=None)

    def claim(self, record: Record) -> Review | None:
        """Find a record's review, and store it as that photograph's own if it is not yet."""
        review = self.find(record)
        if review is None:
            return None
        own = self._as_own(review, record)
        return review if own == review else self._save(own)

    def add(self, record: Record, revision: Revision) -> None:
        """Store a decision. It is on the disk when this returns."""
        review = self.find(record) or Review(self._free_name(record), [], record.source)
        review = self._as_own(review, record)._replace(revisions=[*review.revisions, revision])
        stamp = storage.stamp(record.source)
        if stamp and record.matches(stamp):
            review = review._replace(size=stamp.size, sha256=_sha256(record.source, stamp))
        self._save(review)

    def move(self, record: Record, source: str) -> None:
        """Let a photograph's own review follow it to a new source."""
        for review in self._under("content", record.content):
            if review.source == record.source:
                self._save(review._replace(source=source))

    def _of_same_content(self, record: Record) -> Iterator[Review]:
        yield from self._under("content", self._content_of(record))
        # Format 1 makes us read the photograph, so it is tried only where it is likely to fit.
        candidates = self._under("name", posixpath.basename(record.source))
        if record.stamp and record.review is None:
            candidates += filter(self._has_lost_photograph, self._under("size", record.stamp[0]))
        for review in candidates:
            if (
                review.content is None
                and self._is_current(record)
                and _is_of(review, record.source)
            ):
                yield review

    def _of_same_pixels(self, record: Record) -> Iterator[Review]:
        """Other bytes that give exactly the same mask are the same picture, with other tags.

        An empty or a full mask shows nothing of the kind.
        """
        height, width = record.shape
        if record.origin == "computed" and record.area in (0, height * width):
            return
        for review in self._under("name", posixpath.basename(record.source)):
            is_same = record.fingerprint == (review.fingerprint or review.latest.computed)
            if is_same and (review.source == record.source or self._has_lost_photograph(review)):
                yield review

    def _as_own(self, review: Review, record: Record) -> Review:
        """The review as it must be stored for this photograph: in a copy, if another needs it."""
        if review.source != record.source:
            has_row = review.source in self.records.images
            if has_row or not self._has_lost_photograph(review):
                review = review._replace(file=self._free_name(record))
        return review._replace(
            source=record.source,
            content=self._content_of(record) or review.content,
            fingerprint=record.fingerprint or review.fingerprint,
        )

    def _has_lost_photograph(self, review: Review) -> bool:
        if review.content is None:
            return not _is_of(review, review.source)
        stamp = storage.stamp(review.source)
        if stamp is None:
            return True
        record = self.records.at(review.source)
        if record and record.content and record.matches(stamp):
            return record.content != review.content
        return identify(review.source, stamp).content != review.content

    def _content_of(self, record: Record) -> str | None:
        """A record of format 1 has none, but its photograph may still be there to read."""
        if record.content or not self._is_current(record):
            return record.content
        return identify(record.source, storage.stamp(record.source)).content

    def _is_current(self, record: Record) -> bool:
        stamp = storage.stamp(record.source)
        return stamp is not None and (record.stamp is None or record.matches(stamp))

    def _free_name(self, record: Record) -> str:
        name = f"{FOLDER}/{record.image}.json"
        number = 1
        while self._folder.has(name):
            number += 1
            name = f"{FOLDER}/{record.image}.{number}.json"
        return name

    def _save(self, review: Review) -> Review:
        stored = {"format": FORMAT} | review._asdict()
        del stored["file"], stored["revisions"]
        stored["revisions"] = [vars(each) for each in review.revisions]
        self._folder.write(review.file, json.dumps(stored).encode(), durable=True)
        self._note(review, storage.stamp(self._folder / review.file))
        return review

    def _read(self) -> None:
        self._seen = storage.stamp(self._page_journal)
        known = self._files
        self._files = {}
        self._index.clear()
        for name, stamp in storage.walk(self._folder / FOLDER):
            file = name.removeprefix(self._folder / "")
            if file in known and known[file][0] == stamp:
                self._note(known[file][1], stamp)
            elif name.endswith(".json") and not posixpath.basename(name).startswith("."):
                self._note(_load(self._folder, file), stamp)

    def _note(self, review: Review, stamp: storage.Stamp | None) -> None:
        if review.file in self._files:
            for key in _keys(self._files[review.file][1]):
                self._index[key].remove(review.file)
        self._files[review.file] = stamp, review
        for key in _keys(review):
            self._index[key].add(review.file)

    def _under(self, *key: Hashable) -> list[Review]:
        return [self._files[file][1] for file in sorted(self._index.get(key, ()))]


def _keys(review: Review) -> Iterator[Hashable]:
    yield "name", posixpath.basename(review.source)
    if review.content:
        yield "content", review.content
    elif review.size:
        yield "size", review.size


def _is_of(review: Review, source: str) -> bool:
    """Whether the file at a source is, byte for byte, the one of the review's last decision."""
    stamp = storage.stamp(source)
    if stamp is None or stamp.size != review.size:
        return False
    return _sha256(source, stamp) == review.sha256


@functools.lru_cache(maxsize=256)
def _sha256(source: str, stamp: storage.Stamp) -> str:
    return hashlib.sha256(storage.read(source)).hexdigest()


def _damaged(name: str) -> FolderError:
    return FolderError(f"{name} is damaged; restore it, or move it away")


def _load(folder: RunFolder, file: str) -> Review:
    try:
        stored = json.loads(storage.read(folder / file))
        check_format(stored, FORMAT, folder / file, FolderError)
        first, *later = (Revision(**each) for each in stored["revisions"])
        optional = {"content": str, "size": int, "sha256": str, "fingerprint": str}
        known = {name: kind(stored[name]) for name, kind in optional.items() if stored.get(name)}
        return Review(file, [first, *later], str(stored["source"]), **known)
    except (ValueError, KeyError, TypeError, OverflowError, RecursionError) as error:
        raise _damaged(folder / file) from error
