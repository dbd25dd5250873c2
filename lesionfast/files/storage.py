"""Files by name: a local path, an fsspec URL, or ``container::member``."""

import contextlib
import itertools
import os
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import IO, NamedTuple, TypeVar

from lesionfast.core.atomic import open_atomic
from lesionfast.core.errors import FolderError
from lesionfast.core.errors import StorageError as StorageError
from lesionfast.files import containers, plain, remote
from lesionfast.files.plain import open_file as open_file
from lesionfast.files.remote import is_url as is_url
from lesionfast.files.signatures import format_of

_Item = TypeVar("_Item")

_SPOOLED_BYTES = 64 << 20
_READ_AHEAD_BYTES = 16 << 20
_DICOM_DIRECTORY = b"1.2.840.10008.1.3.10"
_DICOM_META_BYTES = 512


class Stamp(NamedTuple):
    """A file has changed when its stamp has."""

    #: Zero where a container does not tell without reading the member.
    size: int
    modified: str
    #: When a local file was last written, replaced or copied, which no program can set back.
    changed: int = 0


def is_storage_failure(error: BaseException | None) -> bool:
    """Whether this error is a StorageError, or was caused by one."""
    while error is not None and not isinstance(error, StorageError):
        error = error.__cause__
    return error is not None


def absolute(name: str | os.PathLike[str]) -> str:
    """With forward slashes and no trailing one. Links are kept, since they name the outputs."""
    text = os.fspath(name)
    if is_url(text) and not text.startswith("file://"):
        return remote.normalised(text)
    return os.path.abspath(text.removeprefix("file://")).replace(os.sep, "/")  # noqa: PTH100


def read(name: str) -> bytes:
    """All of a file or a member."""
    container, member = containers.split(name)
    return plain.read(name) if member is None else containers.opened(container).read(member)


def read_start(name: str, count: int) -> bytes:
    """The first bytes of a file or a member."""
    container, member = containers.split(name)
    if member is not None:
        return containers.opened(container).read_start(member, count)
    with open_file(name, "exact") as file:
        return file.read(count)


def is_picture(name: str) -> bool:
    """Whether a file begins as a picture does, even one of a format that we cannot decode.

    A pipe or a device is none, and is never waited for. Nor is a DICOMDIR, which is an index.
    """
    try:
        head = read_start(name, _DICOM_META_BYTES)
    except StorageError:
        raise
    except OSError:
        return False
    return format_of(head) is not None and _DICOM_DIRECTORY not in head


def read_ahead(name: str) -> None:
    """Ask the system to fetch a local file in the background."""
    if containers.split(name)[1] is not None:
        return
    with contextlib.suppress(OSError, AttributeError, ValueError):
        descriptor = os.open(name, os.O_RDONLY | os.O_NONBLOCK)
        try:
            os.posix_fadvise(descriptor, 0, _READ_AHEAD_BYTES, os.POSIX_FADV_WILLNEED)
        finally:
            os.close(descriptor)


def in_reading_order(items: Iterable[_Item], name_of: Callable[[_Item], str]) -> Iterator[_Item]:
    """The same items, with each stretch of one container's members in the order of its bytes."""

    def container_of(item: _Item) -> str | None:
        container, member = containers.split(name_of(item))
        return None if member is None else container

    def position_of(item: _Item) -> int:
        container, member = containers.split(name_of(item))
        with contextlib.suppress(
            OSError, FolderError
        ):  # Reading the member will say what is wrong.
            return containers.opened(container).position(member or "")
        return 0

    for container, stretch in itertools.groupby(items, container_of):
        group = list(stretch)
        yield from sorted(group, key=position_of) if container else group


def portable_reader(name: str) -> Callable[[], bytes] | None:
    """A call that gives a member's bytes in any process, if that is quicker there than `read`."""
    container, member = containers.split(name)
    if member is not None:
        with contextlib.suppress(OSError, FolderError):  # `read` will then say what is wrong.
            return containers.opened(container).portable_reader(member)
    return None


@contextlib.contextmanager
def creating(name: str, scratch: str) -> Iterator[IO[bytes]]:
    """A file that appears whole or not at all. Locally, it is in `scratch` until then."""
    if not is_url(name):
        with open_atomic(Path(name), scratch=Path(scratch)) as file:
            yield file
        return
    import tempfile

    with tempfile.SpooledTemporaryFile(_SPOOLED_BYTES) as spool:
        yield spool
        spool.seek(0)
        remote.write(name, spool.read())


def write(name: str, data: bytes, scratch: str) -> None:
    """Write a file as `creating` does."""
    with creating(name, scratch) as file:
        file.write(data)


def remove(name: str) -> None:
    """Delete a file, if there is one."""
    with contextlib.suppress(FileNotFoundError):
        if is_url(name):
            remote.remove(name)
        else:
            Path(name).unlink()


def stamp(name: str) -> Stamp | None:
    """None if there is no such file, or we may not look at it.

    Raises
    ------
    StorageError
        If the storage fails, which says nothing about whether the file exists.
    """
    container, member = containers.split(name)
    if member is None and is_url(name):
        details = remote.details(name)
        return None if details is None else Stamp(*remote.stamp(details))
    try:
        if member is not None:
            return Stamp(*containers.opened(container).stamp(member))
        status = os.stat(name)  # noqa: PTH116 - a Path would double the time of a second run
    except StorageError:
        raise
    except OSError as error:
        plain.raise_if_storage_failed(name, error)
        return None
    except (ValueError, FolderError):  # No file can have this name, or its container is damaged.
        return None
    return Stamp(status.st_size, str(status.st_mtime_ns), status.st_ctime_ns)


def is_folder(name: str) -> bool:
    """Whether there is a folder of this name."""
    return remote.is_folder(name) if is_url(name) else Path(name).is_dir()


def matches(pattern: str) -> list[str]:
    """The absolute names that a glob matches."""
    if is_url(pattern):
        return remote.matches(pattern)
    import glob

    return [absolute(name) for name in glob.iglob(pattern, recursive=True)]  # noqa: PTH207


def members(container: str, column: str | None = None) -> Iterator[tuple[str, Stamp | None]]:
    """The files in a container. `column` chooses among a table's columns of images.

    Raises
    ------
    FolderError
        If the container is damaged or holds no images, or a column must be chosen.
    """
    containers.forget(container)  # It may have been replaced since an earlier run.
    opened = containers.opened(container)
    return ((f"{container}::{name}", Stamp(*opened.stamp(name))) for name in opened.names(column))


def is_stored_as_image(name: str) -> bool:
    """Whether this is a member that its container holds as an image, whatever it is called."""
    container, member = containers.split(name)
    return member is not None and containers.opened(container).is_image(member)


def row_of(name: str) -> tuple[str, int] | None:
    """The table and the row, if this is a table's cell."""
    container, member = containers.split(name)
    row = None if member is None else containers.opened(container).row(member)
    return None if row is None else (container, row)


def walk(folder: str, stamps: bool = True) -> Iterator[tuple[str, Stamp | None]]:
    """The files at any depth. Hidden folders are not entered locally, and come as files."""
    if is_url(folder):
        for name, details in remote.walk(folder):
            yield name, Stamp(*remote.stamp(details))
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
