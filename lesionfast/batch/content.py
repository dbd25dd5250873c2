"""Knowing a photograph by its content, whatever its name, time and tags."""

import functools
import struct
from collections.abc import Iterator
from typing import NamedTuple

import xxhash

from lesionfast.batch.records import Record
from lesionfast.files import storage
from lesionfast.files.jpeg import markers
from lesionfast.files.orientation import read_orientation

_PNG_START = b"\x89PNG\r\n\x1a\n"
_PNG_PICTURE_CHUNKS = (b"IHDR", b"PLTE", b"tRNS", b"IDAT")
_PNG_CHUNK_HEAD = struct.Struct(">I4s")
_PNG_CHECKSUM_BYTES = 4


class Identity(NamedTuple):
    """What a photograph's file says without being decoded."""

    content: str
    #: None in formats whose tags count as content.
    orientation: int | None


def content_of(data: bytes) -> str:
    """A hash of the parts of a JPEG or PNG file that decide its pixels, or of all of another file.

    Runs and corrections store it, so a change here needs a migration.
    """
    if data.startswith(markers.START):
        parts = markers.picture_parts(data)
    elif data.startswith(_PNG_START):
        parts = [payload for kind, payload in _png_chunks(data) if kind in _PNG_PICTURE_CHUNKS]
    else:
        parts = [memoryview(data)]
    hasher = xxhash.xxh3_128()
    for part in parts:
        hasher.update(part)
    return hasher.hexdigest()


@functools.lru_cache(maxsize=256)
def identify(source: str, stamp: storage.Stamp | None) -> Identity:
    """Read a photograph. Its stamp is the key under which the answer is remembered."""
    data = storage.read(source)
    return Identity(content_of(data), _orientation(data))


def is_unchanged(record: Record) -> bool:
    """Whether a record's photograph is at its source, and turned as it was. It may be read."""
    stamp = storage.stamp(record.source)
    if stamp is None or record.matches(stamp):
        return stamp is not None
    if record.content is None:
        return record.stamp is None  # A manifest of format 1 has nothing to tell by.
    content, orientation = identify(record.source, stamp)
    return content == record.content and orientation in (None, record.orientation)


def _orientation(data: bytes) -> int | None:
    if data.startswith(markers.START):
        blocks = (
            data[start:stop]
            for marker, start, stop in markers.segments(data)
            if marker == markers.EXIF and data.startswith(b"Exif\0\0", start)
        )
    elif data.startswith(_PNG_START):
        blocks = (bytes(payload) for kind, payload in _png_chunks(data) if kind == b"eXIf")
    else:
        return None
    return read_orientation(next(blocks, b""))


def _png_chunks(data: bytes) -> Iterator[tuple[bytes, memoryview]]:
    view = memoryview(data)
    offset = len(_PNG_START)
    while offset + _PNG_CHUNK_HEAD.size <= len(data):
        size, kind = _PNG_CHUNK_HEAD.unpack_from(data, offset)
        if kind == b"IEND":
            return
        start = offset + _PNG_CHUNK_HEAD.size
        yield kind, view[start : start + size]
        offset = start + size + _PNG_CHECKSUM_BYTES
