"""Finding where the lesion is, and making a grey image and a histogram that centre on it."""

from typing import NamedTuple

import numpy as np

from lesionfast.reference.margins import Window
from lesionfast.reference.stages import Array, stage
from lesionfast.reference.threshold import Weights, filtered, histogram, otsu

#: The centres of an image's rows and columns, in fractions of the whole picture's sides.
Grid = tuple[Array, Array]
#: The grey image, its histogram, that histogram's weights, and those for choosing among regions.
Focused = tuple[Array, Array, Weights, Weights]

_BINS_PER_DENSITY = 400
_FAINTEST = 0.05  # A lower contrast is not stretched.
_USUAL = 0.4  # The contrast of an ordinary mole.
_FIFTH_CONTRAST = 212  # The first pass's grey level for a fifth of the strongest contrast.


class FocusPass(NamedTuple):
    """How the contrast is turned into a grey image. Widths are in radii of the focus."""

    fade_width: float
    #: How much of the contrast is left far from the focus.
    fade_floor: float
    histogram_width: float
    #: Added to every sigma, in sides of the picture.
    least_sigma: float
    #: The quantile that counts as a strong contrast.
    strong_quantile: float
    #: The multiple of that contrast which becomes middle grey.
    knee: float
    #: The power with which middle grey follows the strong contrast.
    adaptation: float


def whole_grid(shape: tuple[int, ...]) -> Grid:
    rows, columns = ((np.arange(size) + 0.5) / size for size in shape)
    return rows, columns


def window_grid(shape: tuple[int, ...], window: Window, picture: tuple[int, ...]) -> Grid:
    rows, columns = (
        (span.start + (span.stop - span.start) * places) / size
        for span, places, size in zip(window, whole_grid(shape), picture, strict=True)
    )
    return rows, columns


def find_ellipse(contrast: Array, valid: Array) -> tuple[Array, Array]:
    """The first pass: the centre and radii of what stands out, with a bias to the middle."""
    settings = FocusPass(
        fade_width=2.6,
        fade_floor=0.3,
        histogram_width=3.7,
        least_sigma=0.03,
        strong_quantile=0.999,
        knee=1.1,
        adaptation=1,
    )
    middle = np.array([0.5, 0.5])
    grid = whole_grid(valid.shape)
    grey, counts, _, weights = _apply(contrast, valid, grid, middle, np.full(2, 0.09), settings)
    dark = grey <= min(otsu(counts), _FIFTH_CONTRAST)
    rough = filtered(dark & valid, np.outer(*weights))
    centre, radii = ellipse_of(rough) if rough.any() else (middle, np.full(2, 0.25))
    return centre, radii


def window_round(centre: Array, radii: Array, shape: tuple[int, ...]) -> Window:
    """The ellipse, and skin all round it."""
    reach = 2.3 * radii + 0.04
    top, left = np.floor((centre - reach).clip(0) * shape).astype(int).tolist()
    bottom, right = np.ceil((centre + reach).clip(0, 1) * shape).astype(int).tolist()
    return np.s_[top:bottom, left:right]


def second_pass(contrast: Array, valid: Array, grid: Grid, centre: Array, radii: Array) -> Focused:
    """In the window. A large lesion's core is much darker than its rim, so its knee is lower."""
    settings = FocusPass(
        fade_width=1.9,
        fade_floor=0,
        histogram_width=1.85,
        least_sigma=0.04,
        strong_quantile=0.96,
        knee=float(np.clip(0.43 / (radii[0] * radii[1] + 1e-6) ** 0.27, 0.7, 3)),
        adaptation=0.2,
    )
    return _apply(contrast, valid, grid, centre, radii, settings)


def _apply(
    contrast: Array, valid: Array, grid: Grid, centre: Array, radii: Array, settings: FocusPass
) -> Focused:
    levels, weights, nearness = grey_levels(contrast, valid, grid, centre, radii, settings)
    grey = np.floor(levels + 0.5).astype(np.uint8)
    rows, columns = (np.floor(side + 0.5).astype(np.int64) for side in weights)
    return grey, weighted_histogram(grey, valid, nearness), nearness, (rows, columns)


@stage
def grey_levels(
    contrast: Array, valid: Array, grid: Grid, centre: Array, radii: Array, settings: FocusPass
) -> tuple[Array, Weights, Weights]:
    """The grey image and the regions' weights, both unrounded, and the histogram's weights."""

    def bells(width: float) -> Weights:
        rows, columns = (
            np.exp(-(((places - middle) / (width * radius + settings.least_sigma)) ** 2) / 2)
            for places, middle, radius in zip(grid, centre, radii, strict=True)
        )
        return rows, columns

    floor = settings.fade_floor
    faded = contrast * (floor + (1 - floor) * np.outer(*bells(settings.fade_width)))
    nearness = bells(settings.histogram_width)
    bins = np.floor(faded * _BINS_PER_DENSITY).clip(0, 1023)
    strong_bin = np.quantile(
        bins, settings.strong_quantile, weights=np.outer(*nearness) * valid, method="inverted_cdf"
    )
    strong = max(strong_bin / _BINS_PER_DENSITY, _FAINTEST)
    middle_grey = settings.knee * _USUAL * (strong / _USUAL) ** settings.adaptation
    rows, columns = (254 * bell + 1 for bell in bells(1))
    return 254 / (1 + faded / middle_grey), (rows, columns), nearness


@stage
def weighted_histogram(grey: Array, valid: Array, nearness: Weights) -> Array:
    return histogram(grey, np.outer(*nearness) * valid)


@stage
def ellipse_of(mask: Array) -> tuple[Array, Array]:
    """A mask's centroid and twice its standard deviations, in fractions of the image's sides."""
    points = (np.argwhere(mask) + 0.5) / mask.shape
    return points.mean(axis=0), 2 * points.std(axis=0)
