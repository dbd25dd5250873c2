"""The preparation and finishing that the methods share for real photographs."""

import numpy as np
from scipy import ndimage, sparse

from lesionfast.reference.threshold import EIGHT, Array, filtered, histogram, otsu


def resize(planes: Array, shape: tuple[int, int]) -> Array:
    """The exact mean under each new pixel, halves rounded up."""

    def overlaps(new: int, old: int) -> sparse.csr_array:
        targets, sources = np.arange(new + 1)[:, None] * old, np.arange(old + 1) * new
        lengths = np.minimum(targets[1:], sources[1:]) - np.maximum(targets[:-1], sources[:-1])
        return sparse.csr_array(lengths.clip(0))

    down, across, total = *map(overlaps, shape, planes.shape[1:]), planes[0].size
    sums = np.stack([down @ plane @ across.T for plane in planes])
    return np.asarray((2 * sums + total) // (2 * total), np.uint8)


def resize_valid(rgb: Array, valid: Array, shape: tuple[int, int]) -> tuple[Array, Array]:
    planes = resize(np.moveaxis(rgb, -1, 0) * valid, shape)
    (cover,) = resize(255 * valid[None], shape)
    means = (planes * (255 / cover.clip(1)) + 0.5).clip(0, 255)
    return means.astype(np.uint8, order="C"), np.ascontiguousarray(cover > 127)


def bridge_gaps(planes: Array, valid: Array) -> tuple[Array, Array]:
    radius = max(max(valid.shape) // 16, 1)
    closed = ndimage.grey_closing(valid, 2 * radius + 1, mode="nearest")
    options = {"mode": "nearest", "truncate": 3, "axes": (-2, -1)}
    sums, shares = (
        ndimage.gaussian_filter(each / 1, radius / 2, **options) for each in (planes * valid, valid)
    )
    return np.where(closed & ~valid, sums / shares.clip(1e-30) + 0.5, planes).astype(
        np.uint8
    ), closed


def find_frame(planes: Array, valid: Array, margin: int) -> Array:
    brightness, (height, width) = planes.max(axis=0), valid.shape
    if not valid.any():
        return valid
    dark = brightness < 0.35 * np.quantile(brightness[valid], 0.9, method="inverted_cdf")
    pieces, _ = ndimage.label(dark, EIGHT)
    ends = (slice(margin), slice(-margin, None))
    corners = [pieces[rows, columns].ravel() for rows in ends for columns in ends]
    if sum(corner.any() for corner in corners) < 2:
        return np.zeros_like(valid)
    frame = dark & np.isin(pieces, corners)
    if frame[height // 4 : -height // 4, width // 4 : -width // 4].any():
        offsets = np.indices(valid.shape).T - (np.array(valid.shape) - 1) / 2
        rings = np.linalg.norm(offsets, axis=-1).T.astype(int)
        frame &= rings >= min(np.unique(rings)[::-1], key=lambda ring: frame[rings == ring].mean())
    return np.asarray(ndimage.maximum_filter(frame & valid, 2 * margin + 1))


def remove_lines(planes: Array, radius: int) -> Array:
    hair, glint = 2 * radius + 1, 2 * (radius // 2) + 1
    closed = ndimage.grey_closing(planes, (1, hair, hair), mode="nearest")
    return np.asarray(ndimage.grey_opening(closed, (1, glint, glint), mode="nearest"))


def _terms(shape: tuple[int, ...]) -> Array:
    x, y = np.meshgrid(np.linspace(-1, 1, shape[1]), np.linspace(-1, 1, shape[0]))
    return np.stack([np.ones(shape), x, y, x**2, y**2, x * y], axis=-1)


def fit_skin(planes: Array, valid: Array) -> Array:
    def median(values: Array) -> Array:
        return np.asarray(np.quantile(values, 0.5, axis=0, method="higher"))

    halves = [[(2 * line + 1) * size // 80 for line in range(20)] for size in valid.shape]
    lines = [[*h, *(size - 1 - np.array(h))] for h, size in zip(halves, valid.shape, strict=True)]
    samples = [(row, column) for row in lines[0] for column in lines[1] if valid[row, column]]
    rows, columns = np.transpose(samples) if len(samples) >= 40 else np.nonzero(valid)
    terms, density = _terms(valid.shape)[rows, columns], -np.log(planes[:, rows, columns].T + 20.0)
    radius = np.sqrt(terms[:, 3] + terms[:, 4] + 1e-9)
    outer = radius**2 >= median(radius**2) - 1e-9
    residual = density - median(density[outer])
    for _ in range(3):
        dark, tint = residual @ [0.2, 0.3, 0.5], residual[:, 2] - residual[:, 0]
        dark, tint = (each / (1.48 * median(abs(each[outer])) + 0.003) for each in (dark, tint))
        misfit = np.where(dark > 0, dark / 1.5, dark / 3) ** 2 + (tint / 2) ** 2
        weight = (radius / radius.max() / 0.6).clip(0, 1) ** 4 / (1 + misfit) ** 2
        root = np.sqrt(weight / weight.sum())[:, None]
        stiffness = np.diag(np.sqrt([0, 0.002, 0.002, 0.02, 0.02, 0.06]))
        design = np.vstack([root * terms, stiffness])
        surface = np.linalg.lstsq(design, np.vstack([root * density, np.zeros((6, 3))]))[0]
        residual = density - terms @ surface
    return np.transpose(surface)


def pigment_contrast(planes: Array, valid: Array, skin: Array, sigma: float) -> Array:
    excess = (-np.log(planes + 20.0) - np.moveaxis(_terms(valid.shape) @ skin.T, -1, 0)) * valid
    red, green, blue = ndimage.gaussian_filter(
        excess, (0, sigma, sigma), mode="nearest", truncate=3
    )
    parts = np.array([0.4 * green + 0.6 * blue, (blue - red) / 2, green - red])
    return np.asarray(np.linalg.norm(parts.clip(0), axis=0))


def focus_on_lesion(valid: Array, contrast: Array) -> tuple[Array, Array, Array]:
    """The grey image, the weights of its histogram, and the weights that choose among regions."""
    places = [(np.arange(size) + 0.5) / size for size in valid.shape]

    def bells(width: float) -> list[Array]:
        sigmas = width * radii + 0.03
        return [np.exp(-(((places[i] - centre[i]) / sigmas[i]) ** 2) / 2) for i in (0, 1)]

    def look(faded: Array, width: float, top: float, knee: float) -> tuple[Array, Array, Array]:
        window = np.outer(*bells(width)) * valid
        bins = np.floor(faded * 400).clip(0, 1023)
        strong = np.quantile(bins, top, weights=window, method="inverted_cdf") / 400
        grey = np.floor(254 / (1 + faded / (knee * max(strong, 0.05))) + 0.5).astype(np.uint8)
        return grey, window, np.outer(*(np.floor(254 * bell + 1.5) for bell in bells(1)))

    centre, radii = np.array([0.5, 0.5]), np.array([0.09, 0.09])
    grey, window, weights = look(contrast * (0.4 + 0.6 * np.outer(*bells(3))), 3, 0.999, 1)
    rough = filtered((grey <= min(otsu(histogram(grey, window)), 203)) & valid, weights)
    if not rough.any():
        return grey, window, weights
    points = (np.argwhere(rough) + 0.5) / valid.shape
    centre, radii = points.mean(axis=0), 2 * points.std(axis=0)
    knee = np.clip(0.4 / (radii.prod() + 1e-6) ** 0.3, 0.6, 3)
    return look(contrast * np.outer(*bells(2)), 1.8, 0.95, knee)


def depth(region: Array, valid: Array, closing: float, margin: float) -> Array:
    """The distance inside the closed and grown region's border, within 3 pixels of it."""
    if not region.any():
        return np.full(region.shape, -3.0)
    radius = np.sqrt(region.sum() / np.pi)
    disc, growth = round(closing * radius) + 3, margin * radius
    room = disc + int(growth) + 10
    dilated = ndimage.distance_transform_edt(~np.pad(region, room)) <= disc + int(growth)
    inside = ndimage.distance_transform_edt(dilated)[room:-room, room:-room]
    inside = (inside - disc - 0.5 + growth % 1).clip(-3, np.where(valid, 3, -1))
    return np.asarray(ndimage.gaussian_filter(inside, 0.7, mode="nearest", truncate=3))


def stretch(field: Array, shape: tuple[int, int]) -> Array:
    """Bilinear interpolation between aligned pixel centres."""
    factors = np.divide(shape, field.shape)
    return np.asarray(ndimage.zoom(field, factors, float, order=1, mode="nearest", grid_mode=True))
