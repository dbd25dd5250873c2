"""Our JPEG reader beside a bit-by-bit decoder."""

import functools
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lesionfast.core.types import Box
from lesionfast.files import pillow
from lesionfast.files.images import Source, open_photo
from lesionfast.files.jpeg.photo import JpegReader
from lesionfast.files.jpeg.reduction import EIGHTH, QUARTER
from lesionfast.reference import jpeg as slow
from lesionfast.verification.comparing import Check, compare, timed

#: Colours are converted with constants of 16 bits, so a value near a half may round the other way.
_AT_AN_EIGHTH = 1
#: Luma and chroma may each have rounded the other way before that, and blue takes 1.772 chromas.
_AT_A_QUARTER = 3


def check_decoding(image: Source) -> list[Check]:
    """The checks of a JPEG's reduced pictures and of a part; none for what our reader leaves."""
    reader = open_photo(image).source
    if not isinstance(reader, JpegReader) or reader.check() is None:
        return []
    data = reader.header.data
    height, width = reader.frame.shape
    (shape, components), reading_seconds = _read_coefficients(data)

    def check_reduced(stage: str, reduction: int, tolerance: int) -> Check:
        check = compare(
            stage,
            lambda: _read(data, reduction, (0, 0, height, width)),
            lambda: slow.reduced(shape, components, reduction),
            tolerance,
        )
        return replace(check, slow_seconds=reading_seconds + check.slow_seconds)

    top, left, bottom, right = part = height // 3, width // 3, height, width // 2 + 1
    return [
        check_reduced("JPEG at an eighth", EIGHTH, _AT_AN_EIGHTH),
        check_reduced("JPEG at a quarter", QUARTER, _AT_A_QUARTER),
        compare(
            "part of a JPEG",
            lambda: open_photo(data).cropped(part).rows(0, bottom - top),
            lambda: np.asarray(pillow.open_as("Jpeg", data).convert("RGB"))[top:bottom, left:right],
        ),
    ]


@functools.lru_cache(maxsize=1)
def _read_coefficients(data: bytes) -> tuple[Any, float]:
    """With the seconds that it takes. Each method that is verified on a file asks for it again."""
    return timed(lambda: slow.read_coefficients(data))


def _read(data: bytes, reduction: int, window: Box) -> NDArray[np.uint8]:
    rows = open_photo(data).source(reduction, window)
    return rows.read(0, window[2])[..., rows.colours]
