"""An image's files and its record, from its outline."""

import hashlib
import json
from collections.abc import Container
from typing import Any

from lesionfast.batch.inputs import Input
from lesionfast.batch.records import Record
from lesionfast.core.outline import Outline
from lesionfast.core.photo import Photo
from lesionfast.core.types import Box
from lesionfast.files import coco
from lesionfast.files.crops import cut_crop
from lesionfast.files.masks import encode_mask
from lesionfast.files.overlays import encode_overlay
from lesionfast.result import Result

_BOX_FIELDS = ("min_row", "min_column", "max_row", "max_column")
_CROP_BOX_FIELDS = tuple(f"crop_{name}" for name in _BOX_FIELDS)
_NO_BOX = (None,) * len(_BOX_FIELDS)


def describe(photo: Input, result: Result, seconds: float) -> Record:
    """The record of a computed mask, before its files are written."""
    return Record(
        image=photo.image,
        status="ok",
        width=result.shape[1],
        height=result.shape[0],
        orientation=result.orientation,
        **geometry(result.outline),
        confidence=round(float(result.confidence), 3),
        flags=" ".join(result.flags),
        seconds=round(seconds, 6),
        origin="computed",
        source=photo.source,
        stamp=list(photo.stamp) if photo.stamp else None,
        fingerprint=fingerprint(result.outline),
    )


def geometry(outline: Outline) -> dict[str, Any]:
    """A record's area, perimeter and box."""
    box = dict(zip(_BOX_FIELDS, outline.bbox or _NO_BOX, strict=True))
    return {"area": outline.area, "perimeter": round(outline.perimeter, 1), **box}


def crop_fields(box: Box | None, margin: float | None) -> dict[str, Any]:
    """What a record says of its crop, or of having none."""
    fields = dict(zip(_CROP_BOX_FIELDS, box or _NO_BOX, strict=True))
    return {**fields, "crop_margin": margin if box else None}


def fingerprint(outline: Outline) -> str:
    """A hash of a mask's pixels. Corrections store it, so it must never change."""
    runs = outline.runs.astype("<i4", copy=False).tobytes()
    return hashlib.sha256(repr(outline.shape).encode() + runs).hexdigest()[:16]


def shows(record: Record, outline: Outline) -> bool:
    """Whether a mask is the one that a record describes."""
    if outline.shape != record.shape:
        return False
    if record.origin == "computed" and record.fingerprint:
        return fingerprint(outline) == record.fingerprint
    return geometry(outline).items() <= vars(record).items()


def encode_outputs(
    photo: Photo, outline: Outline, kinds: Container[str], crop_margin: float
) -> tuple[dict[str, bytes], Box | None]:
    """The mask and the other wanted files by kind, and the box of the crop if that is wanted."""
    files = {"mask": encode_mask(outline, photo.orientation)}
    crop_box = None
    if "overlay" in kinds:
        files["overlay"] = encode_overlay(photo, outline)
    if "crop" in kinds:
        files["crop"], crop_box, _ = cut_crop(photo, outline, crop_margin)
    if "annotation" in kinds:
        files["annotation"] = json.dumps(coco.annotation(outline, photo.orientation)).encode()
    return files, crop_box
