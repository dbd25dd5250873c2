"""Turning the pigment contrast into a grey image and a histogram that centre on the lesion.

There are two passes: one round the image's centre, and one round what stood out there. The second
holds about as much lesion as skin, so its histogram has the two peaks that the papers assume,
however small the lesion and wherever it lies. Unless a comment says otherwise, the constants are
empirical.
"""

from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from lesionfast.core.types import Field, Mask, Planes, Shape, Weights
from lesionfast.methods.shared.prepared import PreparedImage
from lesionfast.ops.histogram import LIGHTEST_THRESHOLD, Window, otsu, weigh_values

# The histogram of the contrast covers optical densities up to about 2.5.
_CONTRAST_BINS = 1024
_BINS_PER_DENSITY = 400
#: A lower contrast is not stretched, so that noise stays faint.
_FAINTEST_CONTRAST = 0.05
#: The first pass's grey for a quarter of the strong contrast: 254 / (1 + 1/4). Its threshold is at
#: most this, since round a tiny lesion Otsu's would split the skin's own mottling.
_QUARTER_CONTRAST = 203
#: Added to every window's sigma, in image sides, so that even a speck's window holds some skin.
_LEAST_SIGMA = 0.03

# The larger a lesion, the darker its core is than its rim, so the knee falls as its area grows.
_KNEE_AT_UNIT_AREA = 0.4
_KNEE_EXPONENT = 0.3
_KNEE_LIMITS = (0.6, 3)
_LEAST_AREA = 1e-6  # A line of pixels has none.


class Focus(NamedTuple):
    """An upright ellipse where the lesion is thought to be, in fractions of the image's sides."""

    centre: tuple[float, float]
    radii: tuple[float, float]

    @classmethod
    def of(cls, mask: Mask) -> Self:
        """The ellipse with a mask's centroid and variances."""
        row, row_radius = _centre_and_radius(mask.sum(axis=1))
        column, column_radius = _centre_and_radius(mask.sum(axis=0))
        return cls((row, column), (row_radius, column_radius))

    def window(self, shape: Shape, width: float) -> Window:
        """A Gaussian over the ellipse, with a sigma of `width` radii and a little more."""
        profiles = []
        for size, centre, radius in zip(shape, self.centre, self.radii, strict=True):
            sigma = width * radius + _LEAST_SIGMA
            profile = np.exp(-0.5 * ((_pixel_centres(size) - centre) / sigma) ** 2)
            profiles.append(profile.astype(np.float32))
        return profiles[0], profiles[1]

    def weights(self, shape: Shape, width: float) -> Weights:
        """The window, rounded to whole numbers from 1 to 255."""
        rows, columns = ((254 * side + 1.5).astype(np.int64) for side in self.window(shape, width))
        return rows, columns


class FocusPass(NamedTuple):
    """The settings of one pass. Widths are sigmas, in radii of the focus."""

    #: The contrast fades away from the focus over this width,
    fade_width: float
    #: but keeps at least this share.
    fade_floor: float
    #: The histograms weigh pixels with a window of this width.
    histogram_width: float
    #: The quantile of the contrast that counts as strong.
    strong_quantile: float
    #: The multiple of the strong contrast that becomes middle grey. The curve flattens above it, so
    #: a lesion's pale rim is not split from a dark core.
    knee: float


#: Photographers put the lesion near the centre, so the first pass favours it, but only mildly.
IMAGE_CENTRE = Focus(centre=(0.5, 0.5), radii=(0.09, 0.09))
FIRST_PASS = FocusPass(
    fade_width=3, fade_floor=0.4, histogram_width=3, strong_quantile=0.999, knee=1
)


def second_pass(focus: Focus) -> FocusPass:
    """The settings round a lesion that the first pass found."""
    area = focus.radii[0] * focus.radii[1] + _LEAST_AREA
    knee = float(np.clip(_KNEE_AT_UNIT_AREA / area**_KNEE_EXPONENT, *_KNEE_LIMITS))
    return FocusPass(
        fade_width=2, fade_floor=0, histogram_width=1.8, strong_quantile=0.95, knee=knee
    )


def focus_on_lesion(planes: Planes, valid: Mask, contrast: Field) -> PreparedImage:
    """Both passes, or only the first if that finds nothing."""
    first = apply_focus(planes, valid, contrast, IMAGE_CENTRE, FIRST_PASS)
    rough = first.region(min(otsu(first.counts), _QUARTER_CONTRAST))
    if not rough.area:
        return first
    focus = Focus.of(rough.to_mask())
    return apply_focus(planes, valid, contrast, focus, second_pass(focus))


def apply_focus(
    planes: Planes, valid: Mask, contrast: Field, focus: Focus, settings: FocusPass
) -> PreparedImage:
    """One pass: fade the contrast away from the focus, map it to grey, and count the levels."""
    fade = np.outer(*focus.window(valid.shape, settings.fade_width))
    faded = contrast * (settings.fade_floor + (1 - settings.fade_floor) * fade)

    window = focus.window(valid.shape, settings.histogram_width)
    cumulative = np.cumsum(weigh_values(faded * _BINS_PER_DENSITY, valid, window, _CONTRAST_BINS))
    strong_bin = np.searchsorted(cumulative, settings.strong_quantile * cumulative[-1])
    strong = max(strong_bin / _BINS_PER_DENSITY, _FAINTEST_CONTRAST)

    knee = np.float32(settings.knee * strong)
    # With the half added, cutting off the fraction rounds to the nearest level.
    levels = LIGHTEST_THRESHOLD * knee / (faded + knee) + np.float32(0.5)
    return PreparedImage(
        planes,
        valid,
        contrast,
        grey=levels.astype(np.uint8),
        counts=weigh_values(levels, valid, window),
        weights=focus.weights(valid.shape, 1),
        window=window,
    )


def _centre_and_radius(counts: NDArray[np.int64]) -> tuple[float, float]:
    """Along one axis. An ellipse's radius is twice its standard deviation."""
    places = _pixel_centres(counts.size)
    shares = counts / counts.sum()
    centre = shares @ places
    return centre, 2 * np.sqrt(shares @ (places - centre) ** 2)


def _pixel_centres(size: int) -> NDArray[np.float64]:
    return (np.arange(size) + 0.5) / size
