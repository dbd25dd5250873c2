"""DullRazor (Lee et al., 1997). Lengths are in units of `scale` pixels."""

import numpy as np
from scipy import ndimage

from lesionfast.reference.stages import Array, stage

_LEAST_DARKNESS = 24  # In levels of 0 to 255.


def dull_razor(planes: Array, fill: str) -> Array:
    """The planes without their hair."""
    scale = max(max(planes.shape[1:]) / 512, 0.5)
    dark = find_dark_lines(planes, _LEAST_DARKNESS, scale)
    hair = keep_strands(dark, scale)
    return smooth_over(fill_across(planes, hair, scale, fill), hair, scale)


def _grown(mask: Array, scale: float) -> Array:
    return np.asarray(ndimage.maximum_filter(mask, 2 * max(round(scale), 1) + 1))


@stage
def find_dark_lines(planes: Array, threshold: float, scale: float) -> Array:
    """Pixels that a closing with a line, in one of four directions, brightens in some channel."""
    axial = np.ones((1, 2 * round(5 * scale) + 1))
    diagonal = np.eye(2 * round(3.5 * scale) + 1)
    closings = []
    for line in (axial, axial.T, diagonal, diagonal[::-1]):
        dilated = ndimage.grey_dilation(planes, footprint=line[None], mode="constant", cval=0)
        closings.append(
            ndimage.grey_erosion(dilated, footprint=line[None], mode="constant", cval=255)
        )
    return np.asarray((np.max(closings, axis=0) - planes > threshold).any(axis=0))


@stage
def keep_strands(dark: Array, scale: float) -> Array:
    """The dark pixels on straight lines of 40 units whose flanks are at most a fifth dark."""
    margin = int(28 * scale) + 2
    along = np.arange(-20, 21, 2)[:, None]
    near_dark = np.pad(_grown(dark, scale), margin)
    strands = np.zeros_like(near_dark)

    def around(points: Array, offsets: Array) -> tuple[Array, ...]:
        return tuple((points[:, None] + np.round(scale * offsets + 1e-6).astype(int)).T)

    for angle in np.radians(np.arange(0, 180, 6)):
        line = along * [np.sin(angle), np.cos(angle)]
        aside = (8 + 2 * (abs(along) % 6)) * [np.cos(angle), -np.sin(angle)]
        points = np.argwhere(dark) + margin
        points = points[near_dark[around(points, line)].all(axis=0)]
        flanks = near_dark[around(points, np.vstack([line + aside, line - aside]))]
        strands[around(points[5 * flanks.sum(axis=0) <= len(flanks)], line)] = True
    return _grown(_grown(strands[margin:-margin, margin:-margin], scale) & dark, scale)


@stage
def fill_across(planes: Array, hair: Array, scale: float, fill: str) -> Array:
    """Replace each hair pixel from the skin at the ends of the shortest chord through it."""
    reach = round(16 * scale)
    points = np.argwhere(hair)
    skin = np.pad(~hair, reach + 1)
    colours = np.pad(planes, ((0,), (reach + 1,), (reach + 1,)))
    lengths, fills = [], []
    for way in np.array([(0, 1), (1, 0), (1, 1), (1, -1)]):
        ends = []
        for step in (way, -way):
            steps = np.full(len(points), reach + 1)
            for count in range(reach, 0, -1):
                steps[skin[*(points + reach + 1 + count * step).T]] = count
            ends += [steps, colours[:, *(points + reach + 1 + steps[:, None] * step).T]]
        ahead, front, behind, back = ends
        blend = np.floor((behind * front + ahead * back) / (ahead + behind) + 0.5)
        both = (np.maximum(ahead, behind) <= reach) & (fill == "interpolate")
        fills.append(np.where(both, blend, np.where(ahead <= behind, front, back)))
        length = (ahead + behind) * np.hypot(*way)
        lengths.append(np.where(np.minimum(ahead, behind) <= reach, length, np.inf))
    filled = planes.copy()
    found = np.isfinite(lengths).any(axis=0)
    filled[:, hair] = np.where(found, np.choose(np.argmin(lengths, axis=0), fills), planes[:, hair])
    return filled


@stage
def smooth_over(planes: Array, hair: Array, scale: float) -> Array:
    """The median of 5x5 samples a unit apart, on and beside the hair only."""
    near = _grown(hair, scale)
    steps = np.arange(-2, 3) * max(round(scale), 1)
    rows, columns = (
        (places[:, None] + steps).clip(0, size - 1)
        for places, size in zip(np.nonzero(near), hair.shape, strict=True)
    )
    smoothed = planes.copy()
    if near.any():
        smoothed[:, near] = np.median(planes[:, rows[:, :, None], columns[:, None, :]], axis=(2, 3))
    return smoothed
