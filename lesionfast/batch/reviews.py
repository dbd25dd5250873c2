"""What people decided about masks. No run writes or deletes these files, and they only grow."""

import base64
import hashlib
import json
from dataclasses import dataclass, replace
from typing import Any, Literal

from lesionfast.atomic import open_atomic
from lesionfast.batch.folder import PRIVATE, RunFolder
from lesionfast.batch.records import Record
from lesionfast.batch.work import encode_outputs, fingerprint, geometry, kind_of
from lesionfast.blocks.outline import Outline
from lesionfast.errors import FolderError, ImageError
from lesionfast.files import storage
from lesionfast.files.images import open_encoded
from lesionfast.files.masks import decode_mask, read_mask
from lesionfast.methods.base import Flag

FORMAT = 1
FOLDER = "corrections"
Verdict = Literal["accepted", "rejected"]


@dataclass(frozen=True, kw_only=True)
class Revision:
    #: In ISO 8601. It also tells this revision from the others.
    time: str
    verdict: Verdict | None
    #: The SHA-256 of the photograph's file, and the fingerprint of the computed mask.
    photograph: str
    computed: str
    #: For a correction: the mask as a PNG in base 64, and the curve that it was drawn from.
    mask: str | None = None
    control_points: list[list[float]] | None = None
    pinned: list[int] | None = None

    def __post_init__(self) -> None:
        texts = self.time, self.photograph, self.computed, self.mask or ""
        if self.verdict not in (None, "accepted", "rejected") or {*map(type, texts)} != {str}:
            raise ValueError("a revision's fields are of the wrong kind")

    def is_of(self, photograph: bytes) -> bool:
        return self.photograph == hashlib.sha256(photograph).hexdigest()


class Reviews:
    """A run's reviews. Each is found by its photograph's place or, failing that, its name."""

    def __init__(self, folder: RunFolder) -> None:
        self.folder = folder
        names = (name for name, _ in storage.walk(folder / FOLDER))
        self._files = {name for name in names if name.endswith(".json") and "/._" not in name}
        self._by_source = {_read(name)[0]: name for name in sorted(self._files)}

    def latest(self, record: Record) -> Revision | None:
        return next(reversed(self._history(record)), None)

    def add(self, record: Record, revision: Revision) -> None:
        """It is on the disk when this returns."""
        revisions = [vars(each) for each in (*self._history(record), revision)]
        stored = {"format": FORMAT, "source": record.source, "revisions": revisions}
        with open_atomic(self._file(record), durable=True) as file:
            file.write(json.dumps(stored).encode())
        self._by_source[record.source] = self._file(record)

    def may_concern(self, image: str, source: str) -> bool:
        return source in self._by_source or self.folder / f"{FOLDER}/{image}.json" in self._files

    def applied(self, record: Record) -> Record:
        """Bring an image's outputs in line with its review, and return the record that says so."""
        revision = self.latest(record)
        if not record.mask or record.revision == (revision and revision.time):
            return record
        holds = (
            revision is not None and not revision.mask and revision.computed == record.fingerprint
        )
        if (revision and revision.mask) or record.origin == "corrected":
            if not record.matches(storage.stamp(record.source)):
                return record  # The photograph is out of reach, or waits to be segmented again.
            data = storage.read(record.source)
            correction = revision.mask if revision and revision.is_of(data) else None
            record, holds = self._redrawn(record, data, correction), holds or bool(correction)
        verdict = revision.verdict if revision and holds else None
        return replace(record, review=verdict, revision=revision.time if revision else None)

    def _redrawn(self, record: Record, data: bytes, correction: str | None) -> Record:
        if not correction and record.origin != "corrected":
            return record
        photo, outline = open_encoded(data, record.source), self._computed(record)
        computed = record.computed or {"confidence": record.confidence, "flags": record.flags}
        changes: dict[str, Any] = computed | {"origin": "computed", "computed": None}
        if correction:
            outline = _decoded(correction, self._file(record), photo.shape)
            flags = Flag.TOUCHES_EDGE if outline.touches_edge else ""
            changes = {
                "origin": "corrected",
                "computed": computed,
                "confidence": None,
                "flags": flags,
            }
        files = encode_outputs(photo, outline, map(kind_of, record.outputs), record.crop_margin)
        for name in record.outputs:
            self.folder.write(name, files[kind_of(name)])
        sizes = {name: len(files[kind_of(name)]) for name in record.outputs}
        return replace(record, outputs=sizes, **geometry(outline), **changes)

    def _computed(self, record: Record) -> Outline:
        """The method's own mask, which is put aside before a correction takes its place."""
        aside = f"{PRIVATE}/computed/{record.fingerprint}.png"
        if not storage.stamp(self.folder / aside):
            data = storage.read(self.folder / str(record.mask))
            if (
                fingerprint(Outline.from_mask(decode_mask(data, record.image).mask))
                != record.fingerprint
            ):
                raise FolderError(
                    f"{record.mask} is not as it was computed; delete it, and segment again"
                )
            self.folder.write(aside, data)
        return Outline.from_mask(read_mask(self.folder / aside).mask)

    def _file(self, record: Record) -> str:
        return self._by_source.get(record.source) or self.folder / f"{FOLDER}/{record.image}.json"

    def _history(self, record: Record) -> list[Revision]:
        # A local folder is asked again, since someone may be reviewing while a run goes on.
        name = self._file(record)
        exists = name in self._files if storage.is_url(name) else storage.stamp(name)
        return _read(name)[1] if exists else []


def _read(name: str) -> tuple[str, list[Revision]]:
    try:
        stored = json.loads(storage.read(name))
        if stored["format"] <= FORMAT:
            return str(stored["source"]), [Revision(**each) for each in stored["revisions"]]
    except (ValueError, KeyError, TypeError, RecursionError) as error:
        raise FolderError(f"{name} is damaged; restore it, or move it away") from error
    raise FolderError(f"{name} was written by a newer lesionfast; please upgrade")


def _decoded(mask: str, name: str, shape: tuple[int, int]) -> Outline:
    try:
        pixels = decode_mask(base64.b64decode(mask), name).mask
        if pixels.shape != shape:
            raise ImageError("its mask is of another size")
    except ValueError as error:
        raise FolderError(f"{name} is damaged; restore it, or move it away") from error
    return Outline.from_mask(pixels)
