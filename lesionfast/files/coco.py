"""COCO's JSON, with run-length masks."""

import json
from collections.abc import Iterable
from typing import IO, Any

from lesionfast.core.outline import Outline


def annotation(outline: Outline) -> dict[str, Any]:
    top, left, bottom, right = outline.bbox or (0, 0, 0, 0)
    return {
        "category_id": 1,
        "iscrowd": 0,
        "area": outline.area,
        "bbox": [left, top, right - left, bottom - top],
        "segmentation": {
            "size": outline.shape,
            "counts": _compress(outline.column_runs().tolist()),
        },
    }


def _compress(counts: list[int]) -> str:
    """Each count, from the fourth as a difference from the last of its kind, five bits a letter."""
    letters = bytearray()
    for index, count in enumerate(counts):
        rest = count - counts[index - 2] if index > 2 else count
        while not -16 <= rest < 16:
            letters.append(48 + 32 + (rest & 31))
            rest >>= 5
        letters.append(48 + (rest & 31))
    return letters.decode()


def write_coco(file: IO[bytes], images: Iterable[Any], annotations: Iterable[Any]) -> None:
    """Streams the lists, which for a whole data set would not fit in memory."""
    file.write(b'{"info": {}, "categories": [{"id": 1, "name": "lesion"}]')
    for key, entries in (("images", images), ("annotations", annotations)):
        file.write(f', "{key}": ['.encode())
        for index, entry in enumerate(entries):
            file.write(b"," * bool(index) + b"\n" + json.dumps(entry).encode())
        file.write(b"]")
    file.write(b"}\n")
