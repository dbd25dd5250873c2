"""DullRazor."""

import numpy as np
from scipy import ndimage

from lesionfast.reference.threshold import Array


def _grown(mask: Array, scale: float) -> Array:
    return np.asarray(ndimage.maximum_filter(mask, 2 * max(round(scale), 1) + 1))


def find_dark_lines(planes: Array, threshold: float, scale: float) -> Array:
    axial, diagonal = np.ones((1, 2 * round(5 * scale) + 1)), np.eye(2 * round(3.5 * scale) + 1)
    closings = []
    for line in (axial, axial.T, diagonal, diagonal[::-1]):
        dilated = ndimage.grey_dilation(planes, footprint=line[None], mode="constant", cval=0)
        closings.append(
            ndimage.grey_erosion(dilated, footprint=line[None], mode="constant", cval=255)
        )
    return np.asarray((np.max(closings, axis=0) - planes > threshold).any(axis=0))


def keep_strands(dark: Array, scale: float) -> Array:
    margin, along = int(28 * scale) + 2, np.arange(-20, 21, 2)[:, None]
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


def fill_across(planes: Array, hair: Array, scale: float, fill: str) -> Array:
    reach, points = round(16 * scale), np.argwhere(hair)
    skin, colours = np.pad(~hair, reach + 1), np.pad(planes, ((0,), (reach + 1,), (reach + 1,)))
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
    filled, found = planes.copy(), np.isfinite(lengths).any(axis=0)
    filled[:, hair] = np.where(found, np.choose(np.argmin(lengths, axis=0), fills), planes[:, hair])
    return filled


def smooth_over(planes: Array, hair: Array, scale: float) -> Array:
    near, steps = _grown(hair, scale), np.arange(-2, 3) * max(round(scale), 1)
    rows, columns = (
        (places[:, None] + steps).clip(0, size - 1)
        for places, size in zip(np.nonzero(near), hair.shape, strict=True)
    )
    smoothed = planes.copy()
    if near.any():
        smoothed[:, near] = np.median(planes[:, rows[:, :, None], columns[:, None, :]], axis=(2, 3))
    return smoothed
