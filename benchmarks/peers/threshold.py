"""Pereira's method on OpenCV: label and trace at each threshold, within the blob's box."""

import cv2
import numpy as np

from benchmarks.peers.yardstick import largest_inner_blob
from lesionfast.ops.histogram import two_means, two_peaks
from lesionfast.reference.threshold import choose


def by_statistics(dark):
    """The usual way to find the largest blob."""
    labels, best, (left, top, width, height) = largest_inner_blob(dark)
    if not best:
        return None
    box = np.s_[top - 1 : top + height + 1, left - 1 : left + width + 1]
    return box, (labels[box] == best).view(np.uint8)


def by_histogram(dark):
    """The fastest way found: OpenCV's statistics are slow, so count 16-bit labels instead."""
    try:
        count, labels = cv2.connectedComponents(dark, ltype=cv2.CV_16U)
    except cv2.error:
        return by_statistics(dark)
    areas = cv2.calcHist([labels], [0], None, [count], [0, count]).ravel()
    for edge in (0, labels[0], labels[-1], labels[:, 0], labels[:, -1]):
        areas[edge] = 0
    if not areas.any():
        return None
    blob = (labels == int(areas.argmax())).view(np.uint8)
    left, top, width, height = cv2.boundingRect(blob)
    box = np.s_[top - 1 : top + height + 1, left - 1 : left + width + 1]
    return box, blob[box].copy()


def segment(rgb, largest_blob):
    grey = cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY)
    counts = cv2.calcHist([grey], [0], None, [256], [0, 256]).ravel().astype(float)
    peaks = two_peaks(counts, 3)
    km = two_means(counts, peaks)
    across, down = cv2.spatialGradient(grey)

    def region(level):
        _, dark = cv2.threshold(grey, level, 1, cv2.THRESH_BINARY_INV)
        if not (found := largest_blob(dark)):
            return None
        box, blob = found
        (contour,), _ = cv2.findContours(blob, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)
        return box, cv2.drawContours(blob, [contour], -1, 1, cv2.FILLED), contour[:, 0]

    def measure(box, blob, contour):
        width = blob.shape[1]
        pixels = np.sort(contour[:, 1] * width + contour[:, 0])
        pixels = pixels[np.diff(pixels, prepend=-1) > 0]
        around = blob.ravel()[pixels + np.add.outer([-width, 0, width], [-1, 0, 1]).reshape(9, 1)]
        normals = (
            np.float32([[-1, -2, -1, 0, 0, 0, 1, 2, 1], [-1, 0, 1, -2, 0, 2, -1, 0, 1]]) @ around
        )
        lengths, at = np.hypot(*normals), np.divmod(pixels, width)
        projected = abs(down[box][at] * normals[0] + across[box][at] * normals[1])
        used = lengths > 0
        gradient = np.mean(projected[used] / lengths[used]) / 8 if used.any() else np.nan
        return gradient, cv2.countNonZero(blob)

    levels = sorted({km, *range(peaks[0], peaks[1] + 1)})
    curves = {level: measure(*found) for level in levels if (found := region(level))}
    mask = np.zeros(grey.shape, bool)
    if choice := choose(curves, km, 0.005 * grey.size, (0, np.inf)):
        box, blob, _ = region(choice[1])
        mask[box] = blob
    return mask
