"""Badoual et al. (2019): a spline snake, driven by texture features that LDA weighs."""

from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike

from lesionfast.core.errors import ImageError, ParameterError, TooFewPixelsError
from lesionfast.core.flags import Flag
from lesionfast.core.outline import Outline
from lesionfast.core.photo import Photo, bounded_shape, channels_last
from lesionfast.core.types import Field, Mask, Planes, Shape
from lesionfast.files.images import Source, open_photo
from lesionfast.methods.base import Detection, Hints
from lesionfast.methods.shared.pigment import LEVEL_OFFSET
from lesionfast.methods.shared.prepared import PreparedImage
from lesionfast.methods.shared.training_free import TrainingFree
from lesionfast.methods.snake.discriminant import separation
from lesionfast.methods.snake.energy import LEAST_AREA
from lesionfast.methods.snake.fine_texture import fine_texture
from lesionfast.methods.snake.landscape import Landscape
from lesionfast.methods.snake.parameters import SnakeParameters
from lesionfast.methods.snake.regions import training_regions
from lesionfast.methods.snake.starts import (
    POINTS_FOR_FOUND_START,
    POINTS_FOR_GIVEN_START,
    simple_curve,
    starting_curve,
)
from lesionfast.methods.snake.unet_bank import decoder_maps
from lesionfast.network.prediction import Thumbnail
from lesionfast.network.weights import load_weights
from lesionfast.ops.banks import circular_harmonics, gabor_bank
from lesionfast.ops.features import Features, Group
from lesionfast.ops.filters import blur
from lesionfast.ops.spline import Spline

_LOGARITHMS = np.log(np.arange(256, dtype=np.float32) + LEVEL_OFFSET)
#: Above this value of Fisher's criterion, colour alone tells the lesion from the skin.
_CLEAR_SEPARATION = 3
#: The sigma, in working pixels, that takes the noise out of the prepared channels.
_CHANNEL_SMOOTHING = 1
#: The sigma, in working pixels, over which a prepared image's fine texture is pooled.
_FINE_POOLING = 2
#: With one of these, the snake works on the photograph as it is.
_OWN_HINTS = frozenset({"init", "features", "regions"})
#: A curve may be dragged anywhere, so `prepare` covers all the image, at this multiple of the size.
_WHOLE_IMAGE_SCALE = 2


@dataclass(frozen=True, kw_only=True)
class Snake(SnakeParameters, TrainingFree):
    """Learn what tells inside from outside, then move a smooth curve to the greatest contrast.

    Parameters
    ----------
    control_points
        By default 16 round a lesion that it found itself, and 8 from a given mask or polygon. A
        given spline keeps its own.
    bank, scales, directions, first_scale
        The texture filters. "auto" is the finest scale of Gabor's on a prepared image. Otherwise
        it is all of Gabor's, unless colour alone is enough.
    network
        The weights of the "unet" bank, as for `Auto`.
    pooling
        The sigma over which texture is pooled, in working pixels; None for the raw moduli.
    training, weights, ridge
        Where the LDA samples, whether it is used at all, and its regularisation.
    energy
        One term for the weighted sum of channels, or one per channel.
    level, ramp
        The projection runs from 0 on the background to 1 on the core. It is clipped to a ramp of
        this width round this level, or left as it is if `ramp` is None.
    stiffness, smoothness
        The cost of shapes that hide part of their border from their centroid, and of sharp bends.
    max_step, max_num_iter, tolerance
        The longest step in radii, the most steps, and the shortest step in working pixels.
    max_size
        With `init=`, the working image's longest side; None for the image's own.
    preparation, finishing
        The shared steps for real photographs, or None to leave them out. They do not run with
        `init=`, `features=` or `regions=`.

    Raises
    ------
    ParameterError
        If a value is out of range.

    References
    ----------
    Badoual, Unser and Depeursinge, "Texture-driven parametric snakes for semi-automatic image
    segmentation", Computer Vision and Image Understanding 188, 2019.

    Examples
    --------
    >>> import lesionfast
    >>> from lesionfast.samples import draw_lesion
    >>> image, truth = draw_lesion()
    >>> start = lesionfast.Spline.ellipse((240, 320), 90, control_points=8)
    >>> result = lesionfast.segment(image, lesionfast.Snake(), init=start)
    >>> lesionfast.score(result.mask, truth).jaccard > 0.8
    True
    """

    accepts: ClassVar[frozenset[str]] = TrainingFree.accepts | _OWN_HINTS

    @classmethod
    def paper(cls) -> Self:
        """The published steps, at the image's own resolution."""
        return cls(
            preparation=None,
            finishing=None,
            control_points=6,
            bank="wavelets",
            scales=3,
            pooling=None,
            training="rectangles",
            ridge=1e-3,
            ramp=None,
            stiffness=0,
            smoothness=0,
            max_step=0.1,
            tolerance=0.01,
            max_size=None,
        )

    def identity(self) -> dict[str, Any]:
        digest = load_weights(self.network).digest if self.bank == "unet" else None
        return super().identity() | {"network": digest}

    def prepare(
        self,
        image: Source,
        *,
        init: Any = None,
        features: ArrayLike | Features | None = None,
        regions: tuple[ArrayLike, ArrayLike] | None = None,
        valid: ArrayLike | None = None,
        channel_axis: int | None = -1,
    ) -> Landscape:
        """Compute the features and train once, to optimise many times.

        Parameters
        ----------
        image, init, features, regions, valid, channel_axis
            As for `segment`.

        Returns
        -------
        Landscape
            The trained energy on this image.
        """
        photo = open_photo(image, channel_axis).restricted(valid)
        return self.landscape(photo, Hints(init, features, regions, channel_axis))

    def find(self, photo: Photo, hints: Hints) -> Detection:
        if _OWN_HINTS.isdisjoint(hints.given):
            return super().find(photo, hints)
        if not _OWN_HINTS.issuperset(hints.given):
            raise ParameterError(
                "point= and box= cannot be given with init=, features= or regions="
            )
        return self.find_in_photo(photo, hints)

    def find_in_photo(self, photo: Photo, hints: Hints) -> Detection:
        try:
            return self.landscape(photo, hints).finding()
        except TooFewPixelsError:
            if hints.given:
                raise
            return Detection(Outline.empty(photo.shape))

    def find_in_prepared(self, prepared: PreparedImage) -> Detection:
        rough = prepared.otsu_region()
        try:
            start = simple_curve(rough, self.control_points or POINTS_FOR_FOUND_START)
            features = self.prepared_features(prepared)
            return Landscape.trained(self, features, prepared.valid, rough.shape, start).finding()
        except TooFewPixelsError:
            return Detection(rough, (Flag.START_KEPT,))

    def landscape(self, photo: Photo, hints: Hints) -> Landscape:
        """`prepare`, for a photograph that is already open."""
        init = hints.init
        if init is None and hints.regions is not None:
            init = hints.regions[0]  # A marked core says where the lesion is, as a start does.

        prepared = None
        if init is not None:
            start = starting_curve(init, photo.shape, self.control_points)
        else:
            prepared = self.prepare_whole(photo)
            start = self.automatic_start(prepared, photo.shape)

        if hints.features is not None:
            features = _given_features(hints, photo.shape)
            valid = photo.valid
        elif prepared is not None:
            features = self.prepared_features(prepared)
            valid = prepared.valid
        else:
            planes, valid = self.working_planes(photo)
            working_start = start.rescaled(photo.shape, planes.shape[1:])
            features = self.photo_features(planes, valid, working_start)
        return Landscape.trained(self, features, valid, photo.shape, start, hints.regions)

    def prepare_whole(self, photo: Photo) -> PreparedImage | None:
        """The preparation, with all of the photograph as its window. Flat margins are not valid."""
        if self.preparation is None:
            return None
        shrunk, picture = Thumbnail.of(photo).within_margins(photo)
        overview = self.preparation.overview(photo, picture, Hints(), shrunk)
        whole = (0, 0, *photo.shape)
        long_side = _WHOLE_IMAGE_SCALE * self.preparation.size
        return overview and self.preparation.close_up(photo, overview, whole, long_side)

    def automatic_start(self, prepared: PreparedImage | None, shape: Shape) -> Spline:
        """Round the region of Otsu's threshold or, failing that, a centred circle."""
        if prepared is not None:
            rough = prepared.otsu_region()
            if rough.area >= LEAST_AREA:
                curve = simple_curve(rough, self.control_points or POINTS_FOR_FOUND_START)
                return curve.rescaled(rough.shape, shape)
        return self.centred_circle(shape)

    def centred_circle(self, shape: Shape) -> Spline:
        """A circle half as wide as the image's shorter side."""
        centre = (np.array(shape) - 1) / 2
        count = self.control_points or POINTS_FOR_GIVEN_START
        return Spline.ellipse(centre, min(shape) / 4, control_points=count)

    def working_planes(self, photo: Photo) -> tuple[Planes, Mask | None]:
        """The colours and valid pixels at the working size. A grey image has one plane."""
        shape = bounded_shape(photo.shape, self.max_size)
        if shape == photo.shape:
            planes = photo.planes()
            valid = photo.valid
        else:
            planes, valid = photo.resized(shape)
        red, green, blue = planes
        if (red == green).all() and (red == blue).all():
            return planes[:1], valid
        return planes, valid

    def photo_features(self, planes: Planes, valid: Mask | None, start: Spline) -> Features:
        """Eq. 1: each colour's intensity and texture."""
        colours = Features.from_array(planes, channel_axis=0)
        bank = self.photo_bank(colours, valid, start)
        return self.with_texture(colours, planes, bank)

    def photo_bank(self, colours: Features, valid: Mask | None, start: Spline) -> str:
        """The bank to use. Where colour alone is enough, texture would only blur the border."""
        (group,) = colours.groups
        if all(_is_flat(channel) for channel in group.maps):
            return "none"  # A bank would give only its rounding errors.
        if self.bank != "auto":
            return self.bank
        core, background = training_regions(self, start, colours, valid)
        is_clear = separation(colours.at(*core), colours.at(*background)) > _CLEAR_SEPARATION
        return "none" if is_clear else "gabor"

    def prepared_features(self, prepared: PreparedImage) -> Features:
        """The prepared grey and the colours' optical density, smoothed a little, and texture."""
        channels = [prepared.grey.astype(np.float32), *_LOGARITHMS.take(prepared.planes)]
        smooth = np.stack([blur(channel, _CHANNEL_SMOOTHING) for channel in channels])
        colours = Features(prepared.grey.shape, (Group(1, smooth),))
        if self.bank != "auto":
            return self.with_texture(colours, prepared.planes, self.bank)
        blue = _LOGARITHMS.take(prepared.colours[2])  # Pigment shows best in it.
        # Coarser filters respond to the border itself, and so only blur it.
        return colours + fine_texture(blue).pooled(_FINE_POOLING)

    def with_texture(self, features: Features, planes: Planes, bank: str) -> Features:
        """The features, followed by a bank's responses to the planes."""
        if bank == "none":
            return features
        if bank == "unet":
            texture = decoder_maps(planes, load_weights(self.network).network)
        elif bank == "gabor":
            texture = gabor_bank(
                planes, scales=self.scales, orientations=self.directions, channel_axis=0
            )
        else:
            texture = circular_harmonics(
                planes,
                scales=self.scales,
                harmonics=self.directions,
                first_scale=self.first_scale,
                channel_axis=0,
            )
        if self.pooling is not None:
            texture = texture.pooled(self.pooling)
        return features + texture


def _is_flat(channel: Field) -> bool:
    return not (np.ptp(channel[0]) or np.ptp(channel))  # One row settles it for any photograph.


def _given_features(hints: Hints, shape: Shape) -> Features:
    features = hints.features
    if not isinstance(features, Features):
        stack = channels_last(features, hints.channel_axis)
        if stack.dtype.kind in "uif" and stack.dtype.itemsize > 4:
            # Features have single precision, which a large offset would use up.
            stack = stack - stack[0, 0].astype(np.float64)
        features = Features.from_array(stack)
    if features.shape != shape:
        raise ImageError(f"features cover {features.shape} pixels, but the image {shape}")
    return features
