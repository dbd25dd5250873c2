"""The steps that make a real photograph look like the papers' chosen ones."""

from dataclasses import dataclass
from typing import Annotated, NamedTuple

import numpy as np

from lesionfast.core.photo import Photo, scaled_shape
from lesionfast.core.types import Box, Mask, Planes, Shape
from lesionfast.methods.base import Hints
from lesionfast.methods.parameters import Parameters, Range
from lesionfast.methods.shared.focus import (
    Focus,
    apply_focus,
    find_focus,
    find_focus_at,
    second_pass,
)
from lesionfast.methods.shared.frame import find_frame
from lesionfast.methods.shared.grid import Grid
from lesionfast.methods.shared.pigment import Surface, fit_skin, pigment_contrast
from lesionfast.methods.shared.prepared import PreparedImage
from lesionfast.network.prediction import Thumbnail
from lesionfast.ops.gaps import bridge_gaps
from lesionfast_kernels import lines

#: The overview's short side, and the window's long one, as a share of the overview's long side.
_SIDE_SHARE = 0.75
_FRAME_MARGINS_A_SIDE = 64

#: Blue ink is discounted in finding the lesion. In outlining it, blue may be a part of it.
_OVERVIEW_INK = 0.7
_WINDOW_INK = 0

#: In the window, the hair's width and the smoothing grow more slowly than the magnification does,
#: so that a small lesion keeps its outline.
_MAGNIFICATION_EXPONENT = 0.35
#: An outline needs less smoothing than the search does.
_WINDOW_SMOOTHING = 0.7


class Overview(NamedTuple):
    """A first look at the picture: the photograph without its flat margins."""

    #: Where the picture lies in the photograph.
    picture: Box
    planes: Planes
    valid: Mask
    skin: Surface
    focus: Focus

    @property
    def picture_shape(self) -> Shape:
        top, left, bottom, right = self.picture
        return bottom - top, right - left

    @property
    def window(self) -> Box:
        """The part of the photograph round the focus."""
        return _shifted(self.focus.window(self.picture_shape), *self.picture[:2])


@dataclass(frozen=True, kw_only=True)
class Preparation(Parameters):
    """Find the lesion in an overview, and give a window round it as pigment against skin.

    Parameters
    ----------
    size
        The long side of the overview, in pixels. That of the window is three quarters of it.
    hair
        Dark lines up to this wide, as a fraction of the picture's long side, are closed over.
    smoothing
        The sigma of the contrast's smoothing, as a fraction of the picture's long side.

    Examples
    --------
    >>> import lesionfast
    >>> from lesionfast.samples import draw_lesion
    >>> image, truth = draw_lesion(hairs=20)
    >>> finer = lesionfast.Threshold(preparation=lesionfast.Preparation(size=256))
    >>> lesionfast.score(lesionfast.segment(image, finer).mask, truth).jaccard > 0.8
    True
    """

    size: Annotated[int, Range(32, 1024)] = 128
    hair: Annotated[float, Range(0, 0.1)] = 0.016
    smoothing: Annotated[float, Range(0, 0.1)] = 0.0095

    @property
    def short_side(self) -> int:
        return round(_SIDE_SHARE * self.size)

    def overview(
        self, photo: Photo, picture: Box, hints: Hints, thumbnail: Thumbnail | None = None
    ) -> Overview | None:
        """None if no pixel is left to look at. A `thumbnail` of the right size saves making one."""
        part = photo.cropped(picture)
        is_wide = part.shape[0] <= part.shape[1]
        shape = (self.short_side, self.size) if is_wide else (self.size, self.short_side)
        if thumbnail is None or thumbnail.planes.shape[1:] != shape or photo.valid is not None:
            planes, valid = bridge_gaps(*part.resized(shape))
        else:
            planes, valid = thumbnail.planes, np.ones(shape, bool)
        valid = valid & ~find_frame(planes, valid, max(self.size // _FRAME_MARGINS_A_SIDE, 1))
        if not valid.any():
            return None
        clean = remove_lines(planes, round(self.hair * self.size / 2))
        skin = fit_skin(clean, valid)
        return Overview(
            picture, planes, valid, skin, self._focus(clean, valid, skin, picture, hints)
        )

    def _focus(
        self, planes: Planes, valid: Mask, skin: Surface, picture: Box, hints: Hints
    ) -> Focus:
        if hints.box is not None:
            return Focus.in_box(hints.box, picture)
        sigma = self.smoothing * self.size
        grid = Grid.whole(valid.shape)
        contrast = pigment_contrast(planes, valid, skin, grid, sigma, _OVERVIEW_INK)
        if hints.point is None:
            return find_focus(contrast, valid)
        row, column = hints.point
        pixel = Focus.in_box((row, column, row + 1, column + 1), picture)
        return find_focus_at(contrast, valid, pixel.centre)

    def close_up(
        self, photo: Photo, overview: Overview, window: Box, long_side: int
    ) -> PreparedImage | None:
        """A window of the photograph at a working size, or None if it is blank."""
        part = photo.cropped(window)
        shape = scaled_shape(part.shape, long_side)
        top, left, _, _ = overview.picture
        grid = Grid.of(shape, _shifted(window, -top, -left), overview.picture_shape)
        colours, valid = _with_overview(*part.resized(shape), overview, grid)

        magnification = long_side / max(part.shape) * max(overview.picture_shape) / self.size
        side = self.size * magnification**_MAGNIFICATION_EXPONENT
        planes = remove_lines(colours, round(self.hair * side / 2))
        sigma = _WINDOW_SMOOTHING * self.smoothing * side
        contrast = pigment_contrast(planes, valid, overview.skin, grid, sigma, _WINDOW_INK)

        focused = apply_focus(contrast, valid, grid, overview.focus, second_pass(overview.focus))
        if np.count_nonzero(focused.counts) < 2:
            return None
        return PreparedImage(window, colours, planes, valid, contrast, *focused)


def _with_overview(
    planes: Planes, valid: Mask, overview: Overview, grid: Grid
) -> tuple[Planes, Mask]:
    """The overview says which pixels of the window count, and fills its gaps and flat margins."""
    if overview.valid.all() and valid.all() and not grid.leaves_picture:
        return planes, valid
    height, width = overview.valid.shape
    rows = (grid.rows * height).astype(np.intp).clip(0, height - 1)
    columns = (grid.columns * width).astype(np.intp).clip(0, width - 1)
    in_picture = grid.in_picture()
    is_seen = valid & in_picture
    if not is_seen.all():
        planes = np.where(is_seen, planes, overview.planes.take(rows, 1).take(columns, 2))
    return planes, overview.valid.take(rows, 0).take(columns, 1) & in_picture


def _shifted(box: Box, down: int, right: int) -> Box:
    return box[0] + down, box[1] + right, box[2] + down, box[3] + right


def remove_lines(planes: Planes, radius: int) -> Planes:
    """Close over dark hair and ruler marks, then open away bright glints of half that width."""
    output = np.empty(planes.shape, np.uint8)
    lines.close_and_open(planes, radius, radius // 2, output)
    return output
