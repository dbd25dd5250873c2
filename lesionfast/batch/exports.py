"""``manifest.csv`` and ``coco.json``, which are written anew from the journals.

An export is ours if its checksum has a marker file. One that a person changed is set aside.
"""

import contextlib
import json
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from typing import Any

import xxhash

from lesionfast.batch.folder import ANNOTATIONS, COCO, MANIFEST, RunFolder
from lesionfast.batch.journal import Journal, Records
from lesionfast.batch.notices import Notice
from lesionfast.batch.pool import MOST_USEFUL_THREADS, map_in_order
from lesionfast.batch.records import COLUMNS, PRIVATE, Record
from lesionfast.batch.safekeeping import checksum, read_if_there, set_aside
from lesionfast.core.errors import LesionfastError
from lesionfast.core.outline import Outline
from lesionfast.files import coco, storage
from lesionfast.files.masks import decode_mask
from lesionfast.files.orientation import upright_shape
from lesionfast.files.tables import write_rows

_MARKERS = f"{PRIVATE}/exports"
_BLOCK_BYTES = 1 << 20
_ANNOTATIONS_PER_CALL = 32

Write = Callable[[bytes], object]


def export(folder: RunFolder, journal: Journal | None = None, coco: bool = False) -> list[Notice]:
    """Write the manifest of all shards, and their COCO file if it is wanted or there.

    A file that cannot be written whole stays as it was, and gets a notice.
    """
    notices: list[Notice] = []
    with folder.lock("exports"):
        records = Journal(folder.journals) if journal is None else journal
        for name, encode in ((MANIFEST, encode_manifest), (COCO, partial(encode_coco, folder))):
            try:
                if name == MANIFEST or coco or folder.has(name):
                    records.catch_up()
                    _replace(folder, name, partial(encode, records), notices)
            except (OSError, LesionfastError) as error:
                notices.append(_not_exported(name, error))
    return notices


def encode_manifest(records: Records, write: Write, columns: Sequence[str] = COLUMNS) -> None:
    """A row for each image."""
    write_rows(write, columns, map(vars, records.values()))


def encode_coco(folder: RunFolder, records: Records, write: Write, upright: bool = True) -> None:
    """The images that have a mask, which nobody rejected or deleted. Format 1 was not `upright`."""
    numbers = {
        record.image: number
        for number, record in enumerate(records.values(), 1)
        if record.mask and record.review != "rejected" and folder.has(record.mask)
    }

    def orientation(record: Record) -> int:
        return (record.orientation or 1) if upright else 1

    def image(name: str) -> dict[str, Any]:
        record = records[name]
        height, width = upright_shape(record.shape, orientation(record))
        return {"id": numbers[name], "file_name": name, "width": width, "height": height}

    def annotations(names: Iterable[str]) -> list[dict[str, Any]]:
        return [
            {"id": numbers[record.image], "image_id": numbers[record.image]}
            | {"score": 1.0 if record.origin == "corrected" else record.confidence}
            | _annotation(folder, record, orientation(record))
            for record in map(records.__getitem__, names)
            if record.area
        ]

    batches = map_in_order(annotations, _batches(list(numbers)), MOST_USEFUL_THREADS)
    coco.write_coco(write, map(image, numbers), (each for batch in batches for each in batch))


def mark_as_ours(folder: RunFolder, encode: Callable[[Write], object]) -> None:
    """Let an export with these bytes be replaced without a copy."""
    hasher = xxhash.xxh3_64()
    encode(hasher.update)
    folder.write(f"{_MARKERS}/{hasher.hexdigest()}", b"")


def _batches(names: list[str]) -> Iterator[list[str]]:
    for start in range(0, len(names), _ANNOTATIONS_PER_CALL):
        yield names[start : start + _ANNOTATIONS_PER_CALL]


def _annotation(folder: RunFolder, record: Record, orientation: int) -> dict[str, Any]:
    """From the cache, or else from the mask's file."""
    mask_checksum, _ = record.outputs[str(record.mask)]
    cache = f"{ANNOTATIONS}/{mask_checksum}.json"
    is_cacheable = orientation == (record.orientation or 1)
    if is_cacheable:
        with contextlib.suppress(ValueError, TypeError):
            return dict(json.loads(read_if_there(folder / cache) or b""))
    data = storage.read(folder / str(record.mask))
    outline = Outline.from_mask(decode_mask(data, str(record.mask)).mask)
    annotation = coco.annotation(outline, orientation)
    if is_cacheable and checksum(data) == mask_checksum:
        folder.write(cache, json.dumps(annotation).encode())
    return annotation


def _replace(
    folder: RunFolder, name: str, encode: Callable[[Write], object], notices: list[Notice]
) -> None:
    hasher = xxhash.xxh3_64()
    present = None
    is_same = False
    try:
        with storage.creating(folder / name, folder / PRIVATE) as file:

            def write(data: bytes) -> None:
                hasher.update(data)
                file.write(data)

            encode(write)
            present = _file_checksum(folder / name)
            is_same = present == hasher.hexdigest()
            if present and not is_same and not folder.has(f"{_MARKERS}/{present}"):
                notices.append(set_aside(folder, name, storage.read(folder / name)))
            folder.write(f"{_MARKERS}/{hasher.hexdigest()}", b"")
    except OSError:
        if not is_same:  # A file that is up to date need not be replaced.
            raise
    # Without a lock, another shard may be about to look for the old marker.
    if present and not is_same and not folder.is_remote:
        storage.remove(folder / f"{_MARKERS}/{present}")


def _file_checksum(name: str) -> str | None:
    stamp = storage.stamp(name)
    if stamp is None or stamp.size == 0:
        return None
    hasher = xxhash.xxh3_64()
    with storage.open_file(name) as file:
        while block := file.read(_BLOCK_BYTES):
            hasher.update(block)
    return hasher.hexdigest()


def _not_exported(name: str, error: Exception) -> Notice:
    cause = getattr(error, "strerror", None) or str(error)
    remedy = "close any program that has it open, and " if type(error) is PermissionError else ""
    detail = f"is out of date ({cause}). All work is saved: {remedy}run again to write it"
    return Notice("not_exported", name, detail)
