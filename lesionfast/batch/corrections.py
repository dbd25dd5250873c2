"""Bringing an image's record in line with its review, and keeping the computed mask meanwhile."""

import contextlib
from typing import Any

from lesionfast.batch.folder import COMPUTED, RunFolder
from lesionfast.batch.lesions import split
from lesionfast.batch.outputs import describe_drawn, fingerprint, geometry
from lesionfast.batch.records import Record
from lesionfast.batch.reviews import Review
from lesionfast.batch.safekeeping import read_if_there
from lesionfast.core.errors import ImageError
from lesionfast.core.outline import Outline
from lesionfast.files.masks import decode_mask, encode_mask


def changes_mask(record: Record, review: Review | None) -> bool:
    """Whether following a review takes another mask than the record's."""
    if review is None or not review.latest.mask:
        return record.origin == "corrected"
    return record.origin != "corrected" or record.revision != review.latest.time


def with_verdict(record: Record, review: Review | None) -> Record:
    """A record with its review's verdict, which lapses if it was on another computed mask."""
    if review is None:
        return record.updated(review=None, revision=None)
    holds = review.latest.mask or review.latest.computed == record.fingerprint
    verdict = review.latest.verdict if holds else None
    return record.updated(review=verdict, revision=review.latest.time)


def corrected(record: Record, correction: Outline) -> Record:
    """The record of a correction, from that of the mask that it replaces."""
    if record.origin != "corrected":
        computed: dict[str, Any] = {
            "confidence": float(record.confidence or 0),
            "flags": record.flags or "",
        }
        if record.lesions is not None:
            computed["lesions"] = record.lesions
        record = record.updated(computed=computed)
    if record.lesions is not None:
        record = record.updated(lesions=[describe_drawn(each) for each in split(correction)])
    return record.updated(origin="corrected", **describe_drawn(correction))


def keep_computed(folder: RunFolder, record: Record, computed: Outline) -> None:
    """Store the mask that a correction stands in for."""
    folder.write(_computed_name(record), encode_mask(computed))


def load_computed(folder: RunFolder, record: Record) -> tuple[Record, Outline] | None:
    """An image's computed mask and the record of that, unless an edit or a deletion took it."""
    if record.origin == "corrected" and not record.computed:
        return None
    for name in (_computed_name(record), str(record.mask)):
        with contextlib.suppress(ImageError):
            outline = Outline.from_mask(decode_mask(read_if_there(folder / name) or b"", name).mask)
            if fingerprint(outline) == record.fingerprint:
                restored = (record.computed or {}) | geometry(outline)
                return record.updated(origin="computed", computed=None, **restored), outline
    return None


def _computed_name(record: Record) -> str:
    return f"{COMPUTED}/{record.fingerprint}.png"
