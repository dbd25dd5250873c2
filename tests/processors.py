"""Running the methods in another Python, which compiles for another processor."""

import os
import subprocess

import numpy as np
from PIL import Image

import lesionfast
from lesionfast.samples import draw_lesion

_SEGMENT = """
import pathlib, sys, lesionfast
folder = pathlib.Path(sys.argv[1])
for method in sys.argv[2:]:
    for photo in folder.glob("*.jpg"):
        lesionfast.segment(photo, method).save(folder / f"{photo.stem}-{method}.png")
"""


def output(python, code, *arguments, **variables):
    command = [python, "-P", "-c", code, *arguments]
    environment = os.environ | {"NUMBA_BOUNDSCHECK": "0"} | variables
    done = subprocess.run(list(map(str, command)), env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()


def masks_there_and_here(python, methods, folder, **variables):
    """For each method and JPEG: its name, the other Python's mask, and this one's."""
    drawn = [
        draw_lesion(0, (480, 640), hairs=3),
        draw_lesion(1, (301, 203), centre=(0.4, 0.6)),
        draw_lesion(2, (240, 320), radius=0.05),
    ]
    photos = [folder / f"{index}.jpg" for index in range(len(drawn))]
    for photo, (image, _) in zip(photos, drawn, strict=True):
        Image.fromarray(image).save(photo, quality=90)
    output(python, _SEGMENT, folder, *methods, **variables)
    for method in methods:
        for photo in photos:
            there = np.asarray(Image.open(folder / f"{photo.stem}-{method}.png")) != 0
            yield method, there, lesionfast.segment(photo, method).mask
