"""Rout et al. (2021): superpixels from a watershed of local variance, then fuzzy c-means."""

from dataclasses import dataclass
from typing import Annotated, Any, Literal, Self

import numpy as np

from lesionfast.core.checks import check_window
from lesionfast.core.errors import ParameterError
from lesionfast.core.flags import Flag
from lesionfast.core.outline import Outline
from lesionfast.core.photo import Photo
from lesionfast.core.planes import luminance_of
from lesionfast.core.types import Doubles, Field, Grey, Labels, Mask, Planes
from lesionfast.methods.base import Detection, Hints
from lesionfast.methods.parameters import Range
from lesionfast.methods.shared.prepared import PreparedImage
from lesionfast.methods.shared.training_free import TrainingFree
from lesionfast.methods.superpixel.regions import median_colours
from lesionfast.ops import dull_razor
from lesionfast.ops.cmeans import fuzzy_cmeans
from lesionfast.ops.colour import lab
from lesionfast.ops.filters import blur, blur_planes
from lesionfast.ops.histogram import count_levels, otsu
from lesionfast.ops.morphology import dilate, erode, square
from lesionfast.ops.reconstruction import multiscale_reconstruction
from lesionfast.ops.texture import equalize_planes
from lesionfast.ops.variance import variance_relief
from lesionfast.ops.watershed import watershed

_LEVELS = np.arange(256)
#: Squaring the prepared grey steepens a lesion's pale rim, and so moves the ridge out to it.
_SQUARES = np.rint(_LEVELS**2 / 255).astype(np.uint8)


@dataclass(frozen=True, kw_only=True)
class Superpixel(TrainingFree):
    """Cut the image into superpixels along ridges of local variance, and cluster their colours.

    Parameters
    ----------
    remove_hair, hair_fill
        Whether DullRazor runs, and how it replaces hair.
    equalize
        Whether DOTHE runs.
    blur_size, blur_sigma
        The Gaussian filter's side and sigma, in pixels.
    window
        The side of the local variance's window.
    min_radius, max_num_iter, tolerance
        The reconstruction's first radius, the most radii, and the mean change that ends it.
    clusters, lesion_clusters, fuzziness
        How many clusters c-means makes, how many of the darkest are lesion, and its exponent.
    min_membership
        The share that the lesion's best cluster needs against the skin's best; 0.5 is a plain win.
    membership_smoothing
        The sigma, in pixels, with which those shares are smoothed first.
    colour_weight
        With a preparation, how much L*a*b* colour counts beside its grey.
    pixel_weight
        With a preparation, how much a pixel's own grey counts beside its superpixel's share.
    preparation, finishing
        The shared steps for real photographs, or None to work on the photograph as it is.

    Raises
    ------
    ParameterError
        If a value is out of range.

    References
    ----------
    Rout et al. (2021), "Skin Lesion Extraction Using Multiscale Morphological Local Variance
    Reconstruction Based Watershed Transform and Fast Fuzzy C-Means Clustering".

    Examples
    --------
    >>> import lesionfast
    >>> from lesionfast.samples import draw_lesion
    >>> image, truth = draw_lesion()
    >>> result = lesionfast.segment(image, lesionfast.Superpixel(min_membership=0.5))
    >>> lesionfast.score(result.mask, truth).jaccard > 0.8
    True
    """

    remove_hair: bool = False
    hair_fill: Literal["interpolate", "nearest"] = "interpolate"
    equalize: bool = False
    blur_size: Annotated[int, Range(1, 255)] = 5
    blur_sigma: Annotated[float, Range(0, 100)] = 1.0
    window: Annotated[int, Range(3, 255)] = 3
    min_radius: Annotated[int, Range(0, 200)] = 1
    max_num_iter: Annotated[int, Range(1, 200)] = 2
    tolerance: Annotated[float, Range(0, 1)] = 1e-4
    clusters: Annotated[int, Range(2, 64)] = 2
    lesion_clusters: Annotated[int, Range(1, 63)] = 1
    fuzziness: Annotated[float, Range(1.01, 100)] = 2.0
    min_membership: Annotated[float, Range(0.01, 0.99)] = 0.46
    membership_smoothing: Annotated[float, Range(0, 100)] = 3.0
    colour_weight: Annotated[float, Range(0, 100)] = 0.5
    pixel_weight: Annotated[float, Range(0, 1)] = 0.35

    def __post_init__(self) -> None:
        super().__post_init__()
        check_window("blur_size", self.blur_size, 1)
        check_window("window", self.window, 3)
        if self.lesion_clusters >= self.clusters:
            raise ParameterError("lesion_clusters must be less than clusters")

    @classmethod
    def paper(cls) -> Self:
        """The published steps, at the image's own resolution."""
        return cls(
            preparation=None,
            finishing=None,
            remove_hair=True,
            equalize=True,
            blur_size=3,
            min_radius=3,
            max_num_iter=50,
            min_membership=0.5,
            membership_smoothing=0,
        )

    def find_in_photo(self, photo: Photo, hints: Hints) -> Detection:
        return self._find(photo.planes(), photo.valid, None)

    def find_in_prepared(self, prepared: PreparedImage) -> Detection:
        return self._find(prepared.planes, prepared.valid, prepared)

    def _find(
        self, planes: Planes, valid: Mask | None, prepared: PreparedImage | None
    ) -> Detection:
        if self.remove_hair:
            scale = dull_razor.hair_scale(planes.shape[1:])
            planes, _ = dull_razor.remove_from_planes(
                planes, dull_razor.THRESHOLD, scale, self.hair_fill
            )
        enhanced = equalize_planes(planes, valid) if self.equalize else planes
        relief = self.relief(enhanced) if prepared is None else self.grey_relief(prepared.grey)
        basins = multiscale_reconstruction(
            relief, self.min_radius, self.max_num_iter, self.tolerance
        )
        labels = watershed(basins)
        colours, sizes = self.describe(labels, enhanced, valid, prepared)
        outputs: dict[str, Any] = {
            "hair_free": np.moveaxis(planes, 0, -1),
            "equalized": np.moveaxis(enhanced, 0, -1),
            "relief": relief,
            "reconstructed": basins,
            "superpixels": labels,
        }
        clustering = None
        if sizes.any():
            clustering = fuzzy_cmeans(
                colours, weights=sizes, clusters=self.clusters, fuzziness=self.fuzziness
            )
            outputs |= {"memberships": clustering.memberships, "centres": clustering.centres}
        if clustering and not clustering.collapsed:
            shares = self.lesion_shares(clustering.memberships, labels)
            if prepared is not None:
                shares = self.with_own_shares(shares, prepared.grey, clustering.centres)
            mask, flags = shares > self.min_membership, tuple[Flag, ...]()
        else:
            mask, flags = fall_back(planes, valid, prepared)
        return Detection(clean_up(mask, valid, prepared), flags, lambda: outputs)

    def relief(self, planes: Planes) -> Field:
        """Eqs. 1 to 4."""
        smooth = blur_planes(planes, self.blur_sigma, self.blur_size // 2)
        return variance_relief(lab(smooth), self.window)

    def grey_relief(self, grey: Grey) -> Field:
        """The same for the prepared grey, in which only the lesion's border makes a high ridge."""
        smooth = blur_planes(_SQUARES.take(grey[None]), self.blur_sigma, self.blur_size // 2)
        return variance_relief(smooth.astype(np.float32), self.window)

    def describe(
        self, labels: Labels, planes: Planes, valid: Mask | None, prepared: PreparedImage | None
    ) -> tuple[Doubles, Doubles]:
        """Each superpixel's colour, darkness first, and its size: the paper's histogram."""
        count, counted = int(labels.max()), labels if valid is None else labels * valid
        sizes, medians = median_colours(counted, planes, count)
        if prepared is None:
            return lab(medians).T.astype(np.float64), sizes.astype(np.float64)
        _, grey = median_colours(counted, prepared.grey[None], count)
        near = np.bincount(counted.ravel(), np.outer(*prepared.nearness).ravel(), count + 1)
        colours = np.vstack([grey, self.colour_weight * lab(medians)])
        return colours.T.astype(np.float64), near[1:].astype(np.float64)

    def lesion_shares(self, memberships: Doubles, labels: Labels) -> Field:
        """Per pixel, the lesion's best membership as a share of that and the skin's best."""
        lesion, skin = (
            side.max(axis=1) for side in np.split(memberships, [self.lesion_clusters], axis=1)
        )
        shares = np.append(0, lesion / (lesion + skin)).astype(np.float32).take(labels)
        return blur(shares, self.membership_smoothing)

    def with_own_shares(self, shares: Field, grey: Grey, centres: Doubles) -> Field:
        """Mix in where each pixel's grey lies between the skin's centre, 0, and the lesion's, 1.

        A watershed line lies on the steepest slope, which in a soft border is a matter of chance.
        """
        lesion, skin = centres[self.lesion_clusters - 1 : self.lesion_clusters + 1, 0]
        own = np.interp(_LEVELS, [lesion, skin], [self.pixel_weight, 0]).astype(np.float32)
        return own.take(grey) + np.float32(1 - self.pixel_weight) * shares


def fall_back(
    planes: Planes, valid: Mask | None, prepared: PreparedImage | None
) -> tuple[Mask, tuple[Flag, ...]]:
    """Otsu's threshold, for when there is one superpixel or the clusters coincide."""
    grey = prepared.grey if prepared else luminance_of(planes)
    counts = prepared.counts if prepared else count_levels(grey, valid)
    if np.count_nonzero(counts) < 2:
        return np.zeros(grey.shape, bool), (Flag.BLANK,)
    return grey <= otsu(counts), (Flag.OTSU_FALLBACK,)


def clean_up(mask: Mask, valid: Mask | None, prepared: PreparedImage | None) -> Outline:
    """Open away thin parts, fill holes, and keep the largest blob."""
    usable = mask if valid is None else mask & valid
    opened = dilate(erode(usable.view(np.uint8), square(1)), square(1)).view(bool)
    return Outline.from_mask(opened).filled().heaviest_piece(prepared.weights if prepared else None)
