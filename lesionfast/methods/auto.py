"""A small U-Net."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated, Any, ClassVar, NamedTuple

import numpy as np

from lesionfast.core.flags import Flag, Quality
from lesionfast.core.outline import Outline
from lesionfast.core.photo import Photo
from lesionfast.core.types import Box, Field, Mask, Shape
from lesionfast.methods.base import Detection, Hints, Method
from lesionfast.methods.parameters import Range
from lesionfast.network.prediction import Prediction, Thumbnail
from lesionfast.network.weights import load_weights

SMALL = 0.14  # A lesion that spans less of the image than this gets a closer look.
_CLOSE_UP = 0.3  # How much of that look it then spans.
_LEAST_SIDE = 64


@dataclass(frozen=True, kw_only=True)
class Auto(Method):
    """The network's probabilities, averaged over flips, and outlined at full size.

    Parameters
    ----------
    weights
        A file or folder that `train` made, or None for the shipped weights.
    flips
        How many flipped views are averaged. With four, a flipped image gives the flipped mask.
    threshold
        The least probability of a lesion pixel.
    zoom
        Whether a small lesion gets a second, closer look.
    """

    accepts: ClassVar[frozenset[str]] = frozenset({"init"})

    weights: str | Path | None = None
    flips: Annotated[int, Range(1, 4)] = 4
    threshold: Annotated[float, Range(0.01, 0.99)] = 0.5
    zoom: bool = True

    def identity(self) -> dict[str, Any]:
        return super().identity() | {"weights": load_weights(self.weights).digest}

    def find(self, photo: Photo, hints: Hints) -> Detection:
        meant = None
        if hints.init is not None:
            from lesionfast.methods.snake.starts import marked_region

            meant = marked_region(hints.init, photo.shape)
        whole = self._look(photo, None, meant)
        if meant and not whole.outline.overlap(meant):
            # The network favours one lesion, so show it little but the one that is meant.
            closer = self._look(photo, _window(meant, least_share=0.4), meant)
            if closer.outline.overlap(meant):
                return closer
        if not (self.zoom and (window := _window(whole.outline, most_span=SMALL))):
            return whole
        closer = self._look(photo, window, whole.outline)
        if not (closer.outline.area and closer.appraisal and whole.appraisal):
            return whole
        # Only the whole view can see other lesions.
        appraisal = closer.appraisal._replace(flags=whole.appraisal.flags)
        return Detection(closer.outline, (), closer.stages, appraisal)

    def _look(self, photo: Photo, window: Box | None, meant: Outline | None) -> Detection:
        weights, window = load_weights(self.weights), window or (0, 0, *photo.shape)
        glance = Prediction.at(Thumbnail.of(photo.cropped(window)), weights.network, self.flips)
        if not glance.inputs.any():
            return Detection(Outline.empty(photo.shape), (Flag.BLANK,))
        marked = meant.touched(glance.valid.shape, window) if meant else None
        region = self.choose(glance.probability, marked)
        judged = glance.appraise(region, weights.calibration[0])
        finding = CoarseDetection(self.field(glance.probability, region), window, judged).finding(
            photo.shape
        )
        return replace(
            finding, stages=lambda: {"probability": glance.probability, "window": window}
        )

    def choose(self, probability: Field, meant: Mask | None = None) -> Mask:
        """The largest likely piece, or the one nearest to what is meant, with its holes filled."""
        likely = Outline.from_mask(probability > self.threshold)
        if meant is None or not meant.any():
            return likely.heaviest_piece().filled().to_mask()
        return likely.piece_nearest(meant).filled().to_mask()

    def field(self, probability: Any, region: Any, xp: Any = np) -> Any:
        """Log odds above the threshold, which interpolate more evenly than probabilities do."""
        clipped = probability.clip(1e-3, 1 - 1e-3)
        odds = abs(xp.log(clipped / (1 - clipped) * (1 / self.threshold - 1)))
        return xp.where(region, odds, -odds)


class CoarseDetection(NamedTuple):
    """A look's outcome at the network's size, which is small enough to pass between processes."""

    field: Field
    window: Box
    appraisal: Quality
    is_blank: bool = False

    def finding(self, shape: Shape) -> Detection:
        top, left, bottom, right = self.window
        outline = (
            Outline.from_field(self.field, (bottom - top, right - left)).heaviest_piece().filled()
        )
        return Detection(
            outline.placed((top, left), shape),
            (Flag.BLANK,) * self.is_blank,
            appraisal=self.appraisal,
        )


def span(first: Any, last: Any, shape: Any, xp: Any = np) -> Any:
    """How much of the image a box spans, from its corners, along its longer side."""
    return xp.amax((last - first) / shape, axis=-1)


def close_up(first: Any, last: Any, shape: Any, least_share: float, xp: Any = np) -> Any:
    """The window round a box, shaped like the image and within it."""
    share = xp.maximum(
        span(first, last, shape, xp) / _CLOSE_UP, _LEAST_SIDE / xp.amax(shape, axis=-1)
    )
    size = xp.asarray(xp.ceil(share.clip(least_share, 1)[..., None] * shape), dtype=xp.int64)
    size += (size + first + last) % 2 * (size < shape)  # So that it centres exactly.
    corner = xp.minimum(((first + last - size) // 2).clip(0), shape - size)
    return xp.concatenate([corner, corner + size], axis=-1)


def _window(lesion: Outline, least_share: float = 0, most_span: float = 2) -> Box | None:
    """None if there is no lesion, it spans too much, or the window would be the whole image."""
    (first, last), shape = np.reshape(lesion.bbox or (0, 0, 0, 0), (2, 2)), np.array(lesion.shape)
    if lesion.bbox is None or span(first, last, shape) >= most_span:
        return None
    top, left, bottom, right = close_up(first, last, shape, least_share).tolist()
    return None if (bottom - top, right - left) == lesion.shape else (top, left, bottom, right)
