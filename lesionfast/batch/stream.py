"""Many images in, their results out, with nothing written."""

import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

from lesionfast.batch.pool import map_in_order
from lesionfast.core.errors import ParameterError
from lesionfast.files.images import Source
from lesionfast.methods.base import Method
from lesionfast.methods.catalogue import resolve
from lesionfast.segmentation import Result, segment


@dataclass(frozen=True, eq=False)
class Item:
    """One image of many. Either `result` or `error` is None."""

    source: Source
    result: Result | None = None
    error: Exception | None = None


def segment_many(
    images: Iterable[Source],
    method: str | Method | None = None,
    *,
    workers: int | None = None,
    channel_axis: int | None = -1,
) -> Iterator[Item]:
    """Segment images on several threads, and yield an item for each, in order.

    `images` may be endless: only a few per worker are taken ahead. An image that fails gives an
    item with its error, and the rest go on. `workers` defaults to the usable CPUs, at most 4.
    """
    shape: Any = getattr(images, "shape", ())
    if (
        isinstance(images, str | bytes | os.PathLike)
        or len(shape) == 2
        or (len(shape) == 3 and shape[2] <= 4)
    ):
        raise ParameterError("segment_many takes several images; for one, use segment")
    return map_in_order(partial(_segment_item, resolve(method), channel_axis), images, workers)


def _segment_item(method: Method, channel_axis: int | None, source: Source) -> Item:
    try:
        return Item(source, segment(source, method, channel_axis=channel_axis))
    except Exception as error:
        return Item(source, error=error)
