"""Files that hold many images: ZIP, tar, HDF5 and Parquet. A member is ``container::member``."""

import os
import re
import threading
from collections import OrderedDict

from lesionfast.core.errors import FolderError, LesionfastError
from lesionfast.files import plain, remote
from lesionfast.files.containers.base import Container

_KINDS = {
    "zip": "ZIP",
    **dict.fromkeys(["tar", "tar.gz", "tgz", "tar.bz2", "tar.xz"], "tar"),
    **dict.fromkeys(["hdf5", "h5", "hdf"], "HDF5"),
    **dict.fromkeys(["parquet", "pq"], "Parquet"),
}
_EXTENSION = rf"\.({'|'.join(map(re.escape, _KINDS))})"
_CONTAINER = re.compile(rf"{_EXTENSION}\Z", re.IGNORECASE)
_SEPARATOR = re.compile(f"{_EXTENSION}::(?=.)", re.IGNORECASE | re.DOTALL)
_MOST_OPEN = 16

_lock = threading.RLock()
#: By name, from the least recently used.
_open = OrderedDict[str, Container]()


def is_container_name(name: str) -> bool:
    """Whether a name has the extension of a container."""
    return bool(_CONTAINER.search(name))


def split(name: str) -> tuple[str, str | None]:
    """The container and the member that a name stands for, or the name itself and None."""
    found = _SEPARATOR.search(name) if "::" in name else None
    if found is None:
        return name, None
    return name[: found.end(1)], name[found.end() :]


def opened(name: str) -> Container:
    """A container, which stays open for its other members.

    Raises
    ------
    FolderError
        If it is damaged.
    """
    with _lock:
        container = _open.get(name)
        # Asking a remote storage for every member would double the requests.
        if container is None or not (remote.is_url(name) or container.version == _version(name)):
            container = _open[name] = _open_anew(name)
        _open.move_to_end(name)
        if len(_open) > _MOST_OPEN:
            _open.popitem(last=False)  # It closes once no thread is reading it.
        return container


def forget(name: str | None = None) -> None:
    """Let go of a container, or of all, so that it is opened anew."""
    with _lock:
        if name is None:
            _open.clear()
        else:
            _open.pop(name, None)


def _version(name: str) -> str:
    if remote.is_url(name):
        details = remote.details(name)
        return "{}-{}".format(*remote.stamp(details)) if details else ""
    status = os.stat(name)  # noqa: PTH116 - this runs for every member
    return f"{status.st_size}-{status.st_mtime_ns}-{status.st_ctime_ns}"


def _open_anew(name: str) -> Container:
    extension = _CONTAINER.search(name)
    assert extension is not None
    kind = _KINDS[extension[1].lower()]
    try:
        plain.open_file(name, "exact").close()
    except OSError as error:
        if error.errno is None and not isinstance(error, LesionfastError):
            raise FolderError(f"{name}: {error}") from error  # A library would wait for a pipe.
        raise
    version = _version(name)
    try:
        return _reader_of(kind)(name, version)
    except LesionfastError:
        raise
    except Exception as error:  # Each library has errors of its own.
        raise FolderError(
            f"{name}: the {kind} file is damaged or incomplete ({error}); "
            "if it was cut short, download or copy it again"
        ) from error


def _reader_of(kind: str) -> type[Container]:
    from lesionfast.files.containers import hdf5, parquet, tar, zip

    return {"ZIP": zip.Zip, "tar": tar.Tar, "HDF5": hdf5.Hdf5, "Parquet": parquet.Parquet}[kind]


def _start_afresh() -> None:
    """After a fork, the position in each open file would be shared with the parent."""
    global _lock
    _lock = threading.RLock()
    _open.clear()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_start_afresh)
