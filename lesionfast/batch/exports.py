"""``manifest.csv``, ``lesions.csv`` and ``coco.json``, which are written anew from the journals.

An export is ours if its checksum has a marker file. One that a person changed is set aside.
"""

import contextlib
import itertools
import json
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import Any

import xxhash

from lesionfast.batch.folder import ANNOTATIONS, COCO, LESIONS, MANIFEST, RunFolder
from lesionfast.batch.journal import Journal, Records
from lesionfast.batch.manifest import Write, encode_lesions, encode_manifest
from lesionfast.batch.notices import Notice
from lesionfast.batch.outputs import scored_lesions, scores
from lesionfast.batch.pool import MOST_USEFUL_THREADS, map_in_order
from lesionfast.batch.records import PRIVATE, Record
from lesionfast.batch.safekeeping import checksum, read_if_there, set_aside
from lesionfast.batch.settings import ALL_LESIONS
from lesionfast.core.errors import LesionfastError
from lesionfast.core.outline import Outline
from lesionfast.files import coco, storage
from lesionfast.files.masks import decode_drawn_mask, decode_mask
from lesionfast.files.orientation import upright_shape

_MARKERS = f"{PRIVATE}/exports"
_BLOCK_BYTES = 1 << 20
_ANNOTATIONS_PER_CALL = 32


def export(folder: RunFolder, journal: Journal | None = None, coco: bool = False) -> list[Notice]:
    """Write the manifest of all shards, and their COCO file if it is wanted or there.

    A file that cannot be written whole stays as it was, and gets a notice.
    """
    notices: list[Notice] = []
    with folder.lock("exports"):
        records = Journal(folder.journals) if journal is None else journal
        has_lesions = bool(folder.settings().get(ALL_LESIONS))
        exports: list[tuple[str, Callable[[Records, Write], None], bool]] = [
            (MANIFEST, encode_manifest, True),
            (LESIONS, encode_lesions, has_lesions),
            (COCO, partial(encode_coco, folder), coco),
        ]
        for name, encode, is_wanted in exports:
            try:
                if is_wanted or (name == COCO and folder.has(name)):
                    records.catch_up()
                    _replace(folder, name, partial(encode, records), notices)
            except (OSError, LesionfastError) as error:
                notices.append(_not_exported(name, error))
    return notices


def delete_export(folder: RunFolder, name: str) -> list[Notice]:
    """Delete an export that the run has no more, and keep a copy if a person changed it."""
    notices = _keep_if_changed(folder, name, _file_checksum(folder / name))
    storage.remove(folder / name)
    return notices


def annotations_name(record: Record) -> str:
    """Where the COCO entries of a mask are cached. Its lesions' order follows its origin."""
    mask_checksum, _ = record.outputs[str(record.mask)]
    return f"{ANNOTATIONS}/{mask_checksum}-{record.origin}.json"


def read_mask_of(record: Record, data: bytes) -> Outline:
    """The outline in an image's mask file, also if that was edited since the last run."""
    name = str(record.mask)
    orientation = record.orientation or 1
    stored = decode_mask(data, name)
    if (stored.mask.shape, stored.orientation) != (record.shape, orientation):
        stored = decode_drawn_mask(data, name, record.shape, orientation)
    return Outline.from_mask(stored.mask)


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

    def annotations(names: Iterable[str]) -> list[tuple[Record, list[dict[str, Any]]]]:
        chosen = map(records.__getitem__, names)
        return [(each, _annotations(folder, each, orientation(each))) for each in chosen]

    def numbered() -> Iterator[dict[str, Any]]:
        counter = itertools.count(1)
        batches = map_in_order(annotations, _batches(list(numbers)), MOST_USEFUL_THREADS)
        for record, entries in itertools.chain.from_iterable(batches):
            image_id = numbers[record.image]
            for entry in entries:
                number = image_id if record.lesions is None else next(counter)
                yield {"id": number, "image_id": image_id} | entry

    for part in coco.encode_coco(images=map(image, numbers), annotations=numbered()):
        write(part)


def mark_as_ours(folder: RunFolder, encode: Callable[[Write], object]) -> None:
    """Let an export with these bytes be replaced without a copy."""
    hasher = xxhash.xxh3_64()
    encode(hasher.update)
    folder.write(f"{_MARKERS}/{hasher.hexdigest()}", b"")


def _batches(names: list[str]) -> Iterator[list[str]]:
    for start in range(0, len(names), _ANNOTATIONS_PER_CALL):
        yield names[start : start + _ANNOTATIONS_PER_CALL]


def _annotations(folder: RunFolder, record: Record, orientation: int) -> list[dict[str, Any]]:
    """An image's entries with their scores, from the cache or else from the mask's file."""
    cache = annotations_name(record)
    is_cacheable = orientation == (record.orientation or 1)
    if is_cacheable:
        with contextlib.suppress(ValueError, TypeError):
            cached = json.loads(read_if_there(folder / cache) or b"")
            return _with_scores(cached, scores(record))
    data = storage.read(folder / str(record.mask))
    found = scored_lesions(record, read_mask_of(record, data))
    entries = [coco.annotation(lesion, orientation) for lesion, _ in found]
    if is_cacheable and checksum(data) == record.outputs[str(record.mask)][0]:
        folder.write(cache, json.dumps(entries).encode())
    return _with_scores(entries, [score for _, score in found])


def _with_scores(entries: list[Any], values: list[float | None]) -> list[dict[str, Any]]:
    return [{"score": score} | entry for entry, score in zip(entries, values, strict=True)]


def _keep_if_changed(folder: RunFolder, name: str, present: str | None) -> list[Notice]:
    if present is None or folder.has(f"{_MARKERS}/{present}"):
        return []
    return [set_aside(folder, name, storage.read(folder / name))]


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
            if not is_same:
                notices += _keep_if_changed(folder, name, present)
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
