"""The stages of Rout et al. (2021), after the hair is gone."""

import numpy as np
from scipy import ndimage
from scipy.spatial.distance import pdist
from skimage.color import rgb2lab
from skimage.morphology import reconstruction as reconstruct

from lesionfast.reference.photographs import gaussian
from lesionfast.reference.stages import Array, stage
from lesionfast.reference.threshold import EIGHT, fill_holes, filtered, luminance

#: Their centres, and each point's memberships.
Clusters = tuple[Array, Array]

#: The steps to a pixel's neighbours, in the order in which they win a tie.
WAYS = [(-1, 0), (1, 0), (0, -1), (0, 1), (-1, -1), (1, 1), (-1, 1), (1, -1)]


@stage
def equalize(planes: Array, valid: Array | None, side: int = 5, dominance: float = 0.3) -> Array:
    """DOTHE: equalise with the histogram of the rough blocks that have a dominant direction."""

    def blocks(image: Array) -> Array:
        rows, columns = np.array(image.shape) // side
        tiles = image[: rows * side, : columns * side].reshape(rows, side, columns, side)
        return tiles.swapaxes(1, 2).reshape(-1, side * side)

    grey = luminance(np.moveaxis(planes, 0, -1)).astype(int)
    whole = blocks(np.ones(grey.shape, bool) if valid is None else valid).all(axis=1)
    if not whole.any():
        return planes
    gradients = [
        blocks(ndimage.correlate1d(grey, [-1, 0, 1], axis, mode="nearest")) for axis in (0, 1)
    ]
    major, minor = np.linalg.svd(np.stack(gradients, axis=-1)[whole], compute_uv=False).T
    levels = blocks(grey)[whole]
    variances = levels.var(axis=1).round(9)
    rough = variances > np.median(variances)
    oriented = major - minor > (dominance + 1e-10) * (major + minor)
    texture = levels[rough & oriented]
    if not texture.size:
        return planes
    below = np.cumsum(np.bincount(texture.ravel(), minlength=256))
    return np.asarray(np.floor(255 * below / texture.size + 0.5)[planes], np.uint8)


@stage
def blur(planes: Array, sigma: float, radius: int) -> Array:
    """Eqs. 1 and 2, unrounded."""
    smooth = ndimage.gaussian_filter(planes / 1, sigma, mode="nearest", radius=radius, axes=(1, 2))
    return np.asarray(smooth)


@stage
def lab(planes: Array) -> Array:
    return np.ascontiguousarray(rgb2lab(planes, channel_axis=0))


def local_variance(image: Array, size: int) -> Array:
    """Eq. 3, as the sample variance of each window."""
    values = image - image.mean(dtype=float)
    mean, mean_square = (ndimage.uniform_filter(values**k, size, mode="nearest") for k in (1, 2))
    return np.asarray((mean_square - mean**2).clip(0) * size**2 / (size**2 - 1))


@stage
def variance_relief(channels: Array, size: int) -> Array:
    """Eq. 4, summed over the channels. Each channel and the sum are scaled to [0, 1]."""

    def rescaled(values: Array) -> Array:
        return np.asarray((values - values.min()) / (np.ptp(values) or 1))

    variances = [local_variance(rescaled(each.astype(float)), size) for each in channels]
    # Running sums leave ripples of 1e-16 on flat ground, and each would become a basin.
    return rescaled(np.sum(variances, axis=0).round(14))


def disk(radius: int) -> Array:
    """MATLAB's disk, which from radius 3 on is an octagon."""
    y, x = np.abs(np.mgrid[-radius : radius + 1, -radius : radius + 1])
    if radius < 3:
        return np.asarray(x**2 + y**2 <= radius**2)
    return np.asarray(
        (np.maximum(x, y) < radius) & (x + y <= 2 * (radius - 1 - int(0.2813 * radius)))
    )


def erode(image: Array, radius: int) -> Array:
    """Eq. 6. Eq. 5, the dilation, is minus the erosion of minus the image."""
    return np.asarray(
        ndimage.grey_erosion(image, footprint=disk(radius), mode="constant", cval=np.inf)
    )


def reconstruction(seed: Array, mask: Array, method: str = "dilation") -> Array:
    return np.asarray(reconstruct(seed, mask, method))


@stage
def multiscale_reconstruction(
    relief: Array, min_radius: int, max_num_iter: int, tolerance: float
) -> Array:
    """Eqs. 7 to 9: the maximum, over radii, of an opening and a closing by reconstruction."""
    highest = np.zeros_like(relief)
    for radius in range(min_radius, min_radius + max_num_iter):
        opened = reconstruction(erode(relief, radius), relief)
        closed = reconstruction(-erode(-opened, radius), opened, "erosion")
        before = highest
        highest = np.maximum(highest, closed)
        if radius > min_radius and np.mean(highest - before, dtype=float) < tolerance:
            break
    return highest


@stage
def watershed(relief: Array) -> Array:
    """Label each pixel with the regional minimum that it drains to."""
    heights = np.pad(relief.astype(float), 1, constant_values=np.inf)
    steps = np.array(WAYS) @ [heights.shape[1], 1]
    levels = heights.ravel()
    pixels = np.flatnonzero(np.isfinite(levels))

    # A pixel drains to its lowest neighbour.
    drains = np.arange(levels.size)
    lowest = levels.copy()
    for step in steps:
        lower = pixels[levels[pixels + step] < lowest[pixels]]
        drains[lower] = lower + step
        lowest[lower] = levels[lower + step]

    # A plateau drains to its lower rim, ring by ring. What still stays is a minimum.
    stays = np.isfinite(levels) & (lowest == levels)
    ring = pixels[~stays[pixels]]
    while ring.size:
        reached = []
        for step in steps:
            fresh = ring[stays[ring - step] & (levels[ring - step] == levels[ring])] - step
            drains[fresh] = fresh + step
            stays[fresh] = False
            reached.append(fresh)
        ring = np.concatenate(reached)

    while (drains != drains[drains]).any():
        drains = drains[drains]
    minima, _ = ndimage.label(stays.reshape(heights.shape), EIGHT)
    return np.asarray(minima.ravel()[drains[pixels]].reshape(relief.shape))


@stage
def median_colours(labels: Array, planes: Array, count: int) -> tuple[Array, Array]:
    """The size, and the (channels, count) lower medians, of labels 1 to `count`."""
    sizes = np.bincount(labels.ravel(), minlength=count + 1)
    middles = (np.cumsum(sizes) - sizes + (sizes - 1) // 2)[1:]
    ordered = (np.sort(256 * labels.astype(int) + plane, axis=None) % 256 for plane in planes)
    return sizes[1:], np.array([levels[middles] * (sizes[1:] > 0) for levels in ordered], np.uint8)


@stage
def cluster(points: Array, weights: Array, clusters: int, m: float) -> Clusters | None:
    """The clusters, or None if the points do not fall into that many distinct clusters."""
    extent = np.ptp(points[weights > 0], axis=0).max() if weights.any() else 0
    if not extent:
        return None
    centres, memberships = fuzzy_cmeans(points, weights, clusters, m)
    return (centres, memberships) if pdist(centres).min() > 1e-4 * extent else None


def fuzzy_cmeans(points: Array, weights: Array, clusters: int, m: float) -> Clusters:
    """Centres and memberships, the darkest cluster first."""

    def mean(group: Array) -> Array:
        return np.asarray(np.average(points[group], axis=0, weights=weights[group]))

    # To start, the widest group is split at its mean until there are enough.
    groups = [weights > 0]
    while len(groups) < clusters:
        spreads = [
            weights[each] @ ((points[each] - mean(each)) ** 2).sum(axis=1) for each in groups
        ]
        widest = int(np.argmax(spreads))
        group = groups[widest]
        cuts = [(group & side, group & ~side) for side in (points <= mean(group)).T]
        real = [cut for cut in cuts if cut[0].any() and cut[1].any()]
        groups[widest : widest + 1] = real[0] if real else (group, group)

    moved = np.array([mean(group) for group in groups])
    memberships = np.zeros((len(points), 1))
    for _ in range(50):
        centres = moved
        before = memberships
        distances = np.linalg.norm(points[:, None] - centres, axis=-1).clip(1e-150)
        shares = (distances.min(axis=1, keepdims=True) / distances) ** (2 / (m - 1))
        memberships = shares / shares.sum(axis=1, keepdims=True)
        pulls = weights[:, None] * memberships**m
        moved = pulls.T @ points / pulls.sum(axis=0)[:, None]
        if abs(memberships - before).max() < 1e-5:
            break
    order = np.argsort(centres[:, 0], kind="stable")
    return centres[order], memberships[:, order]


@stage
def lesion_shares(memberships: Array, labels: Array, lesion_clusters: int, sigma: float) -> Array:
    """Per pixel, the lesion's best membership as a share of that and the skin's best, smoothed."""
    lesion = memberships[:, :lesion_clusters].max(axis=1)
    skin = memberships[:, lesion_clusters:].max(axis=1)
    shares = (lesion / (lesion + skin))[labels - 1]
    return gaussian(shares, sigma)


@stage
def with_own_shares(
    shares: Array, grey: Array, centres: Array, lesion_clusters: int, weight: float
) -> Array:
    """Mixed with a ramp in each pixel's grey, from the skin's nearest centre to the lesion's."""
    lesion, skin = centres[lesion_clusters - 1, 0], centres[lesion_clusters, 0]
    own = ((skin - grey) / (skin - lesion)).clip(0, 1) if skin > lesion else grey < skin
    return np.asarray(weight * own + (1 - weight) * shares)


def clean_up(mask: Array, weights: Array) -> Array:
    """Open away thin parts, fill holes, and keep the heaviest blob."""
    opened = ndimage.binary_dilation(ndimage.binary_erosion(mask, EIGHT, border_value=1), EIGHT)
    return filtered(fill_holes(opened), weights)
