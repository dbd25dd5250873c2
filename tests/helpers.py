import contextlib
import csv
import io
import os
import subprocess
import sys
import time

import numpy as np
from PIL import Image
from scipy import ndimage

from lesionfast.samples import draw_lesion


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


def with_margins(image, widths, colour):
    """An image or a mask within flat margins at its top, bottom, left and right."""
    top, bottom, left, right = widths
    height, width = image.shape[:2]
    padded = np.empty((top + height + bottom, left + width + right, *image.shape[2:]), image.dtype)
    padded[:] = colour
    padded[top : top + height, left : left + width] = image
    return padded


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


def masks_in(folder):
    files = (path for path in (folder / "masks").rglob("*") if path.is_file())
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in files}


def many_photos(folder, count, shape=(96, 128)):
    folder.mkdir(parents=True, exist_ok=True)
    jpegs = [encoded(draw_lesion(seed, shape).image, "JPEG") for seed in range(min(count, 7))]
    for index in range(count):
        (folder / f"ISIC_{index:07}.jpg").write_bytes(jpegs[index % len(jpegs)])
    return folder


def start(*words, **options):
    """The command as a process of its own."""
    return subprocess.Popen([sys.executable, "-m", "lesionfast", *map(str, words)], **options)


def wait_for(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.01)


@contextlib.contextmanager
def reviewing(*words, **options):
    """The review command's process, and the address that it printed."""
    with start(
        "review", *words, "--no-browser", stdout=subprocess.PIPE, text=True, **options
    ) as server:
        try:
            yield server, next(line.split()[-1] for line in server.stdout if "http://" in line)
        finally:
            server.terminate()
