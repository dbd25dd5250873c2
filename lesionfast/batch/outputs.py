"""An image's files and its record, from its outline."""

import hashlib
import json
from typing import Any, NamedTuple

from lesionfast.batch import lesions
from lesionfast.batch.inputs import Input
from lesionfast.batch.records import BOX_FIELDS, CROP_BOX_FIELDS, Record, crop_names
from lesionfast.core.boxes import CROP_MARGIN
from lesionfast.core.flags import Flag
from lesionfast.core.outline import Outline
from lesionfast.core.photo import Photo
from lesionfast.files import coco
from lesionfast.files.crops import CropFormat, cut_crop, encode_planes
from lesionfast.result import Result

_NO_BOX = (None,) * len(BOX_FIELDS)


class Cropping(NamedTuple):
    """How crops are cut."""

    margin: float = CROP_MARGIN
    #: The side of square crops, or None for the photograph's resolution.
    size: int | None = None
    format: CropFormat = "jpeg"

    @classmethod
    def of(cls, record: Record) -> "Cropping | None":
        """How a record's crops were cut, if it has any."""
        if record.crop_margin is None:
            return None
        return cls(record.crop_margin, record.crop_size, record.crop_format or "jpeg")


def describe(photo: Input, result: Result, seconds: float) -> Record:
    """The record of a computed mask, before its files are written."""
    outline = result.outline
    height, width = outline.shape
    return Record.from_fields(
        {
            "image": photo.image,
            "status": "ok",
            "width": width,
            "height": height,
            "orientation": result.orientation,
            **geometry(outline),
            **_quality(result),
            "seconds": round(seconds, 6),
            "origin": "computed",
            "source": photo.source,
            "stamp": list(photo.stamp) if photo.stamp else None,
            "fingerprint": fingerprint(outline),
        }
    )


def describe_all(photo: Input, results: list[Result], seconds: float) -> tuple[Record, Outline]:
    """The record and the mask of one or more lesions, the most confident first."""
    whole, pieces = lesions.combine(results)
    rows = [
        geometry(piece) | _quality(result)
        for piece, result in zip(pieces, results, strict=True)
        if piece.area
    ]
    return describe(photo, whole, seconds).updated(lesions=rows), whole.outline


def describe_drawn(outline: Outline) -> dict[str, Any]:
    """What a record says of a mask, or of a lesion, that a person drew."""
    flags = Flag.TOUCHES_EDGE.value if outline.touches_edge else ""
    return geometry(outline) | {"confidence": None, "flags": flags}


def geometry(outline: Outline) -> dict[str, Any]:
    """A record's area, perimeter and box."""
    top, left, bottom, right = outline.bbox or _NO_BOX
    return {
        "area": outline.area,
        "min_row": top,
        "min_column": left,
        "max_row": bottom,
        "max_column": right,
        "perimeter": round(outline.perimeter, 1),
    }


def _quality(result: Result) -> dict[str, Any]:
    return {"confidence": round(float(result.confidence), 3), "flags": " ".join(result.flags)}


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
    return all(getattr(record, name) == value for name, value in geometry(outline).items())


def scored_lesions(record: Record, outline: Outline) -> list[tuple[Outline, float | None]]:
    """The lesions in a record's mask, in the record's order, with their scores for COCO."""
    if record.lesions is None:
        return [(outline, _score(record, record.confidence))] if outline.area else []
    pieces = {lesions.place(piece): piece for piece in lesions.split(outline)}
    listed = [
        (pieces.pop(place), _score(record, row.get("confidence")))
        for row in record.lesions
        if (place := lesions.stored_place(row)) in pieces
    ]
    return listed + [(painted, 1.0) for painted in pieces.values()]


def scores(record: Record) -> list[float | None]:
    """The scores that `scored_lesions` gives for the mask that a record describes."""
    if record.lesions is None:
        return [_score(record, record.confidence)] if record.area else []
    return [_score(record, row.get("confidence")) for row in record.lesions]


def _score(record: Record, confidence: float | None) -> float | None:
    return 1.0 if record.origin == "corrected" else confidence


def encode_annotations(record: Record, outline: Outline, orientation: int) -> bytes:
    """The lesions' entries for COCO, without their numbers and scores, as a list in JSON."""
    found = scored_lesions(record, outline)
    return json.dumps([coco.annotation(lesion, orientation) for lesion, _ in found]).encode()


def cut_crops(
    photo: Photo, record: Record, outline: Outline, stem: str, cropping: Cropping
) -> tuple[Record, dict[str, bytes]]:
    """A record that has its crops' boxes, and the crops and their masks by path."""
    numbered: list[tuple[int | None, Outline]] = [(None, outline)]
    if record.lesions is not None:
        numbered = list(enumerate((each for each, _ in scored_lesions(record, outline)), 1))
    files = {}
    boxes = []
    for number, lesion in numbered:
        crop = cut_crop(photo, lesion, *cropping)
        name, mask_name = crop_names(stem, cropping.format, number)
        files[name] = crop.data
        if crop.mask:
            files[mask_name] = crop.mask
        boxes.append(dict(zip(CROP_BOX_FIELDS, crop.box, strict=True)))
    if record.lesions:
        rows = [row | box for row, box in zip(record.lesions, boxes, strict=True)]
        record = record.updated(lesions=rows)
    first_box = boxes[0] if boxes else dict.fromkeys(CROP_BOX_FIELDS)
    margin, size, kind = cropping
    return record.updated(crop_margin=margin, crop_size=size, crop_format=kind, **first_box), files


def encode_hair_free(photo: Photo) -> bytes:
    """The photograph without its hair, as a JPEG with no tag but the orientation."""
    from lesionfast.ops.hair import remove_hair

    pixels = remove_hair(photo.rows(0, photo.shape[0])).image
    return encode_planes(pixels.transpose(2, 0, 1), "jpeg", photo.orientation)
