"""Files by name: a local path, an fsspec URL, or ``archive.zip::member``."""

import contextlib
import functools
import os
import re
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import IO, Any, NamedTuple

from lesionfast.core.atomic import open_atomic
from lesionfast.core.errors import FolderError, LesionfastError
from lesionfast.core.extras import require

MAX_FILE_BYTES = 1 << 30
_URL = re.compile(r"[a-z][a-z0-9+]+://", re.IGNORECASE)
_MEMBER = re.compile(r"(.+?\.zip)::(.+)", re.IGNORECASE | re.DOTALL)


class Stamp(NamedTuple):
    """A file has changed when its stamp has."""

    size: int
    modified: str


class StorageError(LesionfastError, OSError):
    """Remote storage failed, which says nothing about whether a file exists."""


def is_storage_failure(error: BaseException | None) -> bool:
    """Whether this error is a StorageError, or was caused by one."""
    while error is not None and not isinstance(error, StorageError):
        error = error.__cause__
    return error is not None


def is_url(name: str) -> bool:
    return bool(_URL.match(name))


def absolute(name: str | os.PathLike[str]) -> str:
    """With forward slashes and no trailing one. Links are kept, since they name the outputs."""
    text = os.fspath(name)
    if is_url(text) and not text.startswith("file://"):
        system = _remote(text)  # Spelled as its listings spell it.
        return str(system.unstrip_protocol(system._strip_protocol(text))).rstrip("/")
    return os.path.abspath(text.removeprefix("file://")).replace(os.sep, "/")  # noqa: PTH100


def read(name: str) -> bytes:
    if (found := stamp(name)) and found.size > MAX_FILE_BYTES:
        raise OSError(f"the file is larger than the limit of {MAX_FILE_BYTES >> 30} GB")
    if member := _MEMBER.fullmatch(name):
        return _archive(member[1]).read(member[2])
    with open_file(name) as file:
        return file.read()


def read_start(name: str, count: int) -> bytes:
    member = _MEMBER.fullmatch(name)
    with _archive(member[1]).open(member[2]) if member else open_file(name) as file:
        return file.read(count)


def read_ahead(name: str) -> None:
    """Ask the system to fetch a local file in the background."""
    with contextlib.suppress(OSError, AttributeError, ValueError):
        descriptor = os.open(name, os.O_RDONLY | os.O_NONBLOCK)
        try:
            os.posix_fadvise(descriptor, 0, 1 << 24, os.POSIX_FADV_WILLNEED)
        finally:
            os.close(descriptor)


def open_file(name: str) -> IO[bytes]:
    if (
        not is_url(name)
        and Path(name).exists()
        and not (Path(name).is_file() or Path(name).is_dir())
    ):
        raise OSError("not a regular file")
    file: IO[bytes] = _remote(name).open(name) if is_url(name) else Path(name).open("rb")  # noqa: SIM115
    return file


@contextlib.contextmanager
def creating(name: str, scratch: str) -> Iterator[IO[bytes]]:
    """A file that appears whole or not at all. Locally, it is in `scratch` until then."""
    if not is_url(name):
        with open_atomic(Path(name), scratch=Path(scratch)) as file:
            yield file
        return
    import tempfile

    with tempfile.SpooledTemporaryFile(1 << 26) as spool:
        yield spool
        spool.seek(0)
        system = _remote(name)
        system.makedirs(name.rpartition("/")[0], exist_ok=True)
        system.pipe_file(name, spool.read())


def write(name: str, data: bytes, scratch: str) -> None:
    with creating(name, scratch) as file:
        file.write(data)


def remove(name: str) -> None:
    with contextlib.suppress(FileNotFoundError):
        _remote(name).rm_file(name) if is_url(name) else Path(name).unlink()


def stamp(name: str) -> Stamp | None:
    """None if there is no such file, or it cannot be looked at."""
    with contextlib.suppress(OSError, KeyError, ValueError):
        if member := _MEMBER.fullmatch(name):
            entry = _archive(member[1]).getinfo(member[2])
            return Stamp(entry.file_size, f"{entry.CRC:08x}")
        if is_url(name):
            return _remote_stamp(_remote(name).info(name))
        status = os.stat(name)  # noqa: PTH116 - a Path would double the time of a second run
        return Stamp(status.st_size, str(status.st_mtime_ns))
    return None


def is_folder(name: str) -> bool:
    return bool(_remote(name).isdir(name)) if is_url(name) else Path(name).is_dir()


def matches(pattern: str) -> list[str]:
    if is_url(pattern):
        return [_remote(pattern).unstrip_protocol(name) for name in _remote(pattern).glob(pattern)]
    import glob

    return [absolute(name) for name in glob.iglob(pattern, recursive=True)]  # noqa: PTH207


def members(archive: str) -> Iterator[tuple[str, Stamp | None]]:
    _open_archive.cache_clear()  # The file may have been replaced since an earlier run.
    try:
        names = [f"{archive}::{name}" for name in _archive(archive).namelist() if name[-1:] != "/"]
    except zipfile.BadZipFile as error:
        raise FolderError(f"{archive}: the archive is damaged or incomplete") from error
    return ((name, stamp(name)) for name in names)


def walk(folder: str, stamps: bool = True) -> Iterator[tuple[str, Stamp | None]]:
    """The files at any depth. Hidden folders are not entered locally, and come as files."""
    if is_url(folder):
        system = _remote(folder)
        for name, details in system.find(folder, detail=True).items():
            yield system.unstrip_protocol(name), _remote_stamp(details)
        return
    waiting, seen = [folder], set[str]()
    while waiting:
        if (real := os.path.realpath(parent := waiting.pop())) in seen:
            continue  # A link back to a folder that is done.
        seen.add(real)
        try:
            entries = sorted((entry.name, entry.is_dir()) for entry in os.scandir(parent))
        except (FileNotFoundError, NotADirectoryError):
            continue
        except OSError as error:
            raise FolderError(f"{parent}: {error.strerror}") from error
        for name, is_inner_folder in entries:
            if is_inner_folder and not name.startswith("."):
                waiting.append(f"{parent}/{name}")
            else:
                yield f"{parent}/{name}", stamp(f"{parent}/{name}") if stamps else None


def _remote(url: str) -> Any:
    fsspec = require("fsspec", "remote")
    try:
        return fsspec.filesystem(url.partition("://")[0], use_listings_cache=False)
    except (ValueError, ImportError) as error:
        raise FolderError(f"{url}: {error}") from error


def _remote_stamp(details: dict[str, Any]) -> Stamp:
    # Each storage has its own word. Tags come first, since listings round times differently.
    keys = "ETag", "etag", "mtime", "last_modified", "LastModified", "updated", "created"
    return Stamp(
        details["size"] or 0, str(next((details[key] for key in keys if key in details), ""))
    )


def _archive(name: str) -> zipfile.ZipFile:
    return _open_archive(name, os.getpid())  # After a fork, the file's position would be shared.


@functools.lru_cache(maxsize=8)
def _open_archive(name: str, _process: int) -> zipfile.ZipFile:
    return zipfile.ZipFile(open_file(name) if is_url(name) else name)
