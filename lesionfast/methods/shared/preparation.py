"""The steps that make a real photograph look like the papers' chosen ones."""

from dataclasses import dataclass
from typing import Annotated

import numpy as np

from lesionfast.core.photo import Photo, scaled_shape
from lesionfast.core.types import Planes
from lesionfast.methods.parameters import Parameters, Range
from lesionfast.methods.shared.focus import focus_on_lesion
from lesionfast.methods.shared.frame import find_frame
from lesionfast.methods.shared.pigment import fit_skin, pigment_contrast
from lesionfast.methods.shared.prepared import PreparedImage
from lesionfast.ops.gaps import bridge_gaps
from lesionfast.ops.morphology import dilate, erode, square


@dataclass(frozen=True, kw_only=True)
class Preparation(Parameters):
    """Shrink, drop the frame, close over hair, measure pigment against skin, and focus on it.

    Parameters
    ----------
    size
        The long side of the working image, in pixels.
    hair
        Dark lines up to this wide, as a fraction of the long side, are closed over.
    smoothing
        The sigma of the contrast's smoothing, as a fraction of the long side.

    Examples
    --------
    >>> import lesionfast
    >>> from lesionfast.samples import draw_lesion
    >>> image, truth = draw_lesion(hairs=20)
    >>> finer = lesionfast.Threshold(preparation=lesionfast.Preparation(size=384))
    >>> lesionfast.score(lesionfast.segment(image, finer).mask, truth).jaccard > 0.8
    True
    """

    size: Annotated[int, Range(32, 1024)] = 256
    hair: Annotated[float, Range(0, 0.1)] = 0.016
    smoothing: Annotated[float, Range(0, 0.1)] = 0.006

    @property
    def frame_margin(self) -> int:
        return max(self.size // 64, 1)

    @property
    def hair_radius(self) -> int:
        return round(self.hair * self.size / 2)

    @property
    def sigma(self) -> float:
        return self.smoothing * self.size

    def apply(self, photo: Photo) -> PreparedImage | None:
        """The prepared image, or None if no pixel is left to look at."""
        planes, valid = bridge_gaps(*photo.resized(scaled_shape(photo.shape, self.size)))
        valid &= ~find_frame(planes, valid, self.frame_margin)
        if not valid.any():
            return None
        planes = remove_lines(planes, self.hair_radius)
        skin = fit_skin(planes, valid)
        contrast = pigment_contrast(planes, valid, skin, self.sigma)
        return focus_on_lesion(planes, valid, contrast)


def remove_lines(planes: Planes, radius: int) -> Planes:
    """Close over dark hair and ruler marks, then open away bright glints of half that width."""
    glint = radius // 2
    eroded = (erode(dilate(plane, square(radius)), square(radius + glint)) for plane in planes)
    return np.stack([dilate(plane, square(glint)) for plane in eroded])
