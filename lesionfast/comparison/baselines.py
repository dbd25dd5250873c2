"""The methods that the three papers measure themselves against."""

import functools
from abc import abstractmethod
from dataclasses import dataclass
from typing import Annotated, Any

import numpy as np
from numpy.typing import NDArray

from lesionfast.core.flags import Flag
from lesionfast.core.outline import Outline
from lesionfast.core.photo import Photo, bounded_shape
from lesionfast.core.planes import luminance_of
from lesionfast.core.types import Field, Grey, Mask, Planes
from lesionfast.methods.base import Detection, Hints, Method
from lesionfast.methods.parameters import Range
from lesionfast.methods.shared.training_free import PreparedOtsu
from lesionfast.methods.snake.method import Snake
from lesionfast.methods.superpixel.method import Superpixel
from lesionfast.methods.threshold.method import Choice, Threshold
from lesionfast.methods.threshold.sweep import Sweep
from lesionfast.ops.cmeans import fuzzy_cmeans
from lesionfast.ops.colour import lab
from lesionfast.ops.filters import blur_planes


@dataclass(frozen=True, kw_only=True)
class TwoClasses(Method):
    """Split the pixels in two, and keep the darker class's largest blob, with its holes filled.

    Parameters
    ----------
    size
        The working image's longest side; None for the image's own.
    prefer_inner
        Whether blobs on the edge count only if there is no other, as in Pereira's filter.
    """

    size: Annotated[int, Range(32, 32_000)] | None = 512
    prefer_inner: bool = False

    @abstractmethod
    def split(self, planes: Planes, grey: Grey) -> Mask:
        """Either class."""

    def find(self, photo: Photo, hints: Hints) -> Detection:
        shape = bounded_shape(photo.shape, self.size)
        planes = photo.planes() if shape == photo.shape else photo.resized(shape)[0]
        grey = luminance_of(planes)
        if not np.ptp(grey) or (side := self.split(planes, grey)).all() or not side.any():
            return Detection(Outline.empty(photo.shape), (Flag.BLANK,))
        dark = Outline.from_mask(side if grey.mean(where=side) < grey.mean() else ~side)
        blob = (_off_edge(dark) if self.prefer_inner else dark).heaviest_piece().filled()
        if shape != photo.shape:
            blob = Outline.from_field(blob.to_mask() - np.float32(0.5), photo.shape)
        return Detection(blob)


def _off_edge(outline: Outline) -> Outline:
    (rows, starts, stops), (height, width), pieces = outline.runs.T, outline.shape, outline.pieces()
    on_edge = (rows == 0) | (rows == height - 1) | (starts == 0) | (stops == width)
    inner = ~np.isin(pieces, pieces[on_edge])
    return outline.select(inner) if inner.any() else outline


@dataclass(frozen=True, kw_only=True)
class Otsu(TwoClasses):
    def split(self, planes: Planes, grey: Grey) -> Mask:
        from skimage.filters import threshold_otsu

        return np.asarray(grey <= threshold_otsu(grey))


@dataclass(frozen=True, kw_only=True)
class ColourKMeans(TwoClasses):
    def split(self, planes: Planes, grey: Grey) -> Mask:
        from sklearn.cluster import KMeans

        with _thread_pools().limit(limits=1):
            labels = KMeans(2, n_init=1, random_state=0).fit_predict(_colours(planes))
        return np.asarray(labels == 0).reshape(planes.shape[1:])


@dataclass(frozen=True, kw_only=True)
class PixelCMeans(TwoClasses):
    def split(self, planes: Planes, grey: Grey) -> Mask:
        return (fuzzy_cmeans(_colours(planes)).memberships[:, 0] > 0.5).reshape(planes.shape[1:])


@dataclass(frozen=True, kw_only=True)
class ChanVese(TwoClasses):
    """From a centred disc, on the luminance."""

    length_weight: Annotated[float, Range(0, 100)] = 0.1
    max_num_iter: Annotated[int, Range(1, 10_000)] = 200

    def split(self, planes: Planes, grey: Grey) -> Mask:
        from skimage.segmentation import chan_vese

        shades = grey / np.float32(255)
        rows, columns = np.ogrid[tuple(slice((1 - side) / 2, side / 2) for side in grey.shape)]
        disc = np.clip(min(grey.shape) / 4 - np.hypot(rows, columns), -1, 1)
        return np.asarray(
            chan_vese(
                shades, self.length_weight, max_num_iter=self.max_num_iter, init_level_set=disc
            )
        )


def _colours(planes: Planes) -> NDArray[np.float32]:
    return lab(planes).reshape(3, -1).T


@functools.cache
def _thread_pools() -> Any:
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()


class SharpestBorder(Threshold):
    """Pereira's HT alone."""

    def choose(
        self, sweep: Sweep, peaks: tuple[int, int], clustered: int, pixels: int
    ) -> Choice | None:
        choice = super().choose(sweep, peaks, clustered, pixels)
        return choice and Choice(choice.sharpest, choice.sharpest)


class GreyKMeans(Threshold):
    """Pereira's KM alone."""

    def choose(self, sweep: Sweep, peaks: tuple[int, int], clustered: int, pixels: int) -> Choice:
        return Choice(clustered, clustered)


class GradientSuperpixel(Superpixel):
    """Lei et al.'s SFFCM: the same pipeline on the Sobel gradient."""

    def relief(self, planes: Planes) -> Field:
        from skimage.filters import sobel

        channels = lab(blur_planes(planes, self.blur_sigma, self.blur_size // 2))
        edges = [sobel(channel) for channel in channels]
        relief = np.sqrt(sum(np.square(each / (each.max() or 1)) for each in edges))
        return np.asarray(relief / (relief.max() or 1), np.float32)


class IntensitySnake(Snake):
    """Delgado-Gonzalo et al.'s snake, which sees the luminance alone."""

    def working_planes(self, photo: Photo) -> tuple[Planes, Mask | None]:
        planes, valid = super().working_planes(photo)
        return luminance_of(planes)[None], valid


BASELINES: dict[str, Method] = {
    "otsu": Otsu(size=None),
    "kmeans": ColourKMeans(),
    "fcm": PixelCMeans(),
    "chan-vese": ChanVese(size=256),
    "prepared-otsu": PreparedOtsu(),
    "ht": SharpestBorder.paper(),
    "km": GreyKMeans.paper(),
    "sffcm": GradientSuperpixel.paper().with_settings(
        {"remove_hair": False, "equalize": False, "blur_size": 5}
    ),
    "intensity-snake": IntensitySnake.paper().with_settings({"bank": "none"}),
}
#: These run only when they are named.
COSTLY = frozenset({"chan-vese"})
