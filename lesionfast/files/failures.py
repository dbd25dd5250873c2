"""Errors that name the file and the cause."""

import contextlib
from collections.abc import Iterator

from PIL import Image, UnidentifiedImageError

from lesionfast.core.errors import ImageError
from lesionfast.core.photo import MAX_PIXELS


@contextlib.contextmanager
def explained(name: str) -> Iterator[None]:
    """Turn whatever goes wrong with a file into an ImageError that names it and the cause."""
    try:
        yield
    except UnidentifiedImageError as error:
        raise ImageError(f"{name}: not a JPEG, PNG, TIFF, BMP, WebP or DICOM image") from error
    except Image.DecompressionBombError as error:
        limit = f"the limit is {MAX_PIXELS // 10**6} megapixels"
        raise ImageError(f"{name}: the image is too large: {limit}") from error
    except Exception as error:  # Pillow's decoders raise many kinds on damaged files.
        raise ImageError(f"{name}: {getattr(error, 'strerror', None) or error}") from error
