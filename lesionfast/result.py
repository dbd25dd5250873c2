"""What `segment` returns."""

import base64
import io
import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any

from lesionfast.core.atomic import write_atomic
from lesionfast.core.checks import check_range
from lesionfast.core.errors import ImageError, ParameterError
from lesionfast.core.flags import Flag, Quality
from lesionfast.core.outline import Outline
from lesionfast.core.photo import MAX_SIDE, scaled_shape
from lesionfast.core.types import Mask, Planes, Points, Shape
from lesionfast.files.images import Source, open_photo
from lesionfast.files.overlays import (
    OUTLINE_COLOUR,
    OVERLAY_SIZE,
    draw_border,
    draw_outlines,
    enlarged,
    upright,
)
from lesionfast.files.png import encode_mask

if TYPE_CHECKING:
    from PIL import Image

_THUMBNAIL_SIZE = 384


@dataclass(frozen=True, eq=False, repr=False)
class Result:
    """A lesion's outline. The mask, the contour and the rest are worked out on first use.

    Attributes
    ----------
    outline
        The mask as runs of pixels.
    orientation
        The EXIF orientation that the image's file carries, 1 to 8. Coordinates ignore it.
    stages
        The method's intermediate results by name, if `segment` was asked for them.

    Examples
    --------
    >>> import lesionfast
    >>> from lesionfast.samples import draw_lesion
    >>> result = lesionfast.segment(draw_lesion().image)
    >>> result.mask.shape
    (480, 640)
    >>> result.area == int(result.mask.sum())
    True
    >>> result.save("mask.png")
    >>> result.overlay().save("overlay.jpg")
    """

    outline: Outline
    #: Gives the confidence and the flags, which may take a pass of the network.
    _estimate_quality: Callable[[], Quality]
    orientation: int = 1
    stages: Mapping[str, Any] = field(default_factory=dict)
    #: The whole photograph at the network's size.
    _thumbnail: Planes | None = None

    @cached_property
    def _quality(self) -> Quality:
        return self._estimate_quality()

    @property
    def confidence(self) -> float:
        """An estimate of the mask's Jaccard against an expert's, from 0 to 1; 0 if it is empty."""
        return self._quality.confidence

    @property
    def flags(self) -> tuple[Flag, ...]:
        """What there is to know about the mask; empty if all is well."""
        return self._quality.flags

    @property
    def shape(self) -> Shape:
        """The image's height and width."""
        return self.outline.shape

    @cached_property
    def mask(self) -> Mask:
        """True on the lesion, at the image's size."""
        return self.outline.to_mask()

    @cached_property
    def contour(self) -> Points:
        """The outer border as (K, 2) floats, row first, clockwise, with no repeated end."""
        return self.outline.contour()

    @property
    def bbox(self) -> tuple[int, int, int, int] | None:
        """Half-open (min_row, min_column, max_row, max_column), or None for an empty mask."""
        return self.outline.bbox

    @property
    def area(self) -> int:
        """The number of pixels in the mask."""
        return self.outline.area

    def save(self, path: str | os.PathLike[str] | IO[bytes]) -> None:
        """Write the mask as a one-bit PNG, with the image's orientation tag.

        Parameters
        ----------
        path
            A name that ends in ``.png``, or a file that is open for writing bytes, and stays open.
        """
        png = encode_mask(self.outline, self.orientation)
        if isinstance(path, str | os.PathLike):
            target = Path(path)
            if not target.name.lower().endswith(".png"):
                raise ParameterError(f"a mask is saved as .png, not as {target.name}")
            write_atomic(target, png)
        elif isinstance(path, io.TextIOBase) or not hasattr(path, "write"):
            raise ParameterError(f"a mask is saved to a name or a binary file, not to {path!r}")
        else:
            path.write(png)

    def overlay(
        self, image: Source | None = None, *, size: int | None = None, channel_axis: int | None = -1
    ) -> "Image.Image":
        """Draw the outline on the photograph, upright as a viewer shows it.

        Parameters
        ----------
        image, channel_axis
            The photograph, as it was given to `segment`. Without it, the picture is an enlarged
            thumbnail, since a result keeps no more.
        size
            The most pixels on the picture's longer side: by default 1,024, or 384 for a thumbnail.

        Returns
        -------
        PIL.Image.Image
            An RGB picture.
        """
        if size is not None:
            check_range("size", size, 1, MAX_SIDE, whole=True)
        if image is None:
            if self._thumbnail is None:
                raise ParameterError("this result has no thumbnail; give it its image")
            picture = enlarged(self._thumbnail, scaled_shape(self.shape, size or _THUMBNAIL_SIZE))
            draw_border(picture, self.outline)
        else:
            photo = open_photo(image, channel_axis)
            if photo.shape != self.shape:
                raise ImageError(f"the image has shape {photo.shape}, but the mask {self.shape}")
            picture = draw_outlines(photo, [(self.outline, OUTLINE_COLOUR)], size or OVERLAY_SIZE)
        return upright(picture, self.orientation)

    def __repr__(self) -> str:
        geometry = f"shape={self.shape}, area={self.area}, bbox={self.bbox}"
        return f"Result({geometry}, confidence={self.confidence:.2f}, flags={self.flags})"

    def _repr_png_(self) -> bytes:
        """What a notebook shows."""
        file = io.BytesIO()
        self.overlay().save(file, "PNG")
        return file.getvalue()

    def _repr_html_(self) -> str:
        """What a notebook shows if it can: the picture, and the figures below it."""
        source = "data:image/png;base64," + base64.b64encode(self._repr_png_()).decode()
        return f'<img src="{source}" alt="The outline"><br><code>{self!r}</code>'
