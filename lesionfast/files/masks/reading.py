"""Reading mask files."""

import os
import struct
from dataclasses import replace

import numpy as np

from lesionfast.core.outline import Outline
from lesionfast.core.types import Mask, Shape
from lesionfast.files import pillow, storage
from lesionfast.files.decoding import decode
from lesionfast.files.failures import explained
from lesionfast.files.masks import doubts
from lesionfast.files.masks.alignment import StoredMask, align, check_truth_orientation
from lesionfast.files.masks.content import is_photograph
from lesionfast.files.masks.errors import (
    LesionValueError,
    NotAMaskError,
)
from lesionfast.files.masks.layers import NOISE, WHITE, Layer
from lesionfast.files.masks.lesions import MOST_LABELS, find_lesion, is_blank
from lesionfast.files.masks.selection import describe_values, has_several_paints, select_lesion
from lesionfast.files.masks.values import LesionValueLike, parse_lesion_value
from lesionfast.files.orientation import read_orientation
from lesionfast.files.signatures import format_of

_PNG_SIGNATURE_BYTES = 8
_CHUNK_OVERHEAD = 12


def read_mask(
    source: str | os.PathLike[str], *, lesion_value: LesionValueLike | None = None
) -> StoredMask:
    """`decode_mask` of a file."""
    name = os.fspath(source)
    return decode_mask(_read(name), name, lesion_value=lesion_value)


def read_outline(source: str | os.PathLike[str]) -> Outline:
    """The outline in a mask file that a program wrote."""
    return Outline.from_mask(read_mask(source).mask)


def read_drawn_mask(
    source: str | os.PathLike[str],
    shape: Shape | None = None,
    orientation: int = 1,
    *,
    lesion_value: LesionValueLike | None = None,
    truth_orientation: str | None = None,
) -> StoredMask:
    """`decode_drawn_mask` of a file."""
    name = os.fspath(source)
    return decode_drawn_mask(
        _read(name),
        name,
        shape,
        orientation,
        lesion_value=lesion_value,
        truth_orientation=truth_orientation,
    )


def decode_mask(
    data: bytes, name: str, *, lesion_value: LesionValueLike | None = None
) -> StoredMask:
    """A mask that a program wrote, as it is stored. Its shape is never a reason to doubt it.

    Parameters
    ----------
    data : bytes
        The file.
    name : str
        What errors call it.
    lesion_value : str, int or (red, green, blue), optional
        As for `parse_lesion_value`. By default, whatever is painted on black or on nothing.

    Returns
    -------
    StoredMask

    Raises
    ------
    LesionValueError
        If no pixel is background, although they differ.
    NotAMaskError
        If the file is a photograph in colour.
    ImageError
        If it cannot be decoded.
    """
    return _decode(data, name, lesion_value, is_drawn=False)


def decode_drawn_mask(
    data: bytes,
    name: str,
    shape: Shape | None = None,
    orientation: int = 1,
    *,
    lesion_value: LesionValueLike | None = None,
    truth_orientation: str | None = None,
) -> StoredMask:
    """A mask that a person made, such as truth or an edit, on its photograph's stored pixels.

    Parameters
    ----------
    data, name, lesion_value
        As for `decode_mask`.
    shape : (height, width), optional
        Of the photograph's stored pixels. Without it, the mask is left as it is stored.
    orientation : int
        The photograph's EXIF orientation.
    truth_orientation : {"stored", "upright"}, optional
        As for `align`.

    Returns
    -------
    StoredMask

    Raises
    ------
    LesionValueError
        If the background does not seem to be black or transparent.
    NotAMaskError
        If the file is a photograph, or holds only the line around a lesion.
    MaskSizeError, MaskOrientationError
        As for `align`.
    ImageError
        If it cannot be decoded.
    """
    check_truth_orientation(truth_orientation)
    stored = _decode(data, name, lesion_value, is_drawn=True)
    if shape is None:
        return stored
    with explained(name):
        mask = align(stored, shape, orientation, truth_orientation)
    return replace(stored, mask=mask, orientation=orientation, turned=False)


def _read(name: str) -> bytes:
    with explained(name):
        return storage.read(name)


def _decode(
    data: bytes, name: str, lesion_value: LesionValueLike | None, *, is_drawn: bool
) -> StoredMask:
    wanted = None if lesion_value is None else parse_lesion_value(lesion_value)
    with explained(name):
        stored = _decode_one_bit_png(data) if wanted is None else None
        if stored is not None:
            if is_drawn:
                _check_shape(stored.mask, None)
            return stored
        picture = decode(data)
        layer = Layer.from_picture(picture)
        # A program's map of probabilities may be as grainy as a grey photograph.
        may_be_photograph = is_drawn or len(layer.channels) == 3
        if may_be_photograph and not (wanted and wanted.cover) and is_photograph(layer):
            raise NotAMaskError("this is a photograph, not a mask")
        if wanted is not None:
            lesion = select_lesion(layer, wanted)
        else:
            if is_drawn and format_of(data) == "JPEG" and 0 < layer.values.max() <= MOST_LABELS:
                raise _doubt("saving the labels as a JPEG has changed them", layer)
            lesion = find_lesion(layer)
            _check_background(lesion.mask, layer, is_drawn)
            if is_drawn:
                _check_shape(lesion.mask, layer)
    return StoredMask(lesion.mask, lesion.binary, picture.orientation, picture.turned)


def _check_background(mask: Mask, layer: Layer, is_drawn: bool) -> None:
    """Refuse a file in which the background is one of the paints."""
    if not is_drawn and len(layer.channels) == 1:
        return
    has_no_black = mask.all() or (not mask.any() and layer.on_black[0].min() > NOISE)
    if has_no_black and not is_blank(layer):
        raise _doubt("the mask's background is not black", layer)
    if doubts.share_of_frame(mask) > 0.5 and has_several_paints(layer):
        raise _doubt("one of the mask's labels seems to be the skin", layer)


def _check_shape(mask: Mask, layer: Layer | None) -> None:
    """Refuse a mask that is shaped like no lesion."""
    if doubts.looks_inverted(mask):
        layer = layer or Layer(mask * np.uint8(WHITE))
        raise _doubt("the mask seems inverted, or its background is not black", layer)
    if doubts.is_only_a_line(mask):
        raise NotAMaskError(
            "the mask holds only a line around an empty area; fill it, "
            "or give its value with --lesion-value if the line itself is meant"
        )


def _doubt(reason: str, layer: Layer) -> LesionValueError:
    return LesionValueError(
        f"{reason}; say with --lesion-value which of its values "
        f"({describe_values(layer)}) is the lesion"
    )


def _decode_one_bit_png(data: bytes) -> StoredMask | None:
    """Inflate a plain one-bit PNG as if each byte were a pixel: Pillow is slow to spread bits."""
    if format_of(data) != "PNG":
        return None
    header = pillow.open_as("Png", data)
    if header.mode != "1" or header.info.get("interlace") or header.has_transparency_data:
        return None
    chunks: dict[bytes, list[bytes]] = {b"IDAT": [], b"eXIf": []}
    place = _PNG_SIGNATURE_BYTES
    while place + 8 <= len(data):
        size, kind = struct.unpack_from(">I4s", data, place)
        if kind in chunks:
            chunks[kind].append(data[place + 8 : place + 8 + size])
        place += size + _CHUNK_OVERHEAD
    width, height = header.size
    stream = b"".join(chunks[b"IDAT"])
    bits = pillow.module("Image").frombytes("L", ((width + 7) // 8, height), stream, "zip", "L")
    mask = np.unpackbits(np.asarray(bits), axis=1, count=width).view(bool)
    return StoredMask(mask, orientation=read_orientation(b"".join(chunks[b"eXIf"])))
