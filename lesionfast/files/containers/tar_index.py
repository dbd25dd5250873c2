"""Where the members of a tar archive lie."""

import contextlib
import io
import posixpath
import re
import tarfile
import zlib
from array import array
from collections.abc import Iterator
from typing import IO, Any

from lesionfast.files import plain

_BLOCK = tarfile.BLOCKSIZE
_EMPTY_BLOCK = bytes(_BLOCK)
# The fields of a header.
_NAME, _SIZE, _CHECKSUM, _TYPE = slice(100), slice(124, 136), slice(148, 156), slice(156, 157)
_PREFIX = 345
#: The checksum counts its own field as spaces.
_CHECKSUM_OF_SPACES = 8 * ord(" ")
#: Entries of these types say more about the entry that follows.
_PREFACES = (tarfile.XHDTYPE, tarfile.GNUTYPE_LONGNAME, tarfile.GNUTYPE_LONGLINK)
_NAME_OR_SIZE = re.compile(rb" (?:path|size|GNU\.sparse\.\w+)=")
_MOST_PREFACE_BYTES = 1 << 20
_DAMAGED = "damaged-header-at-byte-{}"


class TarIndex:
    """The regular files of an archive, numbered in their order. Offsets count unpacked bytes.

    Raises
    ------
    EOFError
        If the archive is cut short.
    """

    def __init__(self, name: str) -> None:
        #: Each member's number. A link has that of its target, and a damaged header none.
        self.numbers: dict[str, int | None] = {}
        self.offsets = array("q")
        self.sizes = array("q")
        with plain.open_file(name) as raw, unpacked(raw) as file:
            self.is_compressed = file is not raw
            self._walk(file)

    def _walk(self, file: IO[bytes]) -> None:
        """Walk from header to header. tarfile alone would stop at damage, without a word."""
        links: dict[str, str] = {}
        preface = b""
        is_lost = has_ended = False
        offset = 0
        while len(block := file.read(_BLOCK)) == _BLOCK:
            offset += _BLOCK
            has_ended = block == _EMPTY_BLOCK  # Another archive may be appended.
            if has_ended:
                continue
            size = _size_in(block)
            if size is None:
                if not is_lost:
                    self.numbers[_DAMAGED.format(offset - _BLOCK)] = None
                is_lost = True
                preface = b""
                continue
            is_lost = False
            if block[_TYPE] in _PREFACES and size <= _MOST_PREFACE_BYTES:
                preface += block + file.read(_padded(size))
            else:
                size = self._add(preface, block, offset, size, links)
                preface = b""
            offset += _padded(size)
            file.seek(offset)
        if not has_ended:
            raise EOFError(f"it ends after {len(self.offsets)} members, without an end marker")
        self.numbers |= {
            name: self.numbers[target] for name, target in links.items() if target in self.numbers
        }

    def _add(
        self, preface: bytes, header: bytes, offset: int, size: int, links: dict[str, str]
    ) -> int:
        """Take in the entry whose data begin at `offset`. Returns their size."""
        if _is_simple_file(preface, header):  # tarfile takes five times as long over these.
            name = header[_NAME].partition(b"\0")[0].decode(errors="surrogateescape")
        else:
            with tarfile.TarFile(fileobj=io.BytesIO(preface + header + _EMPTY_BLOCK)) as archive:
                entry = archive.next()
            if entry is None or entry.isdir():
                return 0
            name, size = entry.name, max(entry.size, 0)
            if entry.issym() or entry.islnk():
                folder = posixpath.dirname(name) if entry.issym() else ""
                links[_tidy(name)] = _tidy(posixpath.join(folder, entry.linkname))
                return 0
            if not entry.isfile():
                return size
        self.numbers[_tidy(name)] = len(self.offsets)
        self.offsets.append(offset)
        self.sizes.append(size)
        return size


def _size_in(block: bytes) -> int | None:
    """The size that a header gives; None if the block is no header."""
    with contextlib.suppress(ValueError):
        total = _sum(block[:256]) + _sum(block[256:]) - sum(block[_CHECKSUM]) + _CHECKSUM_OF_SPACES
        if total == int(block[_CHECKSUM].strip(b"\0 "), 8):
            return abs(int(block[_SIZE].strip(b"\0 "), 8))
    with contextlib.suppress(tarfile.HeaderError):  # It knows the rarer dialects.
        return abs(tarfile.TarInfo.frombuf(block, "utf-8", "surrogateescape").size)
    return None


def _sum(data: bytes) -> int:
    """Of at most 256 bytes, which the lower half of Adler's checksum adds up quickly."""
    return zlib.adler32(data, 0) & 0xFFFF


def _is_simple_file(preface: bytes, header: bytes) -> bool:
    """Whether an entry is a regular file with its whole name and its size in the usual fields."""
    if preface and (preface[_TYPE] != tarfile.XHDTYPE or _NAME_OR_SIZE.search(preface)):
        return False
    return header[_TYPE] == tarfile.REGTYPE and not header[_PREFIX]


def _padded(size: int) -> int:
    return size + -size % _BLOCK


def _tidy(name: str) -> str:
    """Without the "./" or "/" with which tar often begins a name."""
    return posixpath.normpath(name).lstrip("/")


@contextlib.contextmanager
def unpacked(file: IO[bytes]) -> Iterator[Any]:
    """The file itself, or its decompressed bytes. Names often say the wrong one."""
    first = file.read(_BLOCK)
    file.seek(0)
    if first == _EMPTY_BLOCK or _size_in(first) is not None or not _is_compressed(first):
        yield file
        return
    with tarfile.open(fileobj=file) as archive:
        archive.fileobj.seek(0)
        yield archive.fileobj


def _is_compressed(start: bytes) -> bool:
    return start.startswith((b"\x1f\x8b", b"BZh", b"\xfd7zXZ"))
