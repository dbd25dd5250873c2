"""Bringing an image's record and outputs in line with its review."""

import base64
import contextlib
from dataclasses import replace

from lesionfast.batch.folder import RunFolder
from lesionfast.batch.naming import digest
from lesionfast.batch.outputs import encode_outputs, fingerprint, geometry, kind_of
from lesionfast.batch.records import PRIVATE, Record
from lesionfast.batch.reviews import Review, Reviews, Revision, damaged
from lesionfast.core.errors import ImageError
from lesionfast.core.flags import Flag
from lesionfast.core.outline import Outline
from lesionfast.files import storage
from lesionfast.files.images import open_photo
from lesionfast.files.masks import decode_mask, encode_mask, read_outline


def follow(record: Record, review: Review | None) -> tuple[Record, Outline | None]:
    """A computed mask's record as the review makes it, and the outline if that is corrected."""
    if review is None:
        return replace(record, review=None, revision=None), None
    revision = review.revisions[-1]
    holds = revision.mask or revision.computed == record.fingerprint
    record = replace(record, review=revision.verdict if holds else None, revision=revision.time)
    if not revision.mask:
        return record, None
    try:
        outline = Outline.from_mask(decode_mask(base64.b64decode(revision.mask), "").mask)
    except ImageError as error:
        raise damaged(review.file) from error
    if outline.shape != (record.height, record.width):
        raise damaged(review.file)
    return replace(
        record,
        origin="corrected",
        computed={"confidence": record.confidence, "flags": record.flags},
        confidence=None,
        flags=Flag.TOUCHES_EDGE * outline.touches_edge,
        **geometry(outline),
    ), outline


def put_aside(folder: RunFolder, record: Record, computed: Outline) -> None:
    """Keep the mask that a correction stands in for."""
    folder.write(_aside(record), encode_mask(computed))


def reapply(record: Record, reviews: Reviews) -> Record:
    """Rewrite an image's outputs if its review has changed, and return the record that says so."""
    if not (
        record.mask
        and (record.revision or reviews.candidates(record.source, record.stamp and record.stamp[0]))
    ):
        return record
    if not record.matches(storage.stamp(record.source)):
        return record  # The photograph is out of reach, or waits to be segmented again.
    review, folder = reviews.find(record), reviews.folder
    if record.revision == (review and review.revisions[-1].time):
        return record
    newer, outline = follow(
        replace(record, **record.computed or {}, origin="computed", computed=None), review
    )
    if record.origin == "corrected" and not outline:
        outline = read_outline(folder / _aside(record))
        newer = replace(newer, **geometry(outline))
    elif record.origin != "corrected" and outline and storage.stamp(folder / record.mask):
        present = read_outline(folder / record.mask)
        # After a kill, the correction may be in place although the record does not say so.
        if present.runs.tobytes() != outline.runs.tobytes() or not storage.stamp(
            folder / _aside(record)
        ):
            put_aside(folder, record, present)
    if not outline:
        return newer
    files = encode_outputs(
        open_photo(record.source), outline, map(kind_of, record.outputs), record.crop_margin
    )
    for name in record.outputs:
        folder.write(name, files[kind_of(name)])
    return replace(newer, outputs={name: len(files[kind_of(name)]) for name in record.outputs})


def adopt_edit(record: Record, reviews: Reviews) -> None:
    """A mask that was changed in an image editor becomes a correction, before it is redone."""
    name = reviews.folder / str(record.mask)
    stamp = storage.stamp(name)
    if not stamp or stamp.size == record.outputs.get(str(record.mask)) or storage.is_url(name):
        return
    with contextlib.suppress(ImageError):  # One that is cut short is simply made again.
        outline = Outline.from_mask(decode_mask(data := storage.read(name), name).mask)
        is_ours = data == encode_mask(outline, record.orientation or 1)
        is_changed = fingerprint(outline) != record.fingerprint or record.origin == "corrected"
        if is_changed and not is_ours and outline.shape == (record.height, record.width):
            mask = base64.b64encode(encode_mask(outline)).decode()
            reviews.add(
                record, Revision(verdict="accepted", computed=str(record.fingerprint), mask=mask)
            )


def _aside(record: Record) -> str:
    return f"{PRIVATE}/computed/{digest(record.image)}-{record.fingerprint}.png"
