"""A transform for data loaders."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from PIL import Image

from lesionfast.core.boxes import CROP_MARGIN, crop_shape
from lesionfast.core.checks import check_range
from lesionfast.core.errors import ImageError
from lesionfast.core.types import Box, Mask, Planes, Shape
from lesionfast.files.crops import crop_box, fit_crop
from lesionfast.files.images import open_photo
from lesionfast.methods.base import Method
from lesionfast.methods.catalogue import resolve
from lesionfast.segmentation import segment_photo


@dataclass(frozen=True)
class CropToLesion:
    """A picklable callable that crops a Pillow image, an array or a CPU tensor to its lesion.

    It returns the same type, and the whole image if it finds none. Apply it before normalising.

    Parameters
    ----------
    method
        A method's name, or its parameters. By default, `auto`.
    margin
        What is added on every side, as a share of the lesion's longer side.
    channel_axis
        By default, last for arrays and first for tensors.
    size
        The crop's height and width, or one number for both. The crop is then what ``--crop-size``
        writes: upright, undistorted, resampled at 8 bits, grey or RGB. Without a size, it is a
        part of the image as it is.
    return_mask
        Whether a call gives the crop and its mask: a Pillow image of mode ``1``, or an array or
        a tensor of (height, width) booleans.

    Examples
    --------
    >>> import lesionfast
    >>> from lesionfast.samples import draw_lesion
    >>> crop, mask = lesionfast.CropToLesion(size=224, return_mask=True)(draw_lesion().image)
    >>> crop.shape, mask.shape
    ((224, 224, 3), (224, 224))
    """

    method: str | Method | None = None
    margin: float = CROP_MARGIN
    channel_axis: int | None = None
    size: int | Shape | None = None
    return_mask: bool = False

    def __post_init__(self) -> None:
        resolve(self.method)
        check_range("margin", self.margin, 0, 100)
        if self.size is not None:
            crop_shape(self.size)

    def __call__(self, image: Any) -> Any:
        """Crop one image.

        Parameters
        ----------
        image
            A Pillow image, an array or a CPU tensor, with values as `segment` takes them.

        Returns
        -------
        crop or (crop, mask)
            Of the image's class. The mask comes with `return_mask`.
        """
        if not isinstance(image, Image.Image) and not hasattr(image, "__array__"):
            raise ImageError(
                f"expected a Pillow image, an array or a tensor, not {type(image).__name__}"
            )
        usual_axis = -1 if isinstance(image, np.ndarray) else 0
        axis = usual_axis if self.channel_axis is None else self.channel_axis
        photo = open_photo(image, axis)
        outline = segment_photo(photo, resolve(self.method)).outline

        if self.size is not None:
            planes, mask, _ = fit_crop(photo, outline, self.margin, crop_shape(self.size))
            crop = _pixels_like(image, planes, axis)
            return (crop, _mask_like(image, mask)) if self.return_mask else crop
        box = crop_box(outline, self.margin)
        crop = _part_of(image, box, axis)
        if not self.return_mask:
            return crop
        top, left, bottom, right = box
        return crop, _mask_like(image, outline.sampled((bottom - top, right - left), box))


def _part_of(image: Any, box: Box, channel_axis: int) -> Any:
    top, left, bottom, right = box
    if isinstance(image, Image.Image):
        return image.crop((left, top, right, bottom))
    index = [slice(top, bottom), slice(left, right)]
    if image.ndim == 3:
        index.insert(channel_axis % 3, slice(None))
    return image[tuple(index)]


def _pixels_like(image: Any, planes: Planes, channel_axis: int) -> Any:
    """RGB planes in an image's class, layout and element type."""
    if isinstance(image, Image.Image):
        is_grey = Image.getmodebase(image.mode) == "L"
        return Image.fromarray(planes[0] if is_grey else np.dstack(list(planes)))
    if image.ndim == 2:
        levels = planes[0]
    else:
        channels = 3 if image.shape[channel_axis] >= 3 else 1
        levels = np.ascontiguousarray(np.moveaxis(planes[:channels], 0, channel_axis))

    values: Any = levels
    if "float" in str(image.dtype):
        values = levels / np.float32(255)
    elif image.dtype.itemsize == 2:
        values = levels * np.uint16(257)  # It takes 255 to 65,535.
    return image.new_tensor(values) if _is_tensor(image) else values.astype(image.dtype)


def _mask_like(image: Any, mask: Mask) -> Any:
    if isinstance(image, Image.Image):
        return Image.fromarray(mask)
    return image.new_tensor(mask).bool() if _is_tensor(image) else mask


def _is_tensor(image: Any) -> bool:
    return hasattr(image, "new_tensor")
