"""Errors that name the file and the cause."""

import contextlib
from collections.abc import Iterator

from lesionfast.core.errors import ImageError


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
        cause = getattr(error, "strerror", None) or str(error).strip() or "the file is damaged"
        raise ImageError(f"{name}: {cause.removeprefix(f'{name}: ')}") from error
