"""Segmenting files into an output folder."""

import time
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from lesionfast.batch.folder import RunFolder
from lesionfast.batch.inputs import Input
from lesionfast.batch.pool import map_in_order
from lesionfast.batch.records import Record
from lesionfast.errors import LesionfastError
from lesionfast.files.images import open_photo
from lesionfast.files.masks import encode_mask
from lesionfast.files.overlays import encode_overlay
from lesionfast.methods.base import Method
from lesionfast.segmentation import segment_photo


@dataclass(frozen=True)
class Run:
    folder: RunFolder
    method: Method
    overlays: bool = False

    def process_all(self, inputs: Iterable[Input], workers: int | None) -> Iterator[Record]:
        """Yield each image's record once it is in the journal."""
        with self.folder.journal() as append:
            for record in map_in_order(self.process, inputs, workers):
                append(record)
                yield record

    def process(self, job: Input) -> Record:
        began, mask = time.perf_counter(), f"masks/{job.stem}_segmentation.png"
        try:
            photo = open_photo(job.source)
            result = segment_photo(photo, self.method)
            if self.overlays:
                overlay = encode_overlay(photo, result.outline)
                self.folder.write(f"overlays/{job.stem}_overlay.jpg", overlay)
            self.folder.write(mask, encode_mask(result.outline, result.orientation))
        except Exception as error:
            cause = str(error) if isinstance(error, LesionfastError | OSError) else repr(error)
            cause = cause.removeprefix(f"{job.source}: ")
            return Record(image=job.image, status="failed", error=cause, source=job.source)
        top, left, bottom, right = result.bbox or (None,) * 4
        return Record(
            image=job.image,
            status="ok",
            mask=mask,
            width=result.shape[1],
            height=result.shape[0],
            orientation=result.orientation,
            area=result.area,
            min_row=top,
            min_column=left,
            max_row=bottom,
            max_column=right,
            confidence=round(result.confidence, 3),
            flags=" ".join(result.flags),
            seconds=round(time.perf_counter() - began, 4),
            source=job.source,
        )
