"""ZIP archives."""

import bisect
import io
import threading
import zipfile
from collections.abc import Iterable
from typing import IO, Any

from lesionfast.core.errors import StorageError
from lesionfast.files import plain, remote
from lesionfast.files.containers.base import Container, no_such_member

#: So much of what is fetched first is kept: those members are looked at while listing.
_KEPT_BYTES = 16 << 20
#: A member's own header is within this many bytes, and deflate needs no more to begin.
_START_BYTES = 4096


class Zip(Container):
    """A ZIP archive. Behind a URL, a member costs one request for just its own bytes."""

    def __init__(self, name: str, version: str) -> None:
        super().__init__(name, version)
        self._remote = _RemoteArchive(name) if remote.is_url(name) else None
        file: Any = self._remote or name
        try:
            self._archive = zipfile.ZipFile(file)
        except zipfile.BadZipFile as error:
            if isinstance(error.__context__, StorageError):  # zipfile takes it for damage.
                raise error.__context__ from None
            raise
        starts = (entry.header_offset for entry in self._archive.infolist())
        self._boundaries = sorted([*starts, self._archive.start_dir]) if self._remote else []

    def names(self, column: str | None) -> Iterable[str]:
        return (name for name in self._archive.namelist() if not name.endswith("/"))

    def stamp(self, member: str) -> tuple[int, str]:
        entry = self._entry(member)
        return entry.file_size, f"{entry.CRC:08x}"

    def read(self, member: str) -> bytes:
        plain.check_file_size(self._entry(member).file_size)
        with self._open(member, plain.MAX_FILE_BYTES) as file:
            return file.read()

    def read_start(self, member: str, count: int) -> bytes:
        with self._open(member, count + 2 * _START_BYTES) as file:
            return file.read(count)

    def _open(self, member: str, most_bytes: int) -> IO[bytes]:
        entry = self._entry(member)
        if self._remote:
            start = entry.header_offset
            after = bisect.bisect_right(self._boundaries, start)
            stop = self._boundaries[min(after, len(self._boundaries) - 1)]
            self._remote.fetch(start, min(stop, start + most_bytes))
        return self._archive.open(entry)

    def _entry(self, member: str) -> zipfile.ZipInfo:
        try:
            return self._archive.getinfo(member)
        except KeyError:
            raise no_such_member() from None


class _RemoteArchive(io.RawIOBase):
    """A file that serves each thread from the range which that thread last fetched.

    zipfile reads in small pieces, under one lock. Fetching beforehand lets threads wait together.
    """

    def __init__(self, url: str) -> None:
        self._url = url
        self._file = remote.open_file(url, "exact")
        self._thread = threading.local()
        self._kept: dict[int, bytes] = {}
        self._room = _KEPT_BYTES

    def fetch(self, start: int, stop: int) -> None:
        """Get the bytes that this thread is about to read."""
        data = self._kept.get(start, b"")
        data += plain.read_range(self._url, start + len(data), stop)
        if len(data) <= self._room:
            self._room -= len(data) - len(self._kept.get(start, b""))
            self._kept[start] = data
        self._thread.fetched = start, data

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        return self._file.seek(offset, whence)

    def read(self, size: int = -1) -> bytes:
        start, data = getattr(self._thread, "fetched", (0, b""))
        offset = self.tell() - start
        if offset < 0 or size < 0 or offset + size > len(data):
            return self._file.read(size)
        self.seek(size, io.SEEK_CUR)
        return data[offset : offset + size]
