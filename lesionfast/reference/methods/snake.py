"""Badoual et al. (2019), as in their Figure 1."""

from typing import Any

import numpy as np

from lesionfast.reference import discriminant, spline, texture
from lesionfast.reference import snake as steps
from lesionfast.reference.finishing import finish
from lesionfast.reference.network import Network
from lesionfast.reference.photographs import resize_valid, scaled_shape
from lesionfast.reference.preparation import DENSITY_OFFSET, PreparedImage, prepare
from lesionfast.reference.stages import Array
from lesionfast.reference.threshold import filtered, otsu

#: Above this value of Fisher's criterion, colour alone tells the lesion from the skin.
_CLEAR_SEPARATION = 3


def segment(rgb: Array, valid: Array, parameters: Any, network: Network | None = None) -> Array:
    """The lesion's mask, for the parameters of a `lesionfast.Snake`.

    Only the "unet" bank needs a `network`.
    """
    if parameters.preparation:
        return _segment_prepared(rgb, valid, parameters, network)

    shape = valid.shape
    working_shape = scaled_shape(shape, min(parameters.max_size or max(shape), max(shape)))
    planes, usable = np.moveaxis(rgb, -1, 0) * valid, valid
    if working_shape != shape:
        planes, usable = resize_valid(rgb, valid, working_shape)
    if (planes == planes[0]).all():
        planes = planes[:1]

    centre = (np.array(shape) - 1) / 2
    circle = spline.circle(centre, min(shape) / 4, parameters.control_points or 8)
    start = spline.rescaled(circle, shape, working_shape)
    colours = planes.astype(np.float32)
    try:
        bank = _choose_bank(colours, usable, start, parameters)
        # Eqs. 1 to 4: the channels are the intensities, and the moduli of a bank's responses.
        features = [(1, colours), *texture.responses(planes, bank, parameters, network)]
        points = find_curve(features, usable, start, parameters)
    except discriminant.TooFewPixelsError:
        points = None
    if points is None:
        return np.zeros(shape, bool)
    return spline.enclosed(spline.rescaled(points, working_shape, shape), shape) & valid


def find_curve(
    features: texture.Features, valid: Array, start: Array, parameters: Any
) -> Array | None:
    """The paper's own steps: the final control points, or None if nothing stands out."""
    # Section 3.2: some pixels within the start stand for the core, and others for the background.
    regions = discriminant.training_regions(start, valid, features, parameters.training)
    core, background = (texture.sample(features, pixels) for pixels in regions)

    # Eqs. 9 and 10: Fisher's linear discriminant weighs the channels.
    if parameters.weights == "lda":
        weights = discriminant.fisher_weights(core, background, parameters.ridge)
    else:
        weights = discriminant.equal_weights(core, background)
    if not weights.any():
        return None

    # Eq. 14: the snake sees their weighted sum. As Eq. 7 is printed, it sees each by itself.
    is_projected = parameters.energy == "projected"
    terms = [weights] if is_projected else np.diag(weights)
    ramp = parameters.ramp if is_projected else None
    origin = background.mean(axis=1)
    images = np.array(
        [texture.project(features, term, origin, valid, parameters.level, ramp) for term in terms]
    )

    # Eqs. 5 to 8, 11 and 12: the curve moves to the greatest contrast between core and shell.
    path = steps.descend(images, start, parameters)
    return np.asarray(path[-1])


def _segment_prepared(rgb: Array, valid: Array, parameters: Any, network: Network | None) -> Array:
    image = prepare(rgb, valid, parameters.preparation)
    if image is None:
        return np.zeros(valid.shape, bool)
    region = filtered((image.grey <= otsu(image.counts)) & image.valid, np.outer(*image.weights))
    try:
        start = discriminant.starting_curve(region, parameters.control_points or 16)
        features = _prepared_features(image, parameters, network)
        points = find_curve(features, image.valid, start, parameters)
    except discriminant.TooFewPixelsError:
        return finish(region, image, valid, parameters.finishing)
    if points is None:
        return np.zeros(valid.shape, bool)
    return finish(spline.enclosed(points, region.shape), image, valid, parameters.finishing)


def _prepared_features(
    image: PreparedImage, parameters: Any, network: Network | None
) -> texture.Features:
    """The grey, the colours' densities and a bank. "auto" is the finest Gabor scale, of blue."""
    logarithms = np.log(image.planes + np.float32(DENSITY_OFFSET))
    intensities = 1, texture.smoothed(np.array([image.grey, *logarithms]), 1)
    if parameters.bank != "auto":
        return [intensities, *texture.responses(image.planes, parameters.bank, parameters, network)]
    blue = np.log(image.colours[2] + np.float32(DENSITY_OFFSET))
    return [intensities, *texture.pooled(texture.fine_moduli(blue), 2)]


def _choose_bank(colours: Array, valid: Array, start: Array, parameters: Any) -> str:
    """The bank "auto" is Gabor's, unless colour alone is enough."""
    if not np.ptp(colours, axis=(1, 2)).any():
        return "none"
    if parameters.bank != "auto":
        return str(parameters.bank)
    features = [(1, colours)]
    regions = discriminant.training_regions(start, valid, features, parameters.training)
    core, background = (texture.sample(features, pixels) for pixels in regions)
    return "none" if discriminant.separation(core, background) > _CLEAR_SEPARATION else "gabor"
