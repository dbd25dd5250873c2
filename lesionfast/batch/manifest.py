"""``manifest.csv`` and ``lesions.csv``: the records as tables, and back if those are lost."""

import codecs
import contextlib
import csv
import posixpath
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from lesionfast.batch.journal import Records
from lesionfast.batch.records import (
    BOX_FIELDS,
    CROP_BOX_FIELDS,
    MANIFEST_FIELDS,
    STORED_TYPES,
    Record,
    crop_names,
    kind_of,
)
from lesionfast.core.errors import FolderError
from lesionfast.files import storage
from lesionfast.files.names import is_image_name
from lesionfast.files.tables import read_rows, write_rows

FORMAT_1_COLUMNS = MANIFEST_FIELDS[: MANIFEST_FIELDS.index("source") + 1]
_PATHS = ("overlay", "crop", "crop_mask", "hair_free")
COLUMNS = (*FORMAT_1_COLUMNS, "id", *_PATHS, *MANIFEST_FIELDS[len(FORMAT_1_COLUMNS) :])
_MEASURES = ("area", *BOX_FIELDS, "perimeter", "confidence", "flags")
LESION_COLUMNS = (
    *("image", "id", "lesion"),
    *_MEASURES,
    *("origin", "review", "crop", "crop_mask"),
    *CROP_BOX_FIELDS,
)
_HEADER = ",".join(FORMAT_1_COLUMNS).encode()

Write = Callable[[bytes], object]


def encode_manifest(records: Records, write: Write, columns: Sequence[str] = COLUMNS) -> None:
    """A row for each image."""
    write_rows(write, columns, map(_row, records.values()))


def encode_lesions(records: Records, write: Write) -> None:
    """A row for each lesion."""
    rows = (row for record in records.values() for row in _lesion_rows(record))
    write_rows(write, LESION_COLUMNS, rows)


def bare_id(image: str) -> str:
    """An image's name as a data set's tables have it: without folders or an extension."""
    name = image.rpartition("/")[2]
    return posixpath.splitext(name)[0] if is_image_name(name) else name


def is_manifest(name: str) -> bool:
    """Whether a file exists and begins with a manifest's columns."""
    if storage.stamp(name) is None or storage.is_folder(name):
        return False
    start = storage.read_start(name, len(codecs.BOM_UTF8) + len(_HEADER))
    return start.removeprefix(codecs.BOM_UTF8).startswith(_HEADER)


def read_manifest(name: str, lesions_name: str) -> Records:
    """The records, which know no stamps and no checksums."""
    if not is_manifest(name):
        raise FolderError(
            f"{name} is missing or was changed, and the folder .lesionfast is gone too. Restore "
            "either, or segment into a new folder and copy corrections/ there"
        )
    has_lesions = storage.stamp(lesions_name) is not None
    lesions = defaultdict[str | None, list[dict[str, str]]](list)
    for row in _read(lesions_name) if has_lesions else ():
        lesions[row.get("image")].append(row)

    records = Records()
    for row in _read(name):
        stored = _parse(row, MANIFEST_FIELDS)
        own = lesions[row.get("image")]
        if "mask" in row:
            paths = (each.get(kind) for each in (row, *own) for kind in ("mask", *_PATHS))
            stored["outputs"] = {path: (None, []) for path in paths if path}
            stored.setdefault("flags", "")
            if has_lesions:
                stored["lesions"] = [_parse(each, _MEASURES + CROP_BOX_FIELDS) for each in own]
        records.take(stored)
    return records


def _row(record: Record) -> dict[str, Any]:
    row = vars(record) | {"id": bare_id(record.image)}
    for name in record.outputs:
        row.setdefault(kind_of(name), name)  # Of several crops, the first.
    return row


def _lesion_rows(record: Record) -> Iterator[dict[str, Any]]:
    shared = {"image": record.image, "id": bare_id(record.image)}
    state = {"origin": record.origin, "review": record.review}
    for number, lesion in enumerate(record.lesions or (), 1):
        names = crop_names(str(record.stem), record.crop_format, number)
        paths = {kind_of(name): name for name in names if name in record.outputs}
        yield shared | state | paths | lesion | {"lesion": number}


def _read(name: str) -> Iterator[dict[str, str]]:
    try:
        yield from read_rows(storage.read(name))
    except csv.Error as error:
        raise FolderError(f"{name} is damaged: {error}") from error


def _parse(row: dict[str, str], fields: Sequence[str]) -> dict[str, Any]:
    stored: dict[str, Any] = {name: row[name] for name in fields if name in row}
    for name, cell in stored.items():
        for number in STORED_TYPES[name] & {int, float}:
            with contextlib.suppress(ValueError):
                stored[name] = number(cell)
    return stored
