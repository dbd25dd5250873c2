"""Mask files, as programs write them and as people save them."""

from lesionfast.files.masks.alignment import StoredMask, align, alignments, check_truth_orientation
from lesionfast.files.masks.content import looks_like_mask
from lesionfast.files.masks.errors import (
    LesionValueError,
    MaskOrientationError,
    MaskSizeError,
    NotAMaskError,
)
from lesionfast.files.masks.reading import (
    decode_drawn_mask,
    decode_mask,
    read_drawn_mask,
    read_mask,
    read_outline,
)
from lesionfast.files.masks.values import LesionValue, LesionValueLike, parse_lesion_value
from lesionfast.files.png import encode_mask

__all__ = [
    "LesionValue",
    "LesionValueError",
    "LesionValueLike",
    "MaskOrientationError",
    "MaskSizeError",
    "NotAMaskError",
    "StoredMask",
    "align",
    "alignments",
    "check_truth_orientation",
    "decode_drawn_mask",
    "decode_mask",
    "encode_mask",
    "looks_like_mask",
    "parse_lesion_value",
    "read_drawn_mask",
    "read_mask",
    "read_outline",
]
