"""Rout's method on the fastest library for each step: OpenCV, SimpleITK and DIPlib.

Its DullRazor is the shortcut that most code uses, a black-hat and inpainting, with a test of each
piece's extent. That is less work than the real one's.
"""

import cv2
import diplib
import numpy as np
import SimpleITK

from lesionfast.reference.superpixel import disk, fuzzy_cmeans, median_colours


def local_variance(image, size=3):
    mean = cv2.boxFilter(image, cv2.CV_32F, (size, size), borderType=cv2.BORDER_REPLICATE)
    squares = cv2.sqrBoxFilter(image, cv2.CV_32F, (size, size), borderType=cv2.BORDER_REPLICATE)
    scale = size * size / (size * size - 1)
    return cv2.addWeighted(squares, scale, cv2.multiply(mean, mean, mean), -scale, 0, squares)


def by_disk(operation, image, radius):
    """`cv2.erode` or `cv2.dilate` with MATLAB's octagon: a square and two diagonal lines."""
    diagonal = int(0.2813 * radius)
    side = 2 * (radius - 1 - 2 * diagonal) + 1
    if not diagonal:
        return operation(image, disk(radius).view(np.uint8))
    margin = 2 * diagonal  # What lies beyond the edge after one step counts in the next.
    beyond = np.inf if operation is cv2.erode else -np.inf
    work = cv2.copyMakeBorder(image, *[margin] * 4, cv2.BORDER_CONSTANT, value=beyond)
    line = np.eye(2 * diagonal + 1, dtype=np.uint8)
    for footprint in (np.ones((side, side), np.uint8), line, line[::-1].copy()):
        work = operation(work, footprint)
    return work[margin:-margin, margin:-margin]


def reconstruct(operation, seed, mask):
    """One of SimpleITK's two reconstructions, with 8 neighbours."""
    images = map(SimpleITK.GetImageFromArray, (seed, mask))
    return SimpleITK.GetArrayFromImage(operation(*images, True))


def watershed(relief):
    """DIPlib's quickest way to the same basins. Its "fast" mode splits plateaus into more."""
    minima = diplib.Minima(relief, 2, "labels")
    return np.asarray(diplib.SeededWatershed(relief, minima, None, 2, -1, 0, {"labels", "no gaps"}))


def remove_hair(rgb):
    scale = max(rgb.shape) / 512
    cross = cv2.getStructuringElement(cv2.MORPH_CROSS, (2 * round(5 * scale) + 1,) * 2)
    hat = cv2.morphologyEx(cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY), cv2.MORPH_BLACKHAT, cross)
    _, pieces, stats, _ = cv2.connectedComponentsWithStats((hat > 24).view(np.uint8))
    extent = stats[:, 2:4].max(axis=1)
    strands = (extent > 32 * scale) & (stats[:, 4] < 8 * scale * extent)
    return cv2.inpaint(rgb, strands.view(np.uint8)[pieces], 1, cv2.INPAINT_NS)


def equalize(rgb):
    grey = cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY)
    rows, columns = grey.shape[0] // 5, grey.shape[1] // 5
    grey = grey[: 5 * rows, : 5 * columns]
    y, gx, gy = (
        cv2.Sobel(grey, cv2.CV_32F, *order, ksize=1) if any(order) else grey.astype(np.float32)
        for order in ((0, 0), (1, 0), (0, 1))
    )
    mean, square, a, b, c = (
        cv2.resize(values, (columns, rows), interpolation=cv2.INTER_AREA)
        for values in (y, y * y, gx * gx, gx * gy, gy * gy)
    )
    spread = square - mean * mean
    dominant = (spread > np.median(spread)) & (1.09 * np.hypot(a - c, 2 * b) > 0.6 * (a + c))
    mask = cv2.resize(dominant.view(np.uint8), grey.shape[::-1], interpolation=cv2.INTER_NEAREST)
    below = cv2.calcHist([grey], [0], mask, [256], [0, 256]).cumsum()
    return cv2.LUT(rgb, (255 * below / below[-1] + 0.5).astype(np.uint8))


def segment(rgb):
    rgb = equalize(remove_hair(rgb))
    smooth = cv2.GaussianBlur(rgb, (3, 3), 1, borderType=cv2.BORDER_REPLICATE)
    channels = cv2.split(cv2.cvtColor(smooth * np.float32(1 / 255), cv2.COLOR_RGB2Lab))
    relief = sum(
        local_variance(cv2.normalize(each, None, 0, 1, cv2.NORM_MINMAX)) for each in channels
    )
    relief = cv2.normalize(relief, None, 0, 1, cv2.NORM_MINMAX)
    highest = np.zeros_like(relief)
    for radius in range(3, 53):
        eroded = by_disk(cv2.erode, relief, radius)
        opened = reconstruct(SimpleITK.ReconstructionByDilation, eroded, relief)
        dilated = by_disk(cv2.dilate, opened, radius)
        closed = reconstruct(SimpleITK.ReconstructionByErosion, dilated, opened)
        before, highest = highest, np.maximum(highest, closed)
        if radius > 3 and (highest - before).mean() < 1e-4:
            break
    labels = watershed(highest)
    sizes, medians = median_colours(labels, np.moveaxis(rgb, -1, 0), labels.max())
    colours = cv2.cvtColor(medians.T[None] * np.float32(1 / 255), cv2.COLOR_RGB2Lab)[0]
    _, memberships = fuzzy_cmeans(colours.astype(float), sizes, 2, 2)
    mask = np.append(False, memberships[:, 0] > 0.5).view(np.uint8)[labels]
    mask = cv2.morphologyEx(mask, cv2.MORPH_OPEN, np.ones((3, 3), np.uint8))
    contours, _ = cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    largest = sorted(contours, key=cv2.contourArea)[-1:]
    return cv2.drawContours(np.zeros_like(mask), largest, -1, 1, cv2.FILLED).view(bool)
