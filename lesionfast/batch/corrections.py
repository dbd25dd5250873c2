"""Bringing an image's record and outputs in line with its review."""

import base64
from dataclasses import replace

from lesionfast.batch.folder import PRIVATE, RunFolder
from lesionfast.batch.naming import digest
from lesionfast.batch.outputs import encode_outputs, geometry, kind_of
from lesionfast.batch.records import Record
from lesionfast.batch.reviews import Review, Reviews, damaged
from lesionfast.blocks.outline import Outline
from lesionfast.errors import ImageError
from lesionfast.files import storage
from lesionfast.files.images import open_photo
from lesionfast.files.masks import decode_mask, encode_mask, read_mask
from lesionfast.methods.base import Flag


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
        outline = Outline.from_mask(read_mask(folder / _aside(record)).mask)
        newer = replace(newer, **geometry(outline))
    elif record.origin != "corrected" and outline and storage.stamp(folder / record.mask):
        present = Outline.from_mask(read_mask(folder / record.mask).mask)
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


def _aside(record: Record) -> str:
    return f"{PRIVATE}/computed/{digest(record.image)}-{record.fingerprint}.png"
