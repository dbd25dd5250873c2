"""Texture pairs made as Badoual et al. make theirs: one texture in a blob, another around it."""

import itertools

import numpy as np
from scipy import ndimage
from skimage import data

SIDE = 512
KINDS = ["grain", "spots", "cells", "weave", "clouds"]
_TRAINING_PHOTOGRAPHS = [
    ("gravel", np.s_[:]),
    ("text", np.s_[:]),
    ("moon", np.s_[:400]),
    ("coins", np.s_[:]),
    ("hubble_deep_field", np.s_[:]),
    ("chelsea", np.s_[:90, 130:330]),  # Fur.
    ("coffee", np.s_[:110, 440:]),  # Wood.
    ("camera", np.s_[380:, 300:]),  # A lawn.
]


def _noise(random, frequency, spread=0.5, angle=0.0, angular_spread=np.inf):
    """Gaussian noise in a band of frequencies and directions."""
    down, across = np.fft.fftfreq(SIDE)[:, None], np.fft.fftfreq(SIDE)
    octaves = np.log2(np.hypot(down, across) / frequency + 1e-9)
    turn = np.sin(np.arctan2(down, across) - angle)
    gains = np.exp(-((octaves / spread) ** 2 + (turn / angular_spread) ** 2) / 2)
    noise = np.fft.ifft2(np.fft.fft2(random.normal(size=(SIDE, SIDE))) * gains).real
    return noise / noise.std()


def _generated(random, kind):
    frequency, angle = np.exp(random.uniform(np.log(0.03), np.log(0.2))), random.uniform(0, np.pi)
    if kind == "grain":
        return _noise(random, frequency, 0.7, angle, 0.35)
    if kind == "spots":
        return np.tanh(3 * (_noise(random, frequency) - 1))
    if kind == "cells":
        return ndimage.distance_transform_edt(random.random((SIDE, SIDE)) > frequency**2 / 2)
    if kind == "weave":
        return abs(sum(_noise(random, frequency / 2, 0.2, angle + turn, 0.1) for turn in (0, 1.57)))
    return _noise(random, frequency / 2, 1.3)


def _photograph(name, box=np.s_[:, :]):
    image = getattr(data, name)()[box] / 255
    grey = image.mean(axis=2) if image.ndim == 3 else image
    return np.pad(grey, [(0, max(SIDE - size, 0)) for size in grey.shape], "reflect")[:SIDE, :SIDE]


def textures(split):
    """Grey textures. The defaults were chosen on "tuning" alone, and "test" shares none with it."""
    random = np.random.default_rng(["tuning", "test"].index(split))
    if split == "tuning":
        photographs = [_photograph("gravel"), _photograph("text"), _photograph("moon", np.s_[:400])]
    else:
        photographs = [_photograph("brick"), _photograph("grass"), _photograph("page", np.s_[40:])]
        photographs.append(_photograph("immunohistochemistry"))
    return photographs + [_generated(random, kind) for kind in KINDS * (1 + (split == "tuning"))]


def training_textures(count):
    """Photographs and this many generated textures, none of which is among those of "test"."""
    random = np.random.default_rng(2)
    photographs = [_photograph(name, box) for name, box in _TRAINING_PHOTOGRAPHS]
    return photographs, [_generated(random, KINDS[index % len(KINDS)]) for index in range(count)]


def blob(random, side=SIDE):
    """A thresholded mixture of Gaussians, covering about a fifth of the image."""
    places = np.arange(side)[:, None] * SIDE / side
    bumps = sum(
        np.outer(*np.exp(-(((places - centre) / random.uniform(50, 80, 2)) ** 2) / 2).T)
        for centre in SIDE / 2 + random.uniform(-75, 75, (4, 2))
    )
    return bumps > np.quantile(bumps, random.uniform(0.76, 0.85))


def pairs(split, count, *, equalised=True):
    """Images in [0, 1] with their masks. Equalised, both parts have one mean and variance."""
    random = np.random.default_rng(7 + len(split))
    combinations = list(itertools.permutations(textures(split), 2))
    for index in random.permutation(len(combinations))[:count]:
        mask = blob(random)
        yield compose(random, mask, combinations[index], equalised=equalised), mask


def compose(random, mask, two_textures, *, equalised):
    """The first texture within the mask, and the second round it."""
    image = np.empty(mask.shape)
    for part, texture in zip((mask, ~mask), two_textures, strict=True):
        mean, deviation = (0.5, 0.14) if equalised else random.uniform((0.35, 0.08), (0.65, 0.18))
        values = texture[part]
        image[part] = mean + deviation * (values - values.mean()) / values.std()
    return image.clip(0, 1)


def centred_circle(mask, start, jaccard=0.58):
    """The centred circle, "inside" or "around" the object, whose Jaccard is nearest to a value."""
    distances = np.hypot(*(np.indices(mask.shape) - (SIDE - 1) / 2)).astype(int)
    sizes, hits = (np.bincount(distances.ravel(), part).cumsum() for part in (None, mask.ravel()))
    scores = hits / (sizes + mask.sum() - hits)
    allowed = (np.arange(scores.size) > scores.argmax()) == (start == "around")
    return distances <= np.where(allowed, abs(scores - jaccard), np.inf).argmin()
