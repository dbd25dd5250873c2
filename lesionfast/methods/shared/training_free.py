"""What the three published methods share when they meet a real photograph."""

from abc import abstractmethod
from dataclasses import dataclass

import numpy as np

from lesionfast.core.errors import ParameterError
from lesionfast.core.flags import Flag
from lesionfast.core.outline import Outline
from lesionfast.core.photo import Photo
from lesionfast.methods.base import Detection, Hints, Method
from lesionfast.methods.shared.finishing import Finishing
from lesionfast.methods.shared.preparation import Preparation
from lesionfast.methods.shared.prepared import PreparedImage
from lesionfast.ops.histogram import otsu


@dataclass(frozen=True, kw_only=True)
class TrainingFree(Method):
    """A paper's core, between a preparation and a finishing that the paper's preset leaves out."""

    preparation: Preparation | None = Preparation()
    finishing: Finishing | None = Finishing()

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.finishing and not self.preparation:
            raise ParameterError("finishing needs a preparation; set both to None, or neither")

    @abstractmethod
    def find_in_photo(self, photo: Photo, hints: Hints) -> Detection:
        """The core on the photograph as it is."""

    @abstractmethod
    def find_in_prepared(self, prepared: PreparedImage) -> Detection:
        """The core on the prepared photograph, at the working size."""

    def find(self, photo: Photo, hints: Hints) -> Detection:
        if self.preparation is None:
            return self.find_in_photo(photo, hints)
        prepared = self.preparation.apply(photo)
        if prepared is None or np.count_nonzero(prepared.counts) < 2:
            return Detection(Outline.empty(photo.shape), (Flag.BLANK,))
        core = self.find_in_prepared(prepared)
        if self.finishing:
            outline = self.finishing.apply(core.outline, prepared.valid, photo.shape)
        else:
            outline = Outline.from_field(core.outline.to_mask() - np.float32(0.5), photo.shape)
        return Detection(
            outline,
            core.flags,
            lambda: prepared.stages() | core.stages() | {"region": core.outline.to_mask()},
        )


@dataclass(frozen=True, kw_only=True)
class PreparedOtsu(TrainingFree):
    """The shared steps with Otsu's threshold as their core: what each paper has to beat.

    Parameters
    ----------
    preparation, finishing
        The shared steps for real photographs. Only the finishing may be None.

    Examples
    --------
    >>> import lesionfast
    >>> from lesionfast.samples import draw_lesion
    >>> image, truth = draw_lesion()
    >>> result = lesionfast.segment(image, lesionfast.PreparedOtsu())
    >>> lesionfast.score(result.mask, truth).jaccard > 0.8
    True
    """

    def find_in_photo(self, photo: Photo, hints: Hints) -> Detection:
        raise ParameterError("PreparedOtsu needs a preparation")

    def find_in_prepared(self, prepared: PreparedImage) -> Detection:
        return Detection(prepared.region(otsu(prepared.counts)))
