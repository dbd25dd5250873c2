"""Rout et al. (2021), as in their Section 4."""

from typing import Any

import numpy as np

from lesionfast.reference import superpixel as steps
from lesionfast.reference.dull_razor import dull_razor
from lesionfast.reference.finishing import finish
from lesionfast.reference.preparation import PreparedImage, prepare
from lesionfast.reference.stages import Array
from lesionfast.reference.threshold import histogram, luminance, otsu


def segment(rgb: Array, valid: Array, parameters: Any) -> Array:
    """The lesion's mask, for the parameters of a `lesionfast.Superpixel`."""
    if parameters.preparation:
        image = prepare(rgb, valid, parameters.preparation)
        if image is None:
            return np.zeros(valid.shape, bool)
        region = find_region(image.planes, image.valid, image, parameters)
        return finish(region, image, valid, parameters.finishing)

    planes = np.moveaxis(rgb, -1, 0) * valid
    return find_region(planes, valid, None, parameters) & valid


def find_region(planes: Array, valid: Array, image: PreparedImage | None, parameters: Any) -> Array:
    """The paper's own steps, on (3, height, width) planes."""
    # Section 4.2: DullRazor removes the hair, and DOTHE enhances the texture.
    if parameters.remove_hair:
        planes = dull_razor(planes, parameters.hair_fill)
    enhanced = steps.equalize(planes, valid) if parameters.equalize else planes

    # Eqs. 1 and 2: a Gaussian filter. A preparation gives its grey, squared, in place of colours.
    source = np.rint(image.grey[None] ** 2.0 / 255).astype(np.uint8) if image else enhanced
    smooth = steps.blur(source, parameters.blur_sigma, parameters.blur_size // 2)
    smooth = np.floor(smooth + 0.5).astype(np.uint8)

    # Eqs. 3 and 4: the local variance, which is high on borders.
    channels = smooth.astype(np.float32) if image else steps.lab(smooth)
    relief = steps.variance_relief(channels, parameters.window)

    # Eqs. 5 to 9: reconstructions at growing scales level its small basins.
    relief = steps.multiscale_reconstruction(
        relief, parameters.min_radius, parameters.max_num_iter, parameters.tolerance
    )

    # Section 4.3.3: the basins that are left are the superpixels.
    labels = steps.watershed(relief)

    # Section 4.4: fuzzy c-means on their colours, weighted by their sizes. The lesion is darkest.
    colours, sizes = _describe(labels * valid, int(labels.max()), enhanced, image, parameters)
    clusters = steps.cluster(colours, sizes, parameters.clusters, parameters.fuzziness)
    if clusters is None:
        mask = _split_by_otsu(planes, valid, image)
    else:
        centres, memberships = clusters
        shares = steps.lesion_shares(
            memberships, labels, parameters.lesion_clusters, parameters.membership_smoothing
        )
        if image:
            shares = steps.with_own_shares(
                shares, image.grey, centres, parameters.lesion_clusters, parameters.pixel_weight
            )
        mask = shares > parameters.min_membership

    # Section 4.5: an opening, and the biggest blob.
    weights = np.outer(*image.weights) if image else np.ones(mask.shape)
    return steps.clean_up(mask & valid, weights)


def _describe(
    labels: Array, count: int, planes: Array, image: PreparedImage | None, parameters: Any
) -> tuple[Array, Array]:
    """Each superpixel's colour and size. A preparation adds its grey, and favours its window."""
    sizes, medians = steps.median_colours(labels, planes, count)
    colours = steps.lab(medians)
    if image:
        _, grey = steps.median_colours(labels, image.grey[None], count)
        colours = np.vstack([grey, parameters.colour_weight * colours])
        sizes = np.bincount(labels.ravel(), np.outer(*image.nearness).ravel(), count + 1)[1:]
    return colours.T.astype(float), sizes.astype(float)


def _split_by_otsu(planes: Array, valid: Array, image: PreparedImage | None) -> Array:
    """For when the superpixels do not fall into distinct clusters."""
    grey = image.grey if image else luminance(np.moveaxis(planes, 0, -1))
    counts = image.counts if image else histogram(grey, valid)
    if np.count_nonzero(counts) < 2:
        return np.zeros(grey.shape, bool)
    return grey <= otsu(counts)
