"""Pereira et al. (2019): a threshold sweep scored by the gradient across each border."""

from dataclasses import dataclass
from typing import Annotated, Any, NamedTuple, Self

import numpy as np

from lesionfast.core.flags import Flag
from lesionfast.core.outline import Outline
from lesionfast.core.photo import Photo
from lesionfast.core.types import Grey, Mask, Shape, Weights
from lesionfast.methods.base import Detection, Hints
from lesionfast.methods.parameters import Range
from lesionfast.methods.shared.prepared import PreparedImage
from lesionfast.methods.shared.training_free import TrainingFree
from lesionfast.methods.threshold.sweep import Sweep, sweep_thresholds
from lesionfast.ops.histogram import Counts, count_levels, first_best, two_means, two_peaks

_TIE = 1 - 1e-6  # Gradients are summed in single precision.


class Choice(NamedTuple):
    """The thresholds of HT and of the final mask."""

    sharpest: int
    chosen: int


@dataclass(frozen=True, kw_only=True)
class Threshold(TrainingFree):
    """Try every threshold between the histogram's peaks, and trade border sharpness against area.

    Parameters
    ----------
    peak_smoothing
        The sigma of the histogram's smoothing, in grey levels.
    min_area
        Regions below this fraction of the image are no candidates: a speck has the sharpest border.
    min_growth, max_growth
        The least and greatest area of a candidate, as multiples of the k-means region's.
    leak_penalty
        A region that swells quickly with the threshold is leaking into the skin. Its gradient is
        multiplied by exp(-leak_penalty * the growth of its log area per grey level).
    preparation, finishing
        The shared steps for real photographs, or None to work on the luminance as it is.

    Raises
    ------
    ParameterError
        If a value is out of range.

    References
    ----------
    Pereira et al., "Image Segmentation using Gradient-based Histogram Thresholding for Skin Lesion
    Delineation", BIOSTEC 2019, doi:10.5220/0007354100840091.

    Examples
    --------
    >>> import lesionfast
    >>> from lesionfast.samples import draw_lesion
    >>> image, truth = draw_lesion()
    >>> result = lesionfast.segment(image, lesionfast.Threshold(min_area=0.01))
    >>> lesionfast.score(result.mask, truth).jaccard > 0.8
    True
    """

    peak_smoothing: Annotated[float, Range(0, 40)] = 3.0
    min_area: Annotated[float, Range(0, 1)] = 0.0005
    min_growth: Annotated[float, Range(0, 1)] = 0.6
    max_growth: Annotated[float, Range(1, 1000)] | None = 1.55
    leak_penalty: Annotated[float, Range(0, 1000)] = 0.0

    @classmethod
    def paper(cls) -> Self:
        """The published steps, at the image's own resolution."""
        return cls(
            preparation=None,
            finishing=None,
            min_area=0.005,
            min_growth=0,
            max_growth=None,
        )

    def find_in_photo(self, photo: Photo, hints: Hints) -> Detection:
        grey = photo.luminance()
        counts = count_levels(grey, photo.valid)
        if np.count_nonzero(counts) < 2:
            return Detection(Outline.empty(photo.shape), (Flag.BLANK,))
        found = self._sweep(grey, counts, even_weights(photo.shape, edge=0), photo.valid)
        if found.outline.area:
            return found
        found = self._sweep(grey, counts, even_weights(photo.shape, edge=1), photo.valid)
        return Detection(found.outline, (Flag.EDGE_FALLBACK,), found.stages)

    def find_in_prepared(self, prepared: PreparedImage) -> Detection:
        return self._sweep(prepared.grey, prepared.counts, prepared.weights, prepared.valid)

    def _sweep(self, grey: Grey, counts: Counts, weights: Weights, valid: Mask | None) -> Detection:
        peaks = two_peaks(counts, self.peak_smoothing)
        clustered = two_means(counts, peaks)
        lowest, highest = min(peaks[0], clustered), min(max(peaks[1], clustered), 254)
        sweep = sweep_thresholds(grey, lowest, highest, weights, valid)
        choice = self.choose(sweep, peaks, clustered, grey.size)

        def stages() -> dict[str, Any]:
            curves = {name: getattr(sweep, name) for name in ("thresholds", "gradients", "areas")}
            picks = {"km": clustered} | ({"ht": choice.sharpest} if choice else {})
            return (
                {"grey": grey, "histogram": counts, "peaks": peaks, **curves}
                | {f"{name}_threshold": level for name, level in picks.items()}
                | {f"{name}_mask": sweep.region(level).to_mask() for name, level in picks.items()}
                | ({"threshold": choice.chosen} if choice else {})
            )

        if choice is None:
            return Detection(Outline.empty(grey.shape), stages=stages)
        return Detection(sweep.region(choice.chosen), stages=stages)

    def choose(
        self, sweep: Sweep, peaks: tuple[int, int], clustered: int, pixels: int
    ) -> Choice | None:
        """Eqs. 3 to 5, or None without candidates.

        HT is the candidate with the sharpest border, and KM the one at `clustered`. The choice
        maximises gradient times area, among borders as sharp as KM's with an area between the two.
        """
        levels, areas = sweep.thresholds, sweep.areas
        gradients = sweep.gradients
        if self.leak_penalty:
            gradients = gradients * np.exp(-self.leak_penalty * sweep.growth())
        km = clustered - levels[0]
        candidates = ((peaks[0] <= levels) & (levels <= peaks[1])) | (levels == clustered)
        candidates &= (areas >= self.min_area * pixels) & ~np.isnan(gradients)
        if candidates[km]:
            candidates &= areas >= self.min_growth * areas[km]
            candidates &= areas <= (self.max_growth or np.inf) * areas[km]
        if not candidates.any():
            return None
        ht = first_best(np.where(candidates, gradients, -1), _TIE)
        if not candidates[km]:
            return Choice(int(levels[ht]), int(levels[ht]))
        least, most = sorted(areas[[ht, km]])
        candidates &= (gradients >= _TIE * gradients[km]) & (least <= areas) & (areas <= most)
        best = first_best(np.where(candidates, gradients * areas, -1), _TIE)
        return Choice(int(levels[ht]), int(levels[best]))


def even_weights(shape: Shape, edge: int) -> Weights:
    """Every pixel weighs one; an `edge` of zero drops the regions that touch the image's edge."""
    rows, columns = np.ones(shape[0], np.int64), np.ones(shape[1], np.int64)
    rows[[0, -1]] = columns[[0, -1]] = edge
    return rows, columns
