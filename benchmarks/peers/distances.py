"""Distances between two masks' borders."""

import cv2
import numpy as np
from scipy import ndimage, spatial

_CROSS = cv2.getStructuringElement(cv2.MORPH_CROSS, (3, 3))


def by_distance_transform(*masks):
    """The usual way."""
    borders = [mask & ~ndimage.binary_erosion(mask) for mask in masks]
    pairs = borders, borders[::-1]
    return np.concatenate([ndimage.distance_transform_edt(~to)[start] for start, to in pairs])


def by_tree(*masks):
    """The fastest way found. lesionfast uses the same KD-tree, and finds the borders with NumPy."""
    borders = [_border(mask.view(np.uint8)) for mask in masks]
    return np.concatenate(
        [
            spatial.KDTree(to, leafsize=64, balanced_tree=False).query(start)[0]
            for start, to in (borders, borders[::-1])
        ]
    )


def _border(mask):
    left, top, width, height = cv2.boundingRect(mask)
    box = mask[top : top + height, left : left + width]
    inner = cv2.erode(box, _CROSS, borderType=cv2.BORDER_CONSTANT, borderValue=0)
    return np.column_stack(np.divmod(np.flatnonzero(box != inner), width or 1)) + np.array(
        [top, left]
    )
