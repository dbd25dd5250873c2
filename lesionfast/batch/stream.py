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
from lesionfast.result import Result
from lesionfast.segmentation import segment


@dataclass(frozen=True, eq=False)
class Item:
    """One image of many.

    Attributes
    ----------
    source
        The image, as it was given.
    result : Result or None
        None if the image failed.
    error : Exception or None
        Why it failed.

    Examples
    --------
    >>> import lesionfast
    >>> (item,) = lesionfast.segment_many([b"no image"])
    >>> item.result, type(item.error).__name__
    (None, 'ImageError')
    """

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

    An image that fails gives an item with its error, and the rest go on.

    Parameters
    ----------
    images
        Anything that `segment` takes. They may be endless: only a few per worker are taken ahead.
    method, channel_axis
        As for `segment`.
    workers
        The number of threads. By default, that of the usable CPUs, and at most 4.

    Returns
    -------
    iterator of Item

    Examples
    --------
    >>> import lesionfast
    >>> from lesionfast.samples import draw_lesion
    >>> images = (draw_lesion(seed, (90, 120)).image for seed in range(2))
    >>> [item.result.shape for item in lesionfast.segment_many(images)]
    [(90, 120), (90, 120)]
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
