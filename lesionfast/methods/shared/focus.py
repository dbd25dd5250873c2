"""Finding where the lesion is, and making a grey image and a histogram that centre on it.

There are two passes: one over the whole picture, and one over a window round what stood out there.
The second holds about as much lesion as skin, so its histogram has the two peaks that the papers
assume, however small the lesion and wherever it lies. Unless a comment says otherwise, the
constants are empirical.
"""

import math
from typing import NamedTuple, Self

import numpy as np

from lesionfast.core.outline import Outline
from lesionfast.core.types import Box, Field, Grey, Mask, Shape, Weights
from lesionfast.methods.shared.grid import Grid
from lesionfast.ops.histogram import LIGHTEST_THRESHOLD, Counts, Window, otsu, weigh_values
from lesionfast_kernels import pieces, pigment

# The histogram of the contrast covers optical densities up to about 2.5.
_CONTRAST_BINS = 1024
_BINS_PER_DENSITY = 400
#: A lower contrast is not stretched, so that noise stays faint.
_FAINTEST_CONTRAST = 0.05
#: That of an ordinary mole.
_USUAL_CONTRAST = 0.4
#: The first pass's grey for a fifth of the strong contrast: 254 / (1 + 1/5). Its threshold is at
#: most this, since round a tiny lesion Otsu's would split the skin's own mottling.
_FIFTH_CONTRAST = 212

# The larger a lesion, the darker its core is than its rim, so the knee falls as its area grows.
_KNEE_AT_UNIT_AREA = 0.43
_KNEE_EXPONENT = 0.27
_KNEE_LIMITS = (0.7, 3)
_LEAST_AREA = 1e-6  # A line of pixels has none.

# The window reaches so many radii from the focus's centre, and this share of a side further.
_WINDOW_RADII = 2.3
_WINDOW_PADDING = 0.04


class Focus(NamedTuple):
    """An upright ellipse where the lesion is thought to be, in fractions of the picture's sides."""

    centre: tuple[float, float]
    radii: tuple[float, float]

    @classmethod
    def of(cls, region: Outline) -> Self:
        """The ellipse with a region's centroid and variances. A radius is two deviations."""
        row, column, row_variance, column_variance = pieces.moments(region.runs)
        height, width = region.shape
        centre = (row + 0.5) / height, (column + 0.5) / width
        radii = 2 * math.sqrt(row_variance) / height, 2 * math.sqrt(column_variance) / width
        return cls(centre, radii)

    @classmethod
    def in_box(cls, box: Box, picture: Box) -> Self:
        """The ellipse that fills a box. Its centre is moved into the picture if need be."""
        first, last = (np.reshape(box, (2, 2)) - picture[:2]) / np.subtract(
            picture[2:], picture[:2]
        )
        row, column = ((first + last) / 2).clip(0, 1).tolist()
        row_radius, column_radius = ((last - first) / 2).tolist()
        return cls((row, column), (row_radius, column_radius))

    def window(self, shape: Shape) -> Box:
        """The part of a picture that holds the ellipse, and skin all round it."""
        firsts, lasts = [], []
        for size, centre, radius in zip(shape, self.centre, self.radii, strict=True):
            reach = _WINDOW_RADII * radius + _WINDOW_PADDING
            firsts.append(math.floor(max(centre - reach, 0) * size))
            lasts.append(math.ceil(min(centre + reach, 1) * size))
        return firsts[0], firsts[1], lasts[0], lasts[1]

    def bells(self, grid: Grid, width: float, least_sigma: float) -> Window:
        """A Gaussian over the ellipse, with a sigma of `width` radii and `least_sigma` more."""
        rows, columns = (
            pigment.bell(places, centre, width * radius + least_sigma)
            for places, centre, radius in zip(grid, self.centre, self.radii, strict=True)
        )
        return rows, columns


class FocusPass(NamedTuple):
    """The settings of one pass. Widths are sigmas, in radii of the focus."""

    #: The contrast fades away from the focus over this width,
    fade_width: float
    #: but keeps at least this share.
    fade_floor: float
    #: The histograms weigh pixels with a window of this width.
    histogram_width: float
    #: Added to every sigma, in sides of the picture, so that even a speck has skin round it.
    least_sigma: float
    #: The quantile of the contrast that counts as strong.
    strong_quantile: float
    #: The multiple of the strong contrast that becomes middle grey. The curve flattens above it, so
    #: a lesion's pale rim is not split from a dark core.
    knee: float
    #: How far middle grey follows the strong contrast, as an exponent. Below 1, a dark lesion is
    #: outlined more loosely, and a faint one more tightly.
    adaptation: float


class Focused(NamedTuple):
    """What one pass gives."""

    #: The contrast near the lesion, dark on light like a luminance, from 0 to 254.
    grey: Grey
    #: The histogram of `grey` near the lesion.
    counts: Counts
    #: The weights of `counts`.
    nearness: Window
    #: Which pixels count most when choosing among regions: whole numbers from 1 to 255.
    weights: Weights


#: Photographers put the lesion near the centre, so the first pass favours it, but only mildly.
IMAGE_CENTRE = Focus(centre=(0.5, 0.5), radii=(0.09, 0.09))
FIRST_PASS = FocusPass(
    fade_width=2.6,
    fade_floor=0.3,
    histogram_width=3.7,
    least_sigma=0.03,
    strong_quantile=0.999,
    knee=1.1,
    adaptation=1,
)
#: For a clicked lesion that the first pass has missed beside a darker one.
NARROW_PASS = FIRST_PASS._replace(fade_width=0.7, fade_floor=0, histogram_width=0.7)
#: Where nothing stands out, its window is the whole picture.
NO_FOCUS = Focus(centre=(0.5, 0.5), radii=(0.25, 0.25))


def second_pass(focus: Focus) -> FocusPass:
    """The settings round a lesion that the first pass found."""
    area = focus.radii[0] * focus.radii[1] + _LEAST_AREA
    least_knee, most_knee = _KNEE_LIMITS
    knee = min(max(_KNEE_AT_UNIT_AREA / area**_KNEE_EXPONENT, least_knee), most_knee)
    return FocusPass(
        fade_width=1.9,
        fade_floor=0,
        histogram_width=1.85,
        least_sigma=0.04,
        strong_quantile=0.96,
        knee=knee,
        adaptation=0.2,
    )


def find_focus(contrast: Field, valid: Mask) -> Focus:
    """Round the piece that stands out most near the picture's centre."""
    dark, weights = _standing_out(contrast, valid, IMAGE_CENTRE, FIRST_PASS)
    return _focus_of(dark.heaviest_piece(weights))


def find_focus_at(contrast: Field, valid: Mask, place: tuple[float, float]) -> Focus:
    """Round the piece that stands out at a place, or nearest to it."""
    row, column = (
        min(int(at * size), size - 1) for at, size in zip(place, valid.shape, strict=True)
    )
    for settings in (FIRST_PASS, NARROW_PASS):
        dark, _ = _standing_out(contrast, valid, IMAGE_CENTRE._replace(centre=place), settings)
        piece = _nearest_piece(dark, row, column).filled()
        if piece.to_mask()[row, column]:
            break
    return _focus_of(piece)


def apply_focus(
    contrast: Field, valid: Mask, grid: Grid, focus: Focus, settings: FocusPass
) -> Focused:
    """One pass: fade the contrast away from the focus, map it to grey, and count the levels."""
    fade = focus.bells(grid, settings.fade_width, settings.least_sigma)
    faded = pigment.fade(contrast, *fade, float(settings.fade_floor), float(_BINS_PER_DENSITY))

    nearness = focus.bells(grid, settings.histogram_width, settings.least_sigma)
    cumulative = weigh_values(faded, valid, nearness, _CONTRAST_BINS).cumsum()
    strong_bin = int(cumulative.searchsorted(settings.strong_quantile * cumulative[-1]))
    strong = max(strong_bin / _BINS_PER_DENSITY, _FAINTEST_CONTRAST)

    adapted = _USUAL_CONTRAST * (strong / _USUAL_CONTRAST) ** settings.adaptation
    knee = settings.knee * adapted * _BINS_PER_DENSITY
    # With the half added, cutting off the fraction rounds to the nearest level.
    levels = LIGHTEST_THRESHOLD * knee / (faded + knee) + 0.5
    rows, columns = (
        (254 * side + 1.5).astype(np.int64) for side in focus.bells(grid, 1, settings.least_sigma)
    )
    counts = weigh_values(levels, valid, nearness)
    return Focused(levels.astype(np.uint8), counts, nearness, (rows, columns))


def _standing_out(
    contrast: Field, valid: Mask, focus: Focus, settings: FocusPass
) -> tuple[Outline, Weights]:
    """The pixels that a first pass takes for lesion, and its weights for choosing among them."""
    focused = apply_focus(contrast, valid, Grid.whole(valid.shape), focus, settings)
    threshold = min(otsu(focused.counts), _FIFTH_CONTRAST)
    return Outline.from_mask((focused.grey <= threshold) & valid), focused.weights


def _nearest_piece(outline: Outline, row: int, column: int) -> Outline:
    if not outline.area:
        return outline
    rows, starts, stops = outline.runs.T
    distances = np.hypot(rows - row, np.clip(column, starts, stops - 1) - column)
    labels = outline.pieces()
    return outline.select(labels == labels[distances.argmin()])


def _focus_of(piece: Outline) -> Focus:
    return Focus.of(piece.filled()) if piece.area else NO_FOCUS
