"""A prepared photograph, and how it comes to centre on the lesion."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from lesionfast.core.outline import Outline
from lesionfast.core.types import Field, Grey, Mask, Planes, Shape, Weights
from lesionfast.ops.histogram import Counts, Window, otsu, weigh_values

_BINS_PER_DENSITY = 400
# The first look's level for a quarter of the strongest contrast. Round a tiny lesion, Otsu's
# threshold would split the skin's own mottling instead.
_QUARTER_CONTRAST = 203
_FAINTEST = 0.05  # A lower contrast is not stretched, so that noise stays faint.


class Focus(NamedTuple):
    """An upright ellipse where the lesion is thought to be, in fractions of the image's sides."""

    centre: tuple[float, float]
    radii: tuple[float, float]

    @classmethod
    def of(cls, mask: Mask) -> Self:
        """The ellipse with a mask's centroid and variances."""
        moments = []
        for counts in (mask.sum(axis=1), mask.sum(axis=0)):
            places, shares = _places(counts.size), counts / counts.sum()
            mean = shares @ places
            moments.append((mean, 2 * np.sqrt(shares @ (places - mean) ** 2)))
        return cls(*zip(*moments, strict=True))

    def window(self, shape: Shape, width: float) -> Window:
        """A Gaussian over the ellipse, with a sigma of `width` radii and a little more."""
        rows, columns = (
            np.exp(-0.5 * ((_places(size) - centre) / (width * radius + 0.03)) ** 2)
            for size, centre, radius in zip(shape, self.centre, self.radii, strict=True)
        )
        return rows.astype(np.float32), columns.astype(np.float32)

    def weights(self, shape: Shape, width: float) -> Weights:
        """The window in whole numbers from 1 to 255."""
        rows, columns = ((254 * side + 1.5).astype(np.int64) for side in self.window(shape, width))
        return rows, columns


@dataclass(frozen=True)
class PreparedImage:
    """A prepared photograph, at the working size."""

    #: The colours, without hair and glints.
    planes: Planes
    #: Neither frame nor excluded by the caller.
    valid: Mask
    #: Excess pigment over the skin, in optical density.
    contrast: Field
    #: The contrast near the lesion, dark on light like a luminance, from 0 to 254.
    grey: Grey
    #: The histogram of `grey` near the lesion.
    counts: Counts
    #: Which pixels count most when choosing among regions.
    weights: Weights
    #: The weights of `counts`.
    window: Window

    def region(self, threshold: int) -> Outline:
        """The lesion among the pixels up to a grey level."""
        return self.lesion_in(self.grey <= threshold)

    def lesion_in(self, mask: Mask) -> Outline:
        """The heaviest valid piece of a mask, with its holes filled."""
        return Outline.from_mask(mask & self.valid).heaviest_piece(self.weights).filled()

    def stages(self) -> dict[str, object]:
        clean = np.moveaxis(self.planes, 0, -1)
        return {"clean": clean, "valid": self.valid, "contrast": self.contrast, "grey": self.grey}


def focus_on_lesion(planes: Planes, valid: Mask, contrast: Field) -> PreparedImage:
    """Look twice: round the image's centre, then round what stood out there.

    The second look holds about as much lesion as skin, so its histogram has the two peaks that
    the papers assume, however small the lesion and wherever it lies.
    """

    def look(
        focus: Focus, fade: float, floor: float, width: float, top: float, knee: float
    ) -> PreparedImage:
        faded = contrast * (floor + (1 - floor) * np.outer(*focus.window(valid.shape, fade)))
        window = focus.window(valid.shape, width)
        sizes = np.cumsum(weigh_values(faded * _BINS_PER_DENSITY, valid, window, 1024))
        strong = max(np.searchsorted(sizes, top * sizes[-1]) / _BINS_PER_DENSITY, _FAINTEST)
        # The curve flattens above its knee, so a lesion's pale rim is not split from a dark core.
        half_way = np.float32(knee * strong)
        levels = 254 * half_way / (faded + half_way) + np.float32(0.5)
        counts = weigh_values(levels, valid, window)
        weights = focus.weights(valid.shape, 1)
        return PreparedImage(
            planes, valid, contrast, levels.astype(np.uint8), counts, weights, window
        )

    scene = look(Focus((0.5, 0.5), (0.09, 0.09)), fade=3, floor=0.4, width=3, top=0.999, knee=1)
    if not (rough := scene.region(min(otsu(scene.counts), _QUARTER_CONTRAST))).area:
        return scene
    focus = Focus.of(rough.to_mask())
    # The larger a lesion, the darker its core is than its rim.
    knee = float(np.clip(0.4 / (focus.radii[0] * focus.radii[1] + 1e-6) ** 0.3, 0.6, 3))
    return look(focus, fade=2, floor=0, width=1.8, top=0.95, knee=knee)


def _places(size: int) -> NDArray[np.float64]:
    return (np.arange(size) + 0.5) / size
