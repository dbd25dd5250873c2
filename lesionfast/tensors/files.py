"""A stage before the batch loop's workers, which decodes JPEGs and runs the network on a GPU.

The workers then check each file for damage, which nvJPEG does not notice, and draw and write.
Whatever this stage leaves undone they do on the CPU.
"""

import contextlib
import logging
import math
import warnings
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import torch
from torch import Tensor

from lesionfast.batch.executors import take_each, with_reader
from lesionfast.batch.work import Job
from lesionfast.core.errors import ParameterError
from lesionfast.core.extras import require
from lesionfast.files import storage
from lesionfast.files.jpeg import markers
from lesionfast.files.jpeg.photo import JpegReader
from lesionfast.files.names import JPEG_EXTENSIONS, extension_of
from lesionfast.methods.auto.detection import CoarseDetection
from lesionfast.methods.base import Method
from lesionfast.tensors.detection import as_auto, coarse_detections

# The decoder only reads a file, so its bytes need no copy.
warnings.filterwarnings("ignore", "The given buffer is not writable", module=__name__)

_logger = logging.getLogger("lesionfast")

_MOST_FILES = 256
#: The share of the free memory that one batch's pixels may take. Two are there at a time.
_MEMORY_SHARE = 0.1

#: Jobs, each with its file if that suits the GPU's decoder.
_Batch = list[tuple[Job, Tensor | None]]


class GpuStage:
    def __init__(self, method: Method, device: str) -> None:
        self._method = as_auto(method)
        try:
            self._device = torch.device(device)
            self._most_pixels = _MEMORY_SHARE * torch.cuda.mem_get_info(self._device)[0] / 3
        except (RuntimeError, AssertionError, ValueError) as error:
            raise ParameterError(f"cannot use the device {device!r}: {error}") from error
        # On one stream, memory that the network has freed but still uses could go to the decoder.
        self._stream = torch.cuda.Stream(self._device)
        self._decode_jpeg = require("torchvision.io", "gpu").decode_jpeg

    def __call__(self, jobs: list[Job]) -> Iterator[Job]:
        """Reading, decoding and the network each work on another batch."""
        wanted = left = sum(job.recompute for job in jobs)
        for done, images in _ahead(map(self._decode, _ahead(self._read(jobs)))):
            decoded = {place: image for place, image in enumerate(images) if image is not None}
            order = sorted(decoded, key=lambda place: decoded[place].shape)  # Alike ones batch.
            detections = dict(
                zip(order, self._detect([decoded[each] for each in order]), strict=False)
            )
            yield from (
                job._replace(coarse=detections.get(place)) for place, job in enumerate(done)
            )
            left -= len(detections)
        if left:
            _logger.warning("%d of %d files were left to the CPU", left, wanted)

    def _read(self, jobs: list[Job]) -> Iterator[_Batch]:
        batch, total = _Batch(), 0
        for job, file, pixels in map(_fetch, take_each(jobs)):
            if batch and (len(batch) == _MOST_FILES or total + pixels > self._most_pixels):
                yield batch
                batch, total = [], 0
            batch.append((job, file))
            total += pixels
        yield batch

    def _decode(self, batch: _Batch) -> tuple[list[Job], list[Tensor | None]]:
        with torch.cuda.stream(self._stream):
            images = iter(self._decoded([file for _, file in batch if file is not None]))
        self._stream.synchronize()
        return [job for job, _ in batch], [
            None if file is None else next(images) for _, file in batch
        ]

    def _decoded(self, files: list[Tensor]) -> list[Tensor | None]:
        """One file can fail a whole batch, so that is halved until the file is alone."""
        try:
            return list(self._decode_jpeg(files, "RGB", self._device)) if files else []
        except RuntimeError:
            half = len(files) // 2
            return self._decoded(files[:half]) + self._decoded(files[half:]) if half else [None]

    def _detect(self, images: list[Tensor]) -> list[CoarseDetection]:
        if not images:
            return []
        try:
            return coarse_detections(images, self._method)
        except torch.OutOfMemoryError:  # Another program has taken it since.
            return []


def _may_be_jpeg(source: str) -> bool:
    """The images in a table or an HDF5 file may have no extension."""
    return extension_of(source) in JPEG_EXTENSIONS or storage.is_stored_as_image(source)


def _fetch(job: Job) -> tuple[Job, Tensor | None, int]:
    """A job, and its file and number of pixels if the GPU is to decode it."""
    with contextlib.suppress(Exception):  # The worker meets the same error, and reports it.
        if job.recompute and _may_be_jpeg(job.photo.source):
            job = with_reader(job)  # Going back in a stream for the worker would unpack it again.
            data = job.read()
            reader = JpegReader(data, job.photo.source)
            if _suits_nvjpeg(reader):
                return job, torch.frombuffer(data, dtype=torch.uint8), math.prod(reader.frame.shape)
    return job, None, 0


def _suits_nvjpeg(reader: JpegReader) -> bool:
    """It accepts a truncated file, and misreads colours that are not stored as YCbCr."""
    frame = reader.frame
    data = reader.header.data
    is_colour = len(frame.components) == 3 and reader.header.is_ycbcr(frame)
    is_sequential = frame.process in (markers.BASELINE_FRAME, markers.EXTENDED_FRAME)
    is_whole = data.startswith(markers.START) and data.endswith(markers.END)
    return is_colour and is_sequential and is_whole


def _ahead(items: Iterator[Any]) -> Iterator[Any]:
    """Make each next item on a thread while this one is used."""
    with ThreadPoolExecutor(1) as thread:
        coming = thread.submit(next, items, None)
        while (item := coming.result()) is not None:
            coming = thread.submit(next, items, None)
            yield item
