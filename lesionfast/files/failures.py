"""Errors that name the file and the cause."""

import contextlib
import errno
from collections.abc import Iterator

from lesionfast.core.errors import ImageError

#: A full or read-only disk, and kernels that cannot run here.
_NO_FILE_WOULD_WORK = (errno.ENOSPC, errno.EDQUOT, errno.EROFS, errno.ENOEXEC)


def is_of_the_machine(error: BaseException) -> bool:
    """Whether any other file would meet this error too."""
    return isinstance(error, OSError) and error.errno in _NO_FILE_WOULD_WORK


@contextlib.contextmanager
def explained(name: str) -> Iterator[None]:
    """Turn whatever goes wrong with a file into an ImageError that names it and the cause.

    A subclass of ImageError keeps its class.
    """
    try:
        yield
    except ImageError as error:
        raise type(error)(f"{name}: {error}") from error
    except Exception as error:  # Decoders raise many kinds on damaged files.
        if is_of_the_machine(error):
            raise
        cause = getattr(error, "strerror", None) or str(error).strip() or "the file is damaged"
        raise ImageError(f"{name}: {cause.removeprefix(f'{name}: ')}") from error
