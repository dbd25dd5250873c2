"""COCO's JSON, with run-length masks. It has no orientation tag, so its geometry is upright."""

import json
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lesionfast.core.outline import Outline
from lesionfast.files.orientation import upright_shape

#: By orientation tag: whether to reverse the stored rows, and the stored columns. Tags from 5 on
#: then also exchange rows with columns.
_REVERSALS = {
    1: (False, False),
    2: (False, True),
    3: (True, True),
    4: (True, False),
    5: (False, False),
    6: (True, False),
    7: (True, True),
    8: (False, True),
}
_FIRST_TRANSPOSING_TAG = 5

#: A letter of the compressed counts holds five bits, and a sixth that says if more follow.
_LETTER_BITS = 5
_MORE = 1 << _LETTER_BITS
_MOST_LETTERS = 7


def annotation(outline: Outline, orientation: int = 1) -> dict[str, Any]:
    """The entry for an outline of stored pixels, as it lies in the upright image."""
    outline = _reversed(outline, *_REVERSALS[orientation])
    top, left, bottom, right = outline.bbox or (0, 0, 0, 0)
    if orientation >= _FIRST_TRANSPOSING_TAG:
        box = [top, left, bottom - top, right - left]
        counts = _row_runs(outline)
    else:
        box = [left, top, right - left, bottom - top]
        counts = outline.column_runs()
    return {
        "category_id": 1,
        "iscrowd": 0,
        "area": outline.area,
        "bbox": box,
        "segmentation": {
            "size": upright_shape(outline.shape, orientation),
            "counts": _compress(counts),
        },
    }


def encode_coco(**lists: Iterable[Any]) -> Iterator[bytes]:
    """A file of `images` and `annotations`, in parts: a data set's would not fit in memory."""
    yield b'{"info": {}, "categories": [{"id": 1, "name": "lesion"}]'
    for key, entries in lists.items():
        yield f', "{key}": ['.encode()
        separator = b"\n"
        for entry in entries:
            yield separator + json.dumps(entry).encode()
            separator = b",\n"
        yield b"]"
    yield b"}\n"


def _reversed(outline: Outline, reverse_rows: bool, reverse_columns: bool) -> Outline:
    if not (reverse_rows or reverse_columns):
        return outline
    height, width = outline.shape
    rows, starts, stops = outline.runs.T
    if reverse_rows:
        rows = height - 1 - rows
    if reverse_columns:
        starts, stops = width - stops, width - starts
    raster_order = np.lexsort((starts, rows))
    return Outline(outline.shape, np.column_stack([rows, starts, stops])[raster_order])


def _row_runs(outline: Outline) -> NDArray[np.int64]:
    """The lengths of the alternating runs along the rows, background first."""
    height, width = outline.shape
    ends = outline.runs[:, :1].astype(np.int64) * width + outline.runs[:, 1:]
    places, uses = np.unique(ends, return_counts=True)
    # A run that ends one row and a run that begins the next are one.
    changes = places[(uses == 1) & (places < height * width)]
    return np.asarray(np.diff(changes, prepend=0, append=height * width), np.int64)


def decompress_counts(text: str) -> list[int]:
    """The run lengths that COCO's compressed counts stand for."""
    counts: list[int] = []
    value = shift = 0
    for letter in text:
        bits = ord(letter) - ord("0")
        value |= bits % _MORE << shift
        shift += _LETTER_BITS
        if bits < _MORE or shift == _MOST_LETTERS * _LETTER_BITS:
            if bits >= _MORE // 2:  # It is negative.
                value -= 1 << shift
            counts.append(value + counts[-2] if len(counts) >= 3 else value)
            value = shift = 0
    return counts


def _compress(counts: NDArray[np.int64]) -> str:
    """Each count, from the fourth as a difference from the last of its kind, low bits first."""
    values = counts.copy()
    values[3:] -= counts[1:-2]
    rests = values[:, None] >> (_LETTER_BITS * np.arange(_MOST_LETTERS))
    has_more = (rests < -_MORE // 2) | (rests >= _MORE // 2)  # The last letter holds the sign.
    letters = ord("0") + rests % _MORE + np.where(has_more, _MORE, 0)
    is_used = np.ones(rests.shape, bool)
    is_used[:, 1:] = has_more[:, :-1]
    return bytes(letters[is_used].astype(np.uint8)).decode()
