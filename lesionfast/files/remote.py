"""Files behind an fsspec URL. A failure of the storage is never taken for a missing file."""

import contextlib
import errno
import io
import os
import re
from collections.abc import Iterator
from typing import IO, Any, Literal

from lesionfast.core.errors import FolderError, StorageError
from lesionfast.core.extras import require

#: How a file will be read: from start to end, in small pieces all over, or in just the parts asked.
Access = Literal["sequential", "scattered", "exact"]

_URL = re.compile(r"[a-z][a-z0-9+]+://", re.IGNORECASE)
_CACHES: dict[Access, dict[str, Any]] = {
    "sequential": {"cache_type": "readahead", "block_size": 4 << 20},
    "scattered": {"cache_type": "blockcache", "block_size": 256 << 10},
    "exact": {"cache_type": "none"},
}
_HTTP_MISSING = (404, 410)
#: Each storage has its own word. Tags come first, since listings round times differently.
_VERSION_KEYS = "ETag", "etag", "mtime", "last_modified", "LastModified", "updated", "created"


def is_url(name: str) -> bool:
    """Whether a name begins with a protocol, such as ``s3://``."""
    return bool(_URL.match(name))


def normalised(url: str) -> str:
    """A URL as its storage's listings spell it."""
    system = _system(url)
    return str(system.unstrip_protocol(system._strip_protocol(url))).rstrip("/")


def details(url: str) -> dict[str, Any] | None:
    """What the storage says of a file or a folder; None if there is no such thing."""
    with contextlib.suppress(FileNotFoundError), _asking(url) as system:
        return dict(system.info(url))
    return None


def stamp(details: dict[str, Any]) -> tuple[int, str]:
    """From a file's details, its size and what changes whenever it does."""
    version = next((details[key] for key in _VERSION_KEYS if key in details), "")
    return details["size"] or 0, str(version)


def is_folder(url: str) -> bool:
    """Whether there are files below a URL."""
    if url.startswith(("http://", "https://")):  # A page of links is a folder only once it is read.
        with _asking(url) as system:
            return bool(system.isdir(url))
    found = details(url)  # fsspec's own `isdir` answers False to every error.
    return found is not None and found["type"] == "directory"


def walk(folder: str) -> list[tuple[str, dict[str, Any]]]:
    """The URL and the details of each file below a folder."""
    with contextlib.suppress(FileNotFoundError), _asking(folder) as system:
        found = system.find(folder, detail=True)
        return [(system.unstrip_protocol(name), each) for name, each in found.items()]
    return []


def matches(pattern: str) -> list[str]:
    """The URLs that a glob matches."""
    with _asking(pattern) as system:
        return [system.unstrip_protocol(name) for name in system.glob(pattern)]


def read(url: str, start: int | None = None, stop: int | None = None) -> bytes:
    """A file, or a part of it, in one request."""
    with _asking(url) as system:
        data = bytes(system.cat_file(url, start=start, end=stop))
    if start is not None and stop is not None and len(data) > stop - start:
        raise StorageError(f"{url}: the server cannot send parts of a file; download it")
    return data


def write(url: str, data: bytes) -> None:
    """Create or replace a file."""
    with _asking(url) as system:
        system.makedirs(url.rpartition("/")[0], exist_ok=True)
        system.pipe_file(url, data)


def remove(url: str) -> None:
    """Delete a file."""
    with _asking(url) as system:
        system.rm_file(url)


def open_file(url: str, access: Access) -> IO[bytes]:
    """A file to read, which fetches ahead as much as suits the way it will be read."""
    with _asking(url) as system:
        file: Any = _File(url, system.open(url, **_CACHES[access]))
    return io.BufferedReader(file) if access == "sequential" else file


class _File(io.RawIOBase):
    """An fsspec file whose failures are StorageErrors."""

    def __init__(self, url: str, file: Any) -> None:
        self._url = url
        self._file = file
        self._position = 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        if whence == io.SEEK_END:
            offset += self._file.seek(0, io.SEEK_END)
        elif whence == io.SEEK_CUR:
            offset += self._position
        if offset < 0:
            raise OSError("cannot seek before the start of the file")
        self._position = offset
        return offset

    def read(self, size: int = -1) -> bytes:
        with _asking(self._url):
            if self._file.tell() != self._position:
                self._file.seek(self._position)
            data = bytes(self._file.read(size))
        self._position += len(data)
        return data

    def readall(self) -> bytes:
        return self.read()

    def readinto(self, buffer: Any) -> int:
        target = memoryview(buffer).cast("B")
        data = self.read(len(target))
        target[: len(data)] = data
        return len(data)

    def close(self) -> None:
        self._file.close()
        super().close()


@contextlib.contextmanager
def _asking(url: str) -> Iterator[Any]:
    """The file system of a URL. All that it raises is a FileNotFoundError or a StorageError."""
    system = _system(url)
    try:
        yield system
    except FileNotFoundError as error:
        if _hides_failure(error):
            raise _failure(url, error.__cause__) from error
        raise FileNotFoundError(errno.ENOENT, os.strerror(errno.ENOENT), url) from error
    except Exception as error:  # Each storage's library has errors of its own.
        raise _failure(url, error) from error


def _hides_failure(error: FileNotFoundError) -> bool:
    """fsspec's HTTP client says "not found" whatever went wrong, with the truth as the cause."""
    cause = error.__cause__
    if isinstance(cause, OSError):
        return not isinstance(cause, FileNotFoundError)
    return getattr(cause, "status", _HTTP_MISSING[0]) not in _HTTP_MISSING


def _failure(url: str, error: BaseException | None) -> StorageError:
    cause = getattr(error, "strerror", None) or str(error) or type(error).__name__
    if "credentials" in type(error).__name__.lower():
        protocol = url.partition("://")[0].upper()
        cause += f"; set them, or for public data set FSSPEC_{protocol}_ANON=true"
    return StorageError(f"{url}: the storage failed: {cause}")


def _system(url: str) -> Any:
    fsspec = require("fsspec", "remote")
    try:
        return fsspec.filesystem(url.partition("://")[0], use_listings_cache=False)
    except (ValueError, ImportError) as error:
        raise FolderError(f"{url}: {error}") from error
