"""An image's files and its record, from its outline."""

import hashlib
import json
from collections.abc import Iterable
from typing import Any

from lesionfast.batch.inputs import Input
from lesionfast.batch.records import ANNOTATIONS, Record
from lesionfast.core.outline import Outline
from lesionfast.core.photo import Photo
from lesionfast.files import coco
from lesionfast.files.crops import cut_crop
from lesionfast.files.masks import encode_mask
from lesionfast.files.overlays import encode_overlay
from lesionfast.segmentation import Result

NAMES = {
    "mask": "masks/{}_segmentation.png",
    "overlay": "overlays/{}_overlay.jpg",
    "crop": "crops/{}_crop.jpg",
    "annotation": ANNOTATIONS + "/{}.json",
}


def describe(photo: Input, result: Result, seconds: float) -> Record:
    return Record(
        image=photo.image,
        status="ok",
        width=result.shape[1],
        height=result.shape[0],
        orientation=result.orientation,
        **geometry(result.outline),
        confidence=round(result.confidence, 3),
        flags=" ".join(result.flags),
        seconds=round(seconds, 6),
        origin="computed",
        source=photo.source,
        stamp=photo.stamp,
        fingerprint=fingerprint(result.outline),
    )


def geometry(outline: Outline) -> dict[str, Any]:
    box = zip(
        ("min_row", "min_column", "max_row", "max_column"), outline.bbox or [None] * 4, strict=True
    )
    return {"area": outline.area, "perimeter": round(outline.perimeter, 1), **dict(box)}


def fingerprint(outline: Outline) -> str:
    return hashlib.sha256(
        repr(outline.shape).encode() + outline.runs.astype("<i4").tobytes()
    ).hexdigest()[:16]


def encode_outputs(
    photo: Photo, outline: Outline, kinds: Iterable[str], crop_margin: float | None
) -> dict[str, bytes]:
    encoders = {
        "mask": lambda: encode_mask(outline, photo.orientation),
        "overlay": lambda: encode_overlay(photo, outline),
        "crop": lambda: cut_crop(photo, outline, crop_margin or 0).data,
        "annotation": lambda: json.dumps(coco.annotation(outline)).encode(),
    }
    return {kind: encoders[kind]() for kind in kinds}


def kind_of(name: str) -> str:
    return next(
        kind for kind, pattern in NAMES.items() if name.startswith(pattern.partition("{")[0])
    )
