"""Reading a file that is no member of a container, on a disk or behind a URL."""

import errno
import os
import stat
from typing import IO

from lesionfast.core.errors import StorageError
from lesionfast.files import remote

MAX_FILE_BYTES = 1 << 30
#: How a failing disk or network file system answers. None of these says that a file is missing.
_FAILURES = (errno.EIO, errno.ESTALE, errno.ETIMEDOUT, errno.ENOTCONN, errno.EHOSTUNREACH)
_NEVER_WAIT = getattr(os, "O_NONBLOCK", 0)


def check_file_size(size: int) -> None:
    """Raise an OSError if a file is too large to be read whole."""
    if size > MAX_FILE_BYTES:
        raise OSError(f"the file is larger than the limit of {MAX_FILE_BYTES >> 30} GB")


def raise_if_storage_failed(name: str, error: OSError) -> None:
    """Raise a StorageError if this error comes from the disk or the network, not from the file."""
    if error.errno in _FAILURES:
        raise StorageError(f"{name}: the storage failed: {error.strerror}") from error


def open_file(name: str, access: remote.Access = "sequential") -> IO[bytes]:
    """Open a file to read. A pipe or a device is refused, and never waited for."""
    if remote.is_url(name):
        return remote.open_file(name, access)
    return open(name, "rb", opener=_open_regular)


def read(name: str) -> bytes:
    """All of a file."""
    if remote.is_url(name):
        found = remote.details(name)
        check_file_size((found and found["size"]) or 0)
        return remote.read(name)
    try:
        with open(name, "rb", buffering=0, opener=_open_regular) as file:
            check_file_size(os.fstat(file.fileno()).st_size)
            return file.read()
    except OSError as error:
        raise_if_storage_failed(name, error)
        raise


def read_range(name: str, start: int, stop: int) -> bytes:
    """A part of a file, which is shorter than asked if the file ends first."""
    if start >= stop:
        return b""
    if remote.is_url(name):
        return remote.read(name, start, stop)
    with open_file(name) as file:
        file.seek(start)
        return file.read(stop - start)


def _open_regular(name: str, flags: int) -> int:
    descriptor = os.open(name, flags | _NEVER_WAIT)
    mode = os.fstat(descriptor).st_mode
    if not (stat.S_ISREG(mode) or stat.S_ISDIR(mode)):  # `open` has its own words for a folder.
        os.close(descriptor)
        raise OSError("not a regular file")
    return descriptor
