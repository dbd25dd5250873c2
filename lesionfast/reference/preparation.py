"""The preparation that the training-free methods share."""

from typing import Any, NamedTuple

import numpy as np
from scipy import ndimage

from lesionfast.reference import focus
from lesionfast.reference.focus import Grid
from lesionfast.reference.margins import Window, within_margins
from lesionfast.reference.photographs import gaussian, resize_valid, scaled_shape, shrink
from lesionfast.reference.stages import Array, stage
from lesionfast.reference.threshold import EIGHT, Weights

#: Added to levels before their logarithm, so that noise in the shadows stays small.
DENSITY_OFFSET = 20.0
_DARK_FRAME = 0.35  # Of the brightness that a tenth of the image exceeds.
_SAMPLES_A_SIDE = 24
_SKIN_STIFFNESS = [0, 0.0015, 0.0015, 0.015, 0.015, 0.04]  # For 1, x, y, x², y² and xy.


class PreparedImage(NamedTuple):
    """The window round a photograph's lesion, at the working size."""

    #: Where it lies in the photograph.
    window: Window
    colours: Array
    #: The colours without hair and glints.
    planes: Array
    valid: Array
    #: The pigment near the lesion, dark on light.
    grey: Array
    #: The histogram of `grey`, weighted by `nearness`.
    counts: Array
    nearness: Weights
    #: Which pixels count most when choosing among regions.
    weights: Weights


def prepare(rgb: Array, valid: Array, parameters: Any) -> PreparedImage | None:
    """For a `lesionfast.Preparation`. None if the photograph is blank, or all frame."""
    picture = within_margins(rgb, valid)
    rgb, valid = rgb[picture], valid[picture]
    size = parameters.size
    short = round(0.75 * size)

    # An overview gives the skin's colour, and the focus: an ellipse round what stands out.
    shape = (short, size) if valid.shape[0] <= valid.shape[1] else (size, short)
    overview, usable = shrink(rgb, valid, shape)
    usable = usable & ~find_frame(overview, usable, max(size // 64, 1))
    if not usable.any():
        return None
    planes = remove_lines(overview, round(parameters.hair * size / 2))
    skin = fit_skin(planes, usable)
    sigma = parameters.smoothing * size
    contrast = pigment_contrast(planes, usable, skin, focus.whole_grid(shape), sigma, 0.7)
    centre, radii = focus.find_ellipse(contrast, usable)

    # The window round the focus is read anew. The overview says which of its pixels count.
    window = focus.window_round(centre, radii, valid.shape)
    part = valid[window].shape
    colours, covered = resize_valid(rgb[window], valid[window], scaled_shape(part, short))
    grid = focus.window_grid(covered.shape, window, valid.shape)
    down, across = np.ix_((grid[0] * shape[0]).astype(int), (grid[1] * shape[1]).astype(int))
    colours = np.where(covered, colours, overview[:, down, across])
    usable = usable[down, across]

    magnification = short / max(part) * max(valid.shape) / size
    side = size * magnification**0.35
    planes = remove_lines(colours, round(parameters.hair * side / 2))
    sigma = 0.7 * parameters.smoothing * side
    contrast = pigment_contrast(planes, usable, skin, grid, sigma, 0)
    grey, counts, nearness, weights = focus.second_pass(contrast, usable, grid, centre, radii)
    if np.count_nonzero(counts) < 2:
        return None
    rows, columns = (
        slice(outer.start + inner.start, outer.start + inner.stop)
        for outer, inner in zip(picture, window, strict=True)
    )
    return PreparedImage((rows, columns), colours, planes, usable, grey, counts, nearness, weights)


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


def _quadratic_terms(grid: Grid) -> Array:
    x, y = np.meshgrid(2 * grid[1] - 1, 2 * grid[0] - 1)
    return np.stack([np.ones(x.shape), x, y, x**2, y**2, x * y], axis=-1)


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
    terms = _quadratic_terms(focus.whole_grid(valid.shape))[rows, columns]
    density = -np.log(planes[:, rows, columns].T + DENSITY_OFFSET)
    radius = np.sqrt(terms[:, 3] + terms[:, 4] + 1e-9)
    outer = radius**2 >= median(radius**2) - 1e-9
    trust = (radius / radius.max() / 0.5).clip(0, 1) ** 4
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
def pigment_contrast(
    planes: Array, valid: Array, skin: Array, grid: Grid, sigma: float, ink: float
) -> Array:
    """How much darker, browner or redder than the skin each pixel is, less any blue ink."""
    expected = np.moveaxis(_quadratic_terms(grid) @ skin.T, -1, 0)
    excess = (-np.log(planes + DENSITY_OFFSET) - expected) * valid
    red, green, blue = gaussian(excess, sigma)
    parts = np.array([0.35 * green + 0.65 * blue, blue - red, 1.5 * (green - red)])
    inkiness = (0.4 * red + 0.6 * green - 1.4 * blue.clip(0)).clip(0)
    return np.asarray((np.linalg.norm(parts.clip(0), axis=0) - ink * inkiness).clip(0))
