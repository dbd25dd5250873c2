"""A transform for data loaders."""

from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np
from PIL import Image

from lesionfast.core.boxes import CROP_MARGIN
from lesionfast.core.checks import check_range
from lesionfast.core.errors import ImageError
from lesionfast.files.crops import crop_box
from lesionfast.methods.base import Method
from lesionfast.methods.catalogue import resolve
from lesionfast.segmentation import segment

_Image = TypeVar("_Image")


@dataclass(frozen=True)
class CropToLesion:
    """A picklable callable that crops a Pillow image, an array or a CPU tensor to its lesion.

    It returns the same type, and the whole image if it finds none. Apply it before normalising.

    Parameters
    ----------
    margin
        What is added on every side, as a share of the lesion's longer side.
    channel_axis
        By default, last for arrays and first for tensors.
    """

    method: str | Method | None = None
    margin: float = CROP_MARGIN
    channel_axis: int | None = None

    def __post_init__(self) -> None:
        resolve(self.method)
        check_range("margin", self.margin, 0, 100)

    def __call__(self, image: _Image) -> _Image:
        source: Any = image
        if not isinstance(source, Image.Image) and not hasattr(source, "__array__"):
            raise ImageError(
                f"expected a Pillow image, an array or a tensor, not {type(image).__name__}"
            )
        usual = -1 if isinstance(source, np.ndarray) else 0
        axis = usual if self.channel_axis is None else self.channel_axis
        top, left, bottom, right = crop_box(
            segment(source, self.method, channel_axis=axis).outline, self.margin
        )
        if isinstance(source, Image.Image):
            source = source.crop((left, top, right, bottom))
        else:
            index = [slice(top, bottom), slice(left, right)]
            if source.ndim == 3:
                index.insert(axis % 3, slice(None))
            source = source[tuple(index)]
        cropped: _Image = source
        return cropped
