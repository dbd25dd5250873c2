"""What the three published methods share when they meet a real photograph."""

from abc import abstractmethod
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from lesionfast.core.errors import ParameterError
from lesionfast.core.flags import Flag
from lesionfast.core.outline import Outline
from lesionfast.core.photo import Photo
from lesionfast.core.types import Box
from lesionfast.methods.base import Detection, Hints, Method
from lesionfast.methods.shared.finishing import Finishing
from lesionfast.methods.shared.preparation import Overview, Preparation
from lesionfast.methods.shared.prepared import PreparedImage
from lesionfast.network.prediction import Thumbnail


@dataclass(frozen=True, kw_only=True)
class TrainingFree(Method):
    """A paper's core, between a preparation and a finishing that the paper's preset leaves out."""

    accepts: ClassVar[frozenset[str]] = frozenset({"point", "box"})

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
        """The core on the prepared window, at the working size."""

    def find(self, photo: Photo, hints: Hints) -> Detection:
        if self.preparation is None and hints.point is None and hints.box is None:
            return self.find_in_photo(photo, hints)
        found = self._find_round_focus(photo, hints, hints.box)
        if hints.box is None or hints.point is None or _covers(found.outline, hints.point):
            return found
        # A box may hold several lesions, and the click then says which is meant.
        clicked = self._find_round_focus(photo, Hints(point=hints.point), hints.box)
        return clicked if _covers(clicked.outline, hints.point) else found

    def _find_round_focus(self, photo: Photo, hints: Hints, bounds: Box | None) -> Detection:
        thumbnail = Thumbnail.of(photo)
        shrunk, picture = thumbnail.within_margins(photo)
        # The papers' presets need the overview only to tell where a click or a box leads.
        overview = (self.preparation or Preparation()).overview(photo, picture, hints, shrunk)
        if overview is None:
            detection = _blank(photo)
        elif self.preparation is None:
            detection = self._find_in_window(photo, overview.window)
        else:
            detection = self._find_in_close_up(photo, overview, self.preparation)
        outline = detection.outline if bounds is None else detection.outline.clipped(bounds)
        return Detection(outline, detection.flags, detection.stages, thumbnail=thumbnail.planes)

    def _find_in_window(self, photo: Photo, window: Box) -> Detection:
        core = self.find_in_photo(photo.cropped(window), Hints())
        outline = core.outline.placed(window[:2], photo.shape)
        return Detection(outline, core.flags, lambda: core.stages() | {"window": window})

    def _find_in_close_up(
        self, photo: Photo, overview: Overview, preparation: Preparation
    ) -> Detection:
        window = overview.window
        prepared = preparation.close_up(photo, overview, window, preparation.short_side)
        if prepared is None:
            return _blank(photo)
        core = self.find_in_prepared(prepared)
        if self.finishing:
            outline = self.finishing.apply(core.outline, prepared.valid, window, photo.shape)
        else:
            field = core.outline.to_mask() - np.float32(0.5)
            outline = Outline.largest_in_field(field, photo.shape, window)
        return Detection(
            outline,
            core.flags,
            lambda: prepared.stages() | core.stages() | {"region": core.outline.to_mask()},
        )


def _covers(outline: Outline, point: tuple[int, int]) -> bool:
    row, column = point
    return outline.clipped((row, column, row + 1, column + 1)).area > 0


def _blank(photo: Photo) -> Detection:
    return Detection(Outline.empty(photo.shape), (Flag.BLANK,))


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
        return Detection(prepared.otsu_region())
