"""JPEGs of many kinds, intact and damaged."""

import io
import re
from unittest import mock

import numpy as np
from PIL import Image, ImageFile

from lesionfast import ImageError
from lesionfast.core.outline import Outline
from lesionfast.files.crops import cut_crop
from lesionfast.files.images import open_photo
from tests.helpers import encoded, random_field

END = b"\xff\xd9"
DAMAGE = ("zeroed", "piece missing", "cut and ended", "tail zeroed", "tail zeroed and ended")


def random_picture(random, shape):
    """From flat to white noise, in colour or grey."""
    strength = random.choice([0, 0.1, 1, 1, 1])
    planes = [
        strength * random_field(random, shape) + (1 - strength) * random.random() for _ in "rgb"
    ]
    picture = Image.fromarray((255 * np.dstack(planes)).astype(np.uint8))
    return picture.convert("L") if random.random() < 0.2 else picture


def saved(picture, **options):
    """Pillow's own buffer is too small for noise with optimised tables."""
    with mock.patch.object(ImageFile, "MAXBLOCK", 1 << 22):
        return encoded(picture, "JPEG", **options)


def random_jpeg(random, most=90, **options):
    shape = tuple(random.integers(1, most, 2))
    chosen = {
        "quality": int(random.choice([5, 50, 75, 95, 100])),
        "subsampling": int(random.integers(3)),
        "optimize": bool(random.integers(2)),
        "restart_marker_blocks": int(random.choice([0, 0, 1, 3, 20])),
    }
    return saved(random_picture(random, shape), **chosen | options)


def scan_start(data):
    """Of the first picture's first scan, past any thumbnail in its tags."""
    offset = 2
    while data[offset + 1] != 0xDA:
        offset += 2 + int.from_bytes(data[offset + 2 : offset + 4])
    return offset + 2 + int.from_bytes(data[offset + 2 : offset + 4])


def damage(data, kind, random):
    """As disks, downloads and file recovery damage a file: from 0.2% to a fifth of its scan."""
    first = scan_start(data)
    last = data.index(END, first)
    length = max(int((last - first) * np.exp(random.uniform(np.log(0.002), np.log(0.2)))), 32)
    start = int(random.integers(first, last - length))
    return {
        "zeroed": data[:start] + bytes(length) + data[start + length :],
        "piece missing": data[:start] + data[start + length :],
        "cut and ended": data[:start] + END,
        "tail zeroed": data[:start] + bytes(len(data) - start),
        "tail zeroed and ended": data[:start] + bytes(last - start) + END,
    }[kind]


def with_padding_bits(data, bits):
    """The same blocks, but with a byte's low bits before each restart marker in place of ones."""
    index = open_photo(data).source.check()
    ends = iter(index.ends[:: index.interval * len(index.layout.blocks)][1:].tolist())

    def padded(interval):
        coded = bytearray(interval[1].replace(b"\xff\0", b"\xff"))
        spare = (1 << -next(ends) % 8) - 1
        coded[-1] = coded[-1] & ~spare | bits & spare
        return coded.replace(b"\xff", b"\xff\0") + interval[2]

    first = scan_start(data)
    return data[:first] + re.sub(b"(?s)(.+?)(\xff[\xd0-\xd7])", padded, data[first:])


def mutate(data, random):
    """A few bytes changed, dropped or repeated, in the header as often as in the scan."""
    changed = bytearray(data)
    header = scan_start(data)
    for _ in range(random.integers(1, 4)):
        place = random.integers(
            2, min(header, len(changed)) if random.random() < 0.5 else len(changed)
        )
        length = random.integers(1, 20)
        act = random.integers(6)
        if act == 0:
            changed[place] = random.integers(256)
        elif act == 1:
            changed[place] ^= 1 << random.integers(8)
        elif act == 2:
            changed[place] = random.choice([0, 1, 0x11, 0x22, 0x41, 0xC2, 0xFF])
        elif act == 3:
            del changed[place : place + length]
        elif act == 4:
            changed[place:place] = changed[place : place + length]
        else:
            changed[place:place] = bytes([0xFF, random.choice([0, 0xD0, 0xD1, 0xD9, 0xDA, 0xFF])])
    return bytes(changed)


def read_every_way(data):
    """Whether a file can be read. Any error but a refusal of ours is raised, with its cause."""
    try:
        photo = open_photo(data)
        height, width = photo.shape
        window = height // 2, width // 2, height, width
        for reduction in (8, 4):
            photo.source(reduction, (0, 0, height, width))
            photo.source(reduction // 2, window)
        runs = np.array([[height // 2, width // 2, width]], np.int32)
        cut_crop(photo, Outline(photo.shape, runs), 0.5)
    except ImageError as error:
        # A kernel's IndexError is also turned into an ImageError, so look behind it.
        if not isinstance(error.__cause__, ImageError | OSError | SyntaxError | None):
            raise
        return False
    return True


def at_an_eighth(data, mode=None):
    image = Image.open(io.BytesIO(data))
    image.draft(mode, (max(image.width // 8, 1), max(image.height // 8, 1)))
    return np.asarray(image)
