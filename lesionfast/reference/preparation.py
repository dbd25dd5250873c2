"""The preparation that the training-free methods share."""

from typing import Any, NamedTuple

import numpy as np
from scipy import ndimage

from lesionfast.reference.photographs import gaussian, scaled_shape, shrink
from lesionfast.reference.stages import Array, stage
from lesionfast.reference.threshold import EIGHT, Weights, filtered, histogram, otsu

#: Added to levels before their logarithm, so that noise in the shadows stays small.
DENSITY_OFFSET = 20.0
_DARK_FRAME = 0.35  # Of the brightness that a tenth of the image exceeds.
_SAMPLES_A_SIDE = 40
_SKIN_STIFFNESS = [0, 0.002, 0.002, 0.02, 0.02, 0.06]  # For 1, x, y, x², y² and xy.
_BINS_PER_DENSITY = 400
_FAINTEST = 0.05  # A lower contrast is not stretched.
_QUARTER_CONTRAST = 203  # The first pass's grey level for a quarter of the strongest contrast.


class PreparedImage(NamedTuple):
    """A photograph at the working size, centred on its lesion."""

    planes: Array
    valid: Array
    #: The pigment near the lesion, dark on light.
    grey: Array
    #: The histogram of `grey`, weighted by `window`.
    counts: Array
    window: Weights
    #: Which pixels count most when choosing among regions.
    weights: Weights


class FocusPass(NamedTuple):
    """How the contrast is turned into a grey image. Widths are in radii of the focus."""

    fade_width: float
    #: How much of the contrast is left far from the focus.
    fade_floor: float
    histogram_width: float
    #: The quantile that counts as a strong contrast.
    strong_quantile: float
    #: The multiple of that contrast which becomes middle grey.
    knee: float


def prepare(rgb: Array, valid: Array, parameters: Any) -> PreparedImage | None:
    """For a `lesionfast.Preparation`. None if the photograph is blank, or all frame."""
    size = parameters.size
    planes, valid = shrink(rgb, valid, scaled_shape(valid.shape, size))
    valid = valid & ~find_frame(planes, valid, max(size // 64, 1))
    if not valid.any():
        return None
    planes = remove_lines(planes, round(parameters.hair * size / 2))
    skin = fit_skin(planes, valid)
    contrast = pigment_contrast(planes, valid, skin, parameters.smoothing * size)

    def apply(centre: Array, radii: Array, settings: FocusPass) -> PreparedImage:
        levels, weights, window = focus(contrast, valid, centre, radii, settings)
        grey = np.floor(levels + 0.5).astype(np.uint8)
        rows, columns = (np.floor(side + 0.5).astype(np.int64) for side in weights)
        counts = windowed_histogram(grey, valid, window)
        return PreparedImage(planes, valid, grey, counts, window, (rows, columns))

    # FocusPass round the image's centre, and then round what stood out there.
    first = FocusPass(
        fade_width=3, fade_floor=0.4, histogram_width=3, strong_quantile=0.999, knee=1
    )
    image = apply(np.array([0.5, 0.5]), np.array([0.09, 0.09]), first)
    dark = image.grey <= min(otsu(image.counts), _QUARTER_CONTRAST)
    rough = filtered(dark & valid, np.outer(*image.weights))
    if rough.any():
        centre, radii = ellipse_of(rough)
        knee = float(np.clip(0.4 / (radii[0] * radii[1] + 1e-6) ** 0.3, 0.6, 3))
        second = FocusPass(
            fade_width=2, fade_floor=0, histogram_width=1.8, strong_quantile=0.95, knee=knee
        )
        image = apply(centre, radii, second)
    return image if np.count_nonzero(image.counts) > 1 else None


@stage
def find_frame(planes: Array, valid: Array, margin: int) -> Array:
    """Dark pieces that reach the corners, if two or more corners are dark, grown by `margin`."""
    if not valid.any():
        return valid
    brightness = planes.max(axis=0)
    dark = brightness < _DARK_FRAME * np.quantile(brightness[valid], 0.9, method="inverted_cdf")
    pieces, _ = ndimage.label(dark, EIGHT)
    ends = (slice(margin), slice(-margin, None))
    corners = [pieces[rows, columns].ravel() for rows in ends for columns in ends]
    if sum(corner.any() for corner in corners) < 2:
        return np.zeros_like(valid)
    frame = dark & np.isin(pieces, corners)
    height, width = valid.shape
    if frame[height // 4 : -height // 4, width // 4 : -width // 4].any():
        # A dark lesion has joined the frame. They part at the ring with the most skin.
        offsets = np.indices(valid.shape).T - (np.array(valid.shape) - 1) / 2
        rings = np.linalg.norm(offsets, axis=-1).T.astype(int)
        frame &= rings >= min(np.unique(rings)[::-1], key=lambda ring: frame[rings == ring].mean())
    return np.asarray(ndimage.maximum_filter(frame & valid, 2 * margin + 1))


@stage
def remove_lines(planes: Array, radius: int) -> Array:
    """Close over dark hair, then open away bright glints of half that width."""
    hair = 2 * radius + 1
    glint = 2 * (radius // 2) + 1
    closed = ndimage.grey_closing(planes, (1, hair, hair), mode="nearest")
    return np.asarray(ndimage.grey_opening(closed, (1, glint, glint), mode="nearest"))


def _quadratic_terms(shape: tuple[int, ...]) -> Array:
    x, y = np.meshgrid(np.linspace(-1, 1, shape[1]), np.linspace(-1, 1, shape[0]))
    return np.stack([np.ones(shape), x, y, x**2, y**2, x * y], axis=-1)


def _skin_samples(valid: Array) -> Array:
    """The valid pixels on a grid that a flip maps onto itself, or all of them if it has few."""

    def lines(size: int) -> list[int]:
        half = [odd * size // (2 * _SAMPLES_A_SIDE) for odd in range(1, _SAMPLES_A_SIDE, 2)]
        return half + [size - 1 - line for line in half]

    rows, columns = map(lines, valid.shape)
    samples = [(row, column) for row in rows for column in columns if valid[row, column]]
    return np.transpose(samples if len(samples) >= _SAMPLES_A_SIDE else np.argwhere(valid))


@stage
def fit_skin(planes: Array, valid: Array) -> Array:
    """A robust quadratic fit to each channel's density, trusting outer, skin-like pixels most."""

    def median(values: Array) -> Array:
        return np.asarray(np.quantile(values, 0.5, axis=0, method="higher"))

    def in_deviations(values: Array) -> Array:
        return np.asarray(values / (1.48 * median(abs(values[outer])) + 0.003))

    rows, columns = _skin_samples(valid)
    terms = _quadratic_terms(valid.shape)[rows, columns]
    density = -np.log(planes[:, rows, columns].T + DENSITY_OFFSET)
    radius = np.sqrt(terms[:, 3] + terms[:, 4] + 1e-9)
    outer = radius**2 >= median(radius**2) - 1e-9
    trust = (radius / radius.max() / 0.6).clip(0, 1) ** 4
    residual = density - median(density[outer])
    for _ in range(3):
        darkness = in_deviations(residual @ [0.2, 0.3, 0.5])
        tint = in_deviations(residual[:, 2] - residual[:, 0])
        misfit = np.where(darkness > 0, darkness / 1.5, darkness / 3) ** 2 + (tint / 2) ** 2
        weight = trust / (1 + misfit) ** 2
        root = np.sqrt(weight / weight.sum())[:, None]
        design = np.vstack([root * terms, np.diag(np.sqrt(_SKIN_STIFFNESS))])
        surface = np.linalg.lstsq(design, np.vstack([root * density, np.zeros((6, 3))]))[0]
        residual = density - terms @ surface
    return np.transpose(surface)


@stage
def pigment_contrast(planes: Array, valid: Array, skin: Array, sigma: float) -> Array:
    """How much darker, browner or redder than the skin each pixel is, after smoothing."""
    expected = np.moveaxis(_quadratic_terms(valid.shape) @ skin.T, -1, 0)
    excess = (-np.log(planes + DENSITY_OFFSET) - expected) * valid
    red, green, blue = gaussian(excess, sigma)
    parts = np.array([0.4 * green + 0.6 * blue, (blue - red) / 2, green - red])
    return np.asarray(np.linalg.norm(parts.clip(0), axis=0))


@stage
def focus(
    contrast: Array, valid: Array, centre: Array, radii: Array, settings: FocusPass
) -> tuple[Array, Weights, Weights]:
    """The grey image and the regions' weights, both unrounded, and the histogram's window."""

    def bells(width: float) -> Weights:
        rows, columns = (
            np.exp(
                -((((np.arange(size) + 0.5) / size - middle) / (width * radius + 0.03)) ** 2) / 2
            )
            for size, middle, radius in zip(valid.shape, centre, radii, strict=True)
        )
        return rows, columns

    faded = contrast * (
        settings.fade_floor + (1 - settings.fade_floor) * np.outer(*bells(settings.fade_width))
    )
    window = bells(settings.histogram_width)
    bins = np.floor(faded * _BINS_PER_DENSITY).clip(0, 1023)
    strong_bin = np.quantile(
        bins, settings.strong_quantile, weights=np.outer(*window) * valid, method="inverted_cdf"
    )
    middle_grey = settings.knee * max(strong_bin / _BINS_PER_DENSITY, _FAINTEST)
    rows, columns = (254 * bell + 1 for bell in bells(1))
    return 254 / (1 + faded / middle_grey), (rows, columns), window


@stage
def windowed_histogram(grey: Array, valid: Array, window: Weights) -> Array:
    return histogram(grey, np.outer(*window) * valid)


@stage
def ellipse_of(mask: Array) -> tuple[Array, Array]:
    """A mask's centroid and twice its standard deviations, in fractions of the image's sides."""
    points = (np.argwhere(mask) + 0.5) / mask.shape
    return points.mean(axis=0), 2 * points.std(axis=0)
