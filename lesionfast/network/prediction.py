"""The network's maps for one photograph, averaged over flips."""

import functools
from typing import NamedTuple, Self

import numpy as np

from lesionfast.core import scalars
from lesionfast.core.photo import Photo
from lesionfast.core.types import Box, Field, Mask, Planes, Shape
from lesionfast.network import confidence
from lesionfast.network.confidence import Judgement
from lesionfast.network.inference import Network
from lesionfast.network.unet import density_table, input_shape, skin_rank
from lesionfast.ops.margins import within_margins
from lesionfast_kernels import lesions, prediction
from lesionfast_kernels.lesions import LEAST_PROBABILITY as LEAST_PROBABILITY
from lesionfast_kernels.prediction import FLIPS as FLIPS

#: The logit of a pixel that is ruled out.
RULED_OUT = -20.0
#: How many pixels round another lesion are ruled out with it.
_FRINGE = 3


class Thumbnail(NamedTuple):
    """A photograph at the network's size."""

    planes: Planes
    #: None if the photograph has no invalid pixels.
    valid: Mask | None

    @classmethod
    def of(cls, photo: Photo) -> "Thumbnail":
        shape = input_shape(photo.shape)
        if photo.valid is None:
            return cls(photo.mean_colours(shape), None)
        return cls(*photo.resized(shape))

    def within_margins(self, photo: Photo) -> "tuple[Thumbnail, Box]":
        """The thumbnail of what lies within a photograph's flat margins, and the box of that."""
        window = within_margins(photo, self.planes)
        return self if window == (0, 0, *photo.shape) else self.of(photo.cropped(window)), window


class Maps(NamedTuple):
    """The network's input and output, at its own size and in the photograph's orientation."""

    #: Three colours, and then the prompt's plane if there is one.
    inputs: Field
    #: A map per flip, each flipped back.
    logits: Field
    probability: Field
    #: For each 2x2 pixels, the log odds of the Jaccard that the network expects of a lesion there.
    expected: Field


class Region(NamedTuple):
    """Some pixels of a prediction, and what its maps say of them."""

    mask: Mask
    area: int
    #: That of an empty region has no size.
    box: Box
    #: Its `signed_log_odds`.
    field: Field
    features: list[float]
    #: Of the prediction's two largest likely pieces.
    piece_sizes: tuple[int, int]
    #: Its mean probability, or zero if it is empty.
    certainty: float


class Prediction(NamedTuple):
    """What the network makes of one thumbnail."""

    maps: Maps
    #: The log odds that the photograph shows skin.
    skin: float
    #: Whether the thumbnail has one colour. No pixel is likely then.
    is_blank: bool = False

    @classmethod
    def from_thumbnail(
        cls, thumbnail: Thumbnail, network: Network, flips: int, prompt: Field | None = None
    ) -> Self:
        """From a thumbnail, and the plane of a click or a box."""
        planes, valid = thumbnail
        _, height, width = planes.shape
        if valid is None:
            valid, rank = _all_valid(height, width)
        else:
            from lesionfast.ops.gaps import bridge_gaps  # Few starts need it.

            planes, valid = bridge_gaps(planes, valid)
            rank = skin_rank(int(np.count_nonzero(valid)))
        inputs = np.empty((len(planes) + (prompt is not None), height, width), np.float32)
        if prompt is not None:
            inputs[-1] = prompt
        maps = _empty_maps(inputs, flips)
        workspace = network.workspace(_landscape(height, width))
        skin, is_blank = prediction.from_thumbnail(
            (planes, valid, rank), density_table(), workspace.program, workspace.memory, maps
        )
        return cls(Maps(*maps), skin, is_blank)

    @classmethod
    def from_inputs(cls, inputs: Field, network: Network, flips: int) -> Self:
        """From a normalised (3, height, width) image."""
        maps = _empty_maps(np.array(inputs, np.float32, order="C"), flips)
        workspace = network.workspace(_landscape(*inputs.shape[1:]))
        valid, _ = _all_valid(*inputs.shape[1:])
        skin = prediction.from_inputs(valid, workspace.program, workspace.memory, maps)
        return cls(Maps(*maps), skin)

    @property
    def probability(self) -> Field:
        return self.maps.probability

    def without(self, pixels: Mask) -> Self:
        """This prediction with some pixels ruled out."""
        logits = np.where(pixels, np.float32(RULED_OUT), self.maps.logits)
        probability = self.probability * ~pixels
        return self._replace(maps=self.maps._replace(logits=logits, probability=probability))

    def without_others(self, region: Mask, threshold: float) -> Self:
        """This prediction with all lesions but one ruled out."""
        from lesionfast.ops.morphology import dilate, square

        others = (self.probability > threshold) & ~region
        return self.without(dilate(others, square(_FRINGE)) & ~region)

    def region(self, mask: Mask | None = None, threshold: float = 0.5) -> Region:
        """Examine a mask or, without one, the largest likely piece with its holes filled."""
        shape = self.probability.shape
        is_given = mask is not None
        mask = np.empty(shape, bool) if mask is None else np.require(mask, bool, ["C", "W"])
        field = np.empty(shape, np.float32)
        table = np.empty((lesions.FIRST_FLIP_ROW + len(self.maps.logits), 2))
        (area, box), piece_sizes = lesions.examine(
            self.maps[:], threshold, confidence.SOFTENING, is_given, mask, field, table
        )
        rows = table.tolist()
        colours = [within for _, within in rows[: lesions.COLOURS]]
        _, expected = rows[lesions.EXPECTED_ROW]
        overlaps = rows[lesions.PROBABILITY_ROW :]
        sums = confidence.MaskSums(area, area / mask.size, colours, expected, overlaps)
        features = confidence.confidence_features(sums, scalars)
        _, likely = rows[lesions.PROBABILITY_ROW]
        return Region(mask, area, box, field, features, piece_sizes, likely / max(area, 1))

    def judge(self, region: Region, calibration: Field) -> Judgement:
        """What to make of a region."""
        coefficients = calibration.tolist()
        return confidence.judge(
            region.features, coefficients, self.skin, region.piece_sizes, scalars
        )


def signed_log_odds(probability: Field, region: Mask, threshold: float) -> Field:
    """Log odds against the threshold: positive in the region, and negative outside it.

    They interpolate more evenly than probabilities do.
    """
    field = np.empty(region.shape, np.float32)
    shares = np.ascontiguousarray(probability, np.float32)
    lesions.signed_log_odds(shares, np.ascontiguousarray(region), threshold, field)
    return field


@functools.lru_cache(maxsize=2)
def _all_valid(height: int, width: int) -> tuple[Mask, int]:
    """A mask of every pixel, and the skin's rank among them."""
    return np.ones((height, width), bool), skin_rank(height * width)


def _landscape(height: int, width: int) -> Shape:
    return (height, width) if height <= width else (width, height)


def _empty_maps(inputs: Field, flips: int) -> prediction.OutputMaps:
    _, height, width = inputs.shape
    logits = np.empty((flips, height, width), np.float32)
    probability = np.empty((height, width), np.float32)
    return inputs, logits, probability, np.empty((height // 2, width // 2), np.float32)
