"""The batch loop's work on a GPU: its threads hand their files to one that batches them."""

import contextlib
import queue
import threading
import time
from collections.abc import Iterator
from concurrent.futures import Future
from dataclasses import dataclass
from typing import NamedTuple

import torch
from torch import Tensor

from lesionfast.batch.records import Record
from lesionfast.batch.work import Job, Segmenting, describe
from lesionfast.blocks.photo import Photo
from lesionfast.blocks.types import Box, Field
from lesionfast.extras import require
from lesionfast.files.images import identify, open_encoded
from lesionfast.methods.auto import Auto, full_size
from lesionfast.methods.base import Appraisal, Finding, Flag
from lesionfast.methods.glance import appraisal
from lesionfast.segmentation import conclude
from lesionfast.tensors.segmentation import find, turned

IN_FLIGHT = 128
#: A batch's decoded pixels take at most this share of the memory that is free at the start.
_MEMORY_SHARE = 0.1


class _Request(NamedTuple):
    data: bytes
    pixels: int
    #: None if the GPU cannot do it.
    answer: Future[tuple[Field, Box, Appraisal, bool] | None]


class Batcher:
    def __init__(self, method: Auto, device: torch.device) -> None:
        self._method, self._device = method, device
        self._decode = require("torchvision.io", "gpu").decode_jpeg
        self._most_pixels = _MEMORY_SHARE * torch.cuda.mem_get_info(device)[0] / 3
        self._requests = queue.SimpleQueue[_Request | None]()

    @contextlib.contextmanager
    def running(self) -> Iterator[None]:
        (thread := threading.Thread(target=self._serve, daemon=True)).start()
        try:
            yield
        finally:
            self._requests.put(None)
            thread.join()

    def find(self, data: bytes, photo: Photo) -> Finding | None:
        self._requests.put(request := _Request(data, photo.shape[0] * photo.shape[1], Future()))
        if (answer := request.answer.result()) is None:
            return None
        field, window, judged, is_blank = answer
        return Finding(
            full_size(field, window, photo.shape), (Flag.BLANK,) * is_blank, appraisal=judged
        )

    def _serve(self) -> None:
        while first := self._requests.get():
            batch = [first]
            while (
                not self._requests.empty()
                and sum(each.pixels for each in batch) < self._most_pixels
            ):
                batch.append(self._requests.get() or first)
            self._answer(batch)

    def _answer(self, batch: list[_Request]) -> None:
        try:
            files = [torch.frombuffer(bytearray(each.data), dtype=torch.uint8) for each in batch]
            images: list[Tensor] = self._decode(files, "RGB", self._device)
            looks, windows = find(images, self._method)
            figures = zip(*(each.tolist() for each in (windows, *looks[2:])), strict=True)
            answers = [
                (turned(field, image).numpy(), tuple(window), appraisal(*judged), is_blank)
                for image, field, (window, *judged, is_blank) in zip(
                    images, looks.fields.cpu(), figures, strict=True
                )
            ]
        except Exception:  # A damaged file, or too little memory: halve it, down to single files.
            if len(batch) == 1:
                return batch[0].answer.set_result(None)
            self._answer(batch[: len(batch) // 2])
            return self._answer(batch[len(batch) // 2 :])
        for request, answer in zip(batch, answers, strict=True):
            request.answer.set_result(answer)
        return None


@dataclass(frozen=True)
class SegmentingOnGpu(Segmenting):
    batcher: Batcher

    def compute(self, job: Job, data: bytes) -> tuple[Record, dict[str, bytes]]:
        began, photo = time.perf_counter(), open_encoded(data, job.photo.source)
        if not (_suits_the_decoder(data) and (finding := self.batcher.find(data, photo))):
            return super().compute(job, data)
        result = conclude(photo, finding)
        return describe(job.photo, result, time.perf_counter() - began), self.encode(
            photo, result.outline
        )


def _suits_the_decoder(data: bytes) -> bool:
    """nvJPEG would fill in a truncated file without a word."""
    if not (data.startswith(b"\xff\xd8\xff") and data.endswith(b"\xff\xd9")):
        return False
    image = identify(data)
    return image.mode == "RGB" and not image.info.get("progressive")
