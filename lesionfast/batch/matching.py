"""Recognising the photographs of a run after they were touched, tagged, moved or copied.

A record whose photograph has the stamp that it had needs none of this, and nothing is read for it.
"""

import posixpath
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator
from typing import NamedTuple

from lesionfast.batch.content import Identity, identify, is_unchanged
from lesionfast.batch.inputs import Input
from lesionfast.batch.journal import Records
from lesionfast.batch.pool import map_in_order
from lesionfast.batch.records import Record
from lesionfast.core.errors import ImageError
from lesionfast.files import storage
from lesionfast.files.failures import explained


class Match(NamedTuple):
    """A photograph, and the record that is its own."""

    photo: Input
    #: The record's image.
    image: str
    #: None if the record has no content to prove it by, so that its mask must be made again.
    identity: Identity | None


class _Seen(NamedTuple):
    """What a record or a listing says of a file."""

    source: str
    image: str
    size: int | None
    content: str | None

    @property
    def name(self) -> str:
        return file_name(self.source)


#: What a record and a photograph must share, the surest first. Duplicates have one content.
_RULES: tuple[Callable[[_Seen], Hashable], ...] = (
    lambda seen: (seen.content, seen.source),
    lambda seen: (seen.content, seen.image),
    lambda seen: (seen.content, seen.name),
)
#: The same for a record without content: one of format 1, or of a file that could not be read.
_RULES_WITHOUT_CONTENT: tuple[Callable[[_Seen], Hashable], ...] = (
    lambda seen: (seen.size, seen.source),
    lambda seen: (seen.size, seen.image),
    lambda seen: (seen.size, seen.name),
)


def file_name(source: str) -> str:
    """The last part of a path, also within an archive."""
    return posixpath.basename(source).rpartition("::")[2]


def match(photos: list[Input], records: Records) -> list[Match]:
    """The photographs that have a record, although it has another source or stamp."""
    if not records:
        return []
    unclaimed = set(records)
    waiting = {}
    for photo in photos:
        record = records.at(photo.source)
        if record and (photo.stamp is None or _is_settled(record, photo)):
            unclaimed.remove(record.image)
        elif photo.stamp:
            waiting[photo.source] = photo
    if not (waiting and unclaimed):
        return []

    names = set(map(file_name, waiting))
    candidates = [_as_seen(records[image], names) for image in sorted(unclaimed)]
    if not any(_may_be_lost(records[each.image]) for each in candidates):
        # Only copies can be among them, and those keep their names.
        known = {each.name for each in candidates}
        waiting = {source: photo for source, photo in waiting.items() if file_name(source) in known}
    ordered = storage.in_reading_order(waiting, str)
    waiting = {source: waiting[source] for source in ordered}
    identities = dict(zip(waiting, map_in_order(_identify, waiting.values()), strict=True))
    files = [
        _Seen(photo.source, photo.image, photo.stamp.size, identity.content)
        for photo, identity in zip(waiting.values(), identities.values(), strict=True)
        if identity and photo.stamp
    ]

    pairs = _Pairs()
    hashed = [each for each in candidates if each.content]
    for rule in _RULES:
        pairs.add(rule, hashed, files)
    renamed = (each for each in pairs.free(hashed) if not is_unchanged(records[each.image]))
    pairs.add(lambda seen: seen.content, renamed, files)
    for rule in _RULES_WITHOUT_CONTENT:
        pairs.add(rule, (each for each in candidates if not each.content), files)
    return [
        _judge(waiting[source], records[image], identities[source])
        for source, image in pairs.images.items()
    ]


class _Pairs:
    """Gives each photograph at most one record, and each record at most one photograph."""

    def __init__(self) -> None:
        #: The records' images, by the photographs' sources.
        self.images: dict[str, str] = {}

    def free(self, records: Iterable[_Seen]) -> Iterator[_Seen]:
        taken = set(self.images.values())
        return (record for record in records if record.image not in taken)

    def add(
        self, key: Callable[[_Seen], Hashable], records: Iterable[_Seen], photos: list[_Seen]
    ) -> None:
        by_key = defaultdict[Hashable, list[str]](list)
        for record in self.free(records):
            by_key[key(record)].append(record.image)
        for photo in reversed(photos):  # Both lists are taken from their ends, to keep the order.
            if photo.source not in self.images and by_key.get(key(photo)):
                self.images[photo.source] = by_key[key(photo)].pop()


def _is_settled(record: Record, photo: Input) -> bool:
    """A mask of format 1 is not: its photograph is read once, to learn the content."""
    return record.matches(photo.stamp) and bool(record.content or not record.mask)


def _may_be_lost(record: Record) -> bool:
    """Asking remote storage about each record would take longer than reading the photographs."""
    return storage.is_url(record.source) or not record.matches(storage.stamp(record.source))


def _as_seen(record: Record, names: set[str]) -> _Seen:
    """A record of format 1 has no content, but its photograph may still be there to read."""
    content = record.content
    if content is None and record.mask and file_name(record.source) in names:
        stamp = storage.stamp(record.source)
        is_there = record.matches(stamp)
        identity = _identify(Input(record.source, record.image, stamp)) if is_there else None
        content = identity.content if identity else None
    return _Seen(record.source, record.image, record.stamp[0] if record.stamp else None, content)


def _identify(photo: Input) -> Identity | None:
    try:
        with explained(photo.source):
            return identify(photo.source, photo.stamp)
    except ImageError:  # It will fail by name when its turn comes.
        return None


def _judge(photo: Input, record: Record, identity: Identity | None) -> Match:
    """Without a content, the size of a JPEG or PNG is telling; that of other files is not."""
    is_compressed = identity is not None and identity.orientation is not None
    is_proven = record.content or is_compressed or record.matches(photo.stamp)
    return Match(photo, record.image, identity if is_proven else None)
