"""`auto` on the CPU: predict, choose a piece, zoom in on a small one, and draw its outline."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated, Any, ClassVar

import numpy as np

from lesionfast.core.flags import Flag
from lesionfast.core.outline import Outline
from lesionfast.core.photo import Photo
from lesionfast.core.types import Box, Field, Mask
from lesionfast.methods.auto.detection import CoarseDetection
from lesionfast.methods.auto.pieces import Runs, merits
from lesionfast.methods.auto.zoom import close_up, is_partial, plan_zoom
from lesionfast.methods.base import Detection, Hints, Method
from lesionfast.methods.parameters import Range
from lesionfast.network.prediction import Prediction, Thumbnail
from lesionfast.network.weights import load_weights

#: The close-up of a mark spans at least this much of the image, since a click has no size.
_LEAST_SHARE_ROUND_MARK = 0.4
#: Probabilities stay this far from 0 and 1, where the log odds are infinite.
_LEAST_PROBABILITY = 1e-3


@dataclass(frozen=True, kw_only=True)
class Auto(Method):
    """The default method: a small U-Net's probabilities, outlined at full size.

    Parameters
    ----------
    weights
        A file or folder that `training.train` made, or None for the shipped weights.
    flips
        How many flipped views are averaged, from 1 to 4. With four, a flipped image gives the
        flipped mask.
    threshold
        The least probability of a lesion pixel.
    zoom
        Whether the network runs again on a close-up of a small lesion.

    Raises
    ------
    ParameterError
        If a value is out of range.

    Examples
    --------
    >>> import lesionfast
    >>> from lesionfast.samples import draw_lesion
    >>> image, truth = draw_lesion()
    >>> result = lesionfast.segment(image, lesionfast.Auto(flips=1))
    >>> lesionfast.score(result.mask, truth).jaccard > 0.8
    True
    """

    accepts: ClassVar[frozenset[str]] = frozenset({"init"})

    weights: str | Path | None = None
    flips: Annotated[int, Range(1, 4)] = 4
    threshold: Annotated[float, Range(0.01, 0.99)] = 0.5
    zoom: bool = True

    def identity(self) -> dict[str, Any]:
        return super().identity() | {"weights": load_weights(self.weights).digest}

    def find(self, photo: Photo, hints: Hints) -> Detection:
        mark = None
        if hints.init is not None:
            # Imported here, since splines would lengthen every start.
            from lesionfast.methods.shared.marks import marked_region

            mark = marked_region(hints.init, photo.shape)
        whole = self.find_in_window(photo, (0, 0, *photo.shape), mark)
        if mark is not None and not whole.outline.overlap(mark):
            at_mark = self.find_at_mark(photo, mark)
            if at_mark is not None:
                return at_mark
        return self.zoom_in(photo, whole) if self.zoom else whole

    def find_in_window(self, photo: Photo, window: Box, mark: Outline | None) -> Detection:
        """One pass of the network over a part of the photograph."""
        weights = load_weights(self.weights)
        thumbnail = Thumbnail.of(photo.cropped(window))
        prediction = Prediction.from_thumbnail(thumbnail, weights.network, self.flips)
        if not prediction.inputs.any():
            return Detection(Outline.empty(photo.shape), (Flag.BLANK,))
        probability = prediction.probability
        marked = None if mark is None else mark.touched(probability.shape, window)
        region = self.choose_piece(probability, marked)
        quality = prediction.quality(region, weights.own_calibration, self.threshold)
        coarse = CoarseDetection(self.signed_log_odds(probability, region), window, quality)
        stages = {"probability": probability, "window": window}
        return replace(coarse.at_full_size(photo.shape), stages=lambda: stages)

    def find_at_mark(self, photo: Photo, mark: Outline) -> Detection | None:
        """The lesion under a mark, if any. The network favours one lesion, so others are hidden."""
        shape = np.array(photo.shape)
        window = close_up(np.array(mark.bbox), shape, _LEAST_SHARE_ROUND_MARK)
        if not is_partial(window, shape):
            return None
        close = self.find_in_window(photo, tuple(window.tolist()), mark)
        return close if close.outline.overlap(mark) else None

    def zoom_in(self, photo: Photo, whole: Detection) -> Detection:
        """The same lesion from a close-up, if it is small and the close-up finds it again."""
        box = whole.outline.bbox or (0, 0, 0, 0)
        is_wanted, window = plan_zoom(np.array(box), np.array(photo.shape))
        if not is_wanted:
            return whole
        close = self.find_in_window(photo, tuple(window.tolist()), whole.outline)
        if not close.outline.area or close.quality is None or whole.quality is None:
            return whole
        # Only the whole view can see other lesions, so its flags stay.
        return replace(close, quality=close.quality._replace(flags=whole.quality.flags))

    def choose_piece(self, probability: Field, marked: Mask | None = None) -> Mask:
        """The largest likely piece, or the one nearest to a mark, with its holes filled."""
        likely = Outline.from_mask(probability > self.threshold)
        if not likely.runs.size:
            return likely.to_mask()
        pieces = likely.pieces()
        rows, starts, stops = likely.runs.T
        runs = Runs(0, rows, starts, stops, lambda values: np.bincount(pieces, values)[pieces])
        best_run = merits(runs, None if marked is None else marked[None]).argmax()
        return likely.select(pieces == pieces[best_run]).filled().to_mask()

    def signed_log_odds(self, probability: Any, region: Any, xp: Any = np) -> Any:
        """Log odds against the threshold: positive in the region, and negative outside it.

        They interpolate more evenly than probabilities do.
        """
        clipped = probability.clip(_LEAST_PROBABILITY, 1 - _LEAST_PROBABILITY)
        odds = clipped / (1 - clipped)
        log_odds = abs(xp.log(odds * (1 / self.threshold - 1)))
        return xp.where(region, log_odds, -log_odds)
