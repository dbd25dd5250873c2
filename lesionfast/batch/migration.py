"""Bringing a run of format 1, or a copy without its hidden folder, to the present format.

Neither has checksums of its outputs, so each file is judged once, by what the record does say.
No mask, overlay or crop is changed, and no photograph is read.
"""

import contextlib
from functools import partial

from lesionfast.batch.exports import annotations_name, encode_coco, mark_as_ours
from lesionfast.batch.folder import ANNOTATIONS, COCO, COMPUTED, FORMAT, RunFolder
from lesionfast.batch.journal import Journal
from lesionfast.batch.manifest import COLUMNS, FORMAT_1_COLUMNS, encode_lesions, encode_manifest
from lesionfast.batch.outputs import fingerprint, shows
from lesionfast.batch.pool import MOST_USEFUL_THREADS, map_in_order
from lesionfast.batch.records import OUTPUT_NAMES, Output, Record, crop_names
from lesionfast.batch.safekeeping import checksum, read_if_there
from lesionfast.core.errors import ImageError
from lesionfast.core.outline import Outline
from lesionfast.files import storage
from lesionfast.files.masks import decode_mask

_WRITER = "migration"
#: An output that matches no checksum and no stamp, and so counts as edited.
_EDITED: Output = (None, [])


def migrate(folder: RunFolder) -> None:
    """Make a run ready to be written to. The caller holds the lock "records".

    The format changes last, so after a kill it all happens again.
    """
    old_format = folder.format
    if folder.has_journals and old_format == FORMAT:
        return
    settings = folder.settings()
    old = folder.records()
    convert = partial(_from_format_1 if folder.has_journals else _from_manifest, folder)
    journal = Journal(folder.journals, _WRITER)
    for record in map_in_order(convert, old.values(), MOST_USEFUL_THREADS):
        journal.append(record)
    journal.flush()

    columns = COLUMNS if old_format == FORMAT else FORMAT_1_COLUMNS
    mark_as_ours(folder, partial(encode_manifest, journal, columns=columns))
    mark_as_ours(folder, partial(encode_lesions, journal))
    if folder.has(COCO):
        with contextlib.suppress(ImageError):  # Without proof, it will be set aside.
            mark_as_ours(folder, partial(encode_coco, folder, journal, upright=old_format > 1))
    for name, _ in list(storage.walk(folder / COMPUTED)):
        # Format 1 put a hash of the image's name before the fingerprint.
        _, dash, shorter = name.rpartition("/")[2].partition("-")
        if dash:
            folder.write(f"{COMPUTED}/{shorter}", storage.read(name))
            storage.remove(name)
    folder.describe(settings)


def _from_format_1(folder: RunFolder, record: Record) -> Record:
    """It knows each output's size, and the mask's fingerprint or geometry."""
    if not record.mask or any(known for known, _ in record.outputs.values()):
        return record
    outputs = dict.fromkeys(record.outputs, _EDITED)
    for name, (_, size) in record.outputs.items():
        stamp = storage.stamp(folder / name)
        if stamp is None or [stamp.size] != size:
            continue
        data = storage.read(folder / name)
        if name != record.mask or _decode_if_shown(record, data):
            outputs[name] = checksum(data), list(stamp)
    record = record.updated(outputs=outputs)
    _move_annotation(folder, record)
    return record


def _from_manifest(folder: RunFolder, record: Record) -> Record:
    """It knows the mask's geometry. Overlays and crops serve, but are set aside if replaced."""
    if not record.mask:
        return record
    outputs = dict.fromkeys(record.outputs, _EDITED)
    # The manifest of format 1 names neither the overlay nor the crop.
    unnamed = OUTPUT_NAMES["overlay"].format(record.stem), crop_names(str(record.stem), "jpeg")[0]
    for name in dict.fromkeys([*record.outputs, *unnamed]):
        stamp = storage.stamp(folder / name)
        if stamp and name != record.mask:
            outputs[name] = None, list(stamp)
        elif stamp:
            data = storage.read(folder / name)
            outline = _decode_if_shown(record, data)
            if outline:
                outputs[name] = checksum(data), list(stamp)
            if outline and record.origin == "computed":
                record = record.updated(fingerprint=fingerprint(outline))
    return record.updated(outputs=outputs)


def _decode_if_shown(record: Record, data: bytes) -> Outline | None:
    try:
        outline = Outline.from_mask(decode_mask(data, "").mask)
    except ImageError:
        return None
    return outline if shows(record, outline) else None


def _move_annotation(folder: RunFolder, record: Record) -> None:
    """Format 1 cached annotations by stem, and never turned them upright."""
    name = folder / f"{ANNOTATIONS}/{record.stem}.json"
    cached = read_if_there(name)
    if cached and record.outputs[str(record.mask)][0] and record.orientation == 1:
        folder.write(annotations_name(record), b"[" + cached + b"]")
    if cached:
        storage.remove(name)
