"""The images that the report shows: each method's worst, and those that are hard for all."""

import contextlib
import io
from typing import NamedTuple

import numpy as np

from lesionfast.comparison.results import Comparison
from lesionfast.core.errors import ImageError
from lesionfast.core.photo import bounded_shape
from lesionfast.core.types import Doubles, Shape
from lesionfast.files.images import open_photo
from lesionfast.files.masks import read_outline
from lesionfast.files.orientation import to_upright, upright_shape
from lesionfast.files.overlays import draw_outlines, upright
from lesionfast.files.polygons import simplified

_SHOWN = 6
#: Of a picture, which is shown small until it is clicked.
_SIDE = 512
_JPEG_QUALITY = 80
#: How far a drawn border may be from the mask's, in the picture's pixels.
_TOLERANCE = 1.0
_MOST_VERTICES = 1500


class Picture(NamedTuple):
    """A photograph, upright, with its truth."""

    #: What the page refers to it by.
    id: str
    image: str
    shape: Shape
    orientation: int
    #: Empty if the photograph cannot be read.
    jpeg: bytes
    #: An SVG path.
    truth: str


class Tile(NamedTuple):
    """One method's outline on a picture."""

    picture: Picture
    method: str
    #: An SVG path; None if the method failed.
    path: str | None
    jaccard: float


class Gallery:
    """Chooses the tiles, and makes each picture once however many tiles it is on."""

    def __init__(self, comparison: Comparison) -> None:
        self._comparison = comparison
        self.pictures: dict[str, Picture] = {}
        jaccards = {method: comparison.values(method) for method in comparison.summary}
        #: Each method's worst images, the worst first.
        self.by_method = {
            method: [self._tile(image, method) for image in self._lowest(values)]
            for method, values in jaccards.items()
        }
        #: For each of some images, the tiles of all methods.
        self.hardest: list[list[Tile]] = []
        self.disputed: list[list[Tile]] = []
        if len(jaccards) > 1:
            table = np.array(list(jaccards.values()))
            self.hardest = list(map(self._all_tiles, self._lowest(table.mean(axis=0))))
            self.disputed = list(map(self._all_tiles, self._lowest(-table.std(axis=0))))

    def _lowest(self, values: Doubles) -> list[str]:
        images = list(self._comparison.images)
        return [images[index] for index in np.argsort(values, kind="stable")[:_SHOWN]]

    def _all_tiles(self, image: str) -> list[Tile]:
        return [self._tile(image, method) for method in self._comparison.summary]

    def _tile(self, image: str, method: str) -> Tile:
        if image not in self.pictures:
            self.pictures[image] = self._picture(image)
        picture = self.pictures[image]
        outcomes = self._comparison.outcomes[method]
        mask = outcomes.masks.get(image)
        path = None if mask is None else _borders(mask, picture.orientation)
        return Tile(picture, method, path, outcomes.scores[image]["jaccard"])

    def _picture(self, image: str) -> Picture:
        truth = self._comparison.truth.masks[image]
        jpeg = io.BytesIO()
        orientation = 1
        with contextlib.suppress(ImageError):
            photo = open_photo(self._comparison.images[image])
            picture = upright(draw_outlines(photo, [], _SIDE), photo.orientation)
            picture.save(jpeg, "JPEG", quality=_JPEG_QUALITY)
            orientation = photo.orientation
        shape = upright_shape(bounded_shape(read_outline(truth).shape, _SIDE), orientation)
        path = _borders(truth, orientation)
        name = f"picture-{len(self.pictures)}"
        return Picture(name, image, shape, orientation, jpeg.getvalue(), path)


def _borders(mask_file: str, orientation: int) -> str:
    """Of all pieces and holes, since other people's masks have them; the longest first."""
    from skimage.measure import find_contours

    outline = read_outline(mask_file)
    small = to_upright(outline.sampled(bounded_shape(outline.shape, _SIDE)), orientation)
    paths = []
    vertices = 0
    for contour in sorted(find_contours(np.pad(small, 1), 0.5), key=len, reverse=True):
        corners = simplified(contour[:-1], _TOLERANCE)[:, ::-1] - 0.5
        paths.append("M" + " ".join(f"{each:g}" for each in corners.ravel().tolist()) + "Z")
        vertices += len(corners)
        if vertices > _MOST_VERTICES:
            break
    return "".join(paths)
