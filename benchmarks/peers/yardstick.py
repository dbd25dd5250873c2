"""The cheapest script that people use: a unit of cost, not a peer. Arguments: two folders."""

import sys
from pathlib import Path

import cv2
import numpy as np


def yardstick(image, conversion=cv2.COLOR_RGB2GRAY):
    grey = cv2.GaussianBlur(cv2.cvtColor(image, conversion), (5, 5), 0)
    _, dark = cv2.threshold(grey, 0, 255, cv2.THRESH_BINARY_INV + cv2.THRESH_OTSU)
    labels, best, _ = largest_inner_blob(dark)
    mask = np.zeros_like(grey)
    if best:
        blob = (labels == best).view(np.uint8)
        contours, _ = cv2.findContours(blob, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
        cv2.drawContours(mask, contours, -1, 255, cv2.FILLED)
    return mask


def largest_inner_blob(dark):
    """The labels, the label of the largest blob off the edge or else 0, and its box."""
    _, labels, stats, _ = cv2.connectedComponentsWithStats(dark)
    left, top, width, height, area = stats.T
    inner = (left > 0) & (top > 0) & (left + width < dark.shape[1]) & (top + height < dark.shape[0])
    inner[0] = False
    best = int(np.argmax(area * inner))
    return labels, best, stats[best, :4]


def yardstick_script(photo, mask):
    cv2.imwrite(mask, yardstick(cv2.imread(photo), cv2.COLOR_BGR2GRAY))


if __name__ == "__main__":
    cv2.setNumThreads(1)
    for path in Path(sys.argv[1]).iterdir():
        yardstick_script(path, Path(sys.argv[2], f"{path.stem}.png"))
