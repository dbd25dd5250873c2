import csv
import io
import os
import subprocess
import sys

import numpy as np
from PIL import Image
from scipy import ndimage


def jaccard(one, other):
    return (one & other).sum() / (one | other).sum()


def random_shape(random, most=40):
    return tuple(int(side) for side in random.choice([1, 2, 3, *range(4, most, 3)], 2))


def random_field(random, shape):
    """From white noise to smooth hills, spanning 0 to 1."""
    field = ndimage.gaussian_filter(random.random(shape), random.choice([0, 0.7, 2]))
    return (field - field.min()) / (np.ptp(field) + 1e-12)


def random_mask(random, shape):
    return random_field(random, shape) < random.uniform(0.2, 0.8)


def encoded(image, kind, **options):
    image = image if isinstance(image, Image.Image) else Image.fromarray(image)
    image.save(file := io.BytesIO(), kind, **options)
    return file.getvalue()


def manifest(folder):
    with (folder / "manifest.csv").open(encoding="utf-8", newline="") as file:
        return {row["image"]: row for row in csv.DictReader(file)}


def python(code, *arguments, **environment):
    """What a new interpreter prints."""
    done = subprocess.run(
        [sys.executable, "-c", code, *map(str, arguments)],
        env=os.environ | {name: str(value) for name, value in environment.items()},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()
