"""Badoual et al. (2019): a spline snake, driven by texture features that LDA weighs."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal, Self

import numpy as np
from numpy.typing import ArrayLike

from lesionfast.core.errors import ImageError, ParameterError, TooFewPixelsError
from lesionfast.core.flags import Flag
from lesionfast.core.outline import Outline
from lesionfast.core.photo import Photo, bounded_shape, channels_last
from lesionfast.core.types import Doubles, Field, Mask, Planes, Shape
from lesionfast.files.images import Source, open_photo
from lesionfast.methods.base import Detection, Hints
from lesionfast.methods.parameters import Range
from lesionfast.methods.shared.prepared import PreparedImage
from lesionfast.methods.shared.training_free import TrainingFree
from lesionfast.methods.snake import discriminant
from lesionfast.methods.snake.discriminant import Regions
from lesionfast.methods.snake.energy import LEAST_AREA
from lesionfast.methods.snake.landscape import Landscape
from lesionfast.methods.snake.starts import simple_curve, starting_curve
from lesionfast.methods.snake.unet_bank import decoder_maps
from lesionfast.methods.threshold.method import Threshold
from lesionfast.network.weights import load_weights
from lesionfast.ops.banks import (
    MAX_DIRECTIONS,
    MAX_SCALES,
    circular_harmonics,
    gabor_bank,
)
from lesionfast.ops.features import Features
from lesionfast.ops.filters import blur
from lesionfast.ops.spline import MAX_CONTROL_POINTS, Spline

_LOGARITHMS = np.log(np.arange(256, dtype=np.float32) + 20)
_CLEAR_SEPARATION = 3


@dataclass(frozen=True, kw_only=True)
class Snake(TrainingFree):
    """Learn what tells inside from outside, then move a smooth curve to the greatest contrast.

    Parameters
    ----------
    control_points
        By default 16 round a lesion that it found itself, and 8 from a given mask or polygon. A
        given spline keeps its own.
    bank, scales, directions, first_scale
        The texture filters. "auto" is Gabor's with `init=`, unless colour alone is enough.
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
    """

    accepts: ClassVar[frozenset[str]] = frozenset({"init", "features", "regions"})

    control_points: Annotated[int, Range(3, MAX_CONTROL_POINTS)] | None = None
    bank: Literal["auto", "wavelets", "gabor", "unet", "none"] = "auto"
    scales: Annotated[int, Range(1, MAX_SCALES)] = 4
    directions: Annotated[int, Range(1, MAX_DIRECTIONS)] = 5
    first_scale: Annotated[int, Range(0, 2)] = 1
    network: str | Path | None = None
    pooling: Annotated[float, Range(0, 100)] | None = 5.0
    training: Literal["rings", "rectangles"] = "rings"
    weights: Literal["lda", "equal"] = "lda"
    ridge: Annotated[float, Range(1e-6, 1000)] = 0.3
    energy: Literal["projected", "per-channel"] = "projected"
    level: Annotated[float, Range(0, 1)] = 0.42
    ramp: Annotated[float, Range(0.01, 100)] | None = 0.4
    stiffness: Annotated[float, Range(0, 100)] = 4.0
    smoothness: Annotated[float, Range(0, 100)] = 0.0
    max_step: Annotated[float, Range(0.001, 1)] = 0.15
    max_num_iter: Annotated[int, Range(0, 10_000)] = 200
    tolerance: Annotated[float, Range(1e-4, 10)] = 0.05
    max_size: Annotated[int, Range(32, 32_000)] | None = 512

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.network is not None and self.bank != "unet":
            raise ParameterError('network needs bank="unet"')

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

    @property
    def rigidity(self) -> tuple[float, float]:
        return self.stiffness, self.smoothness

    def identity(self) -> dict[str, Any]:
        return super().identity() | {
            "network": load_weights(self.network).digest if self.bank == "unet" else None
        }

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
        """Compute the features and train once, to optimise many times. Arguments: `segment`'s."""
        photo = open_photo(image, channel_axis).restricted(valid)
        return self.landscape(photo, Hints(init, features, regions, channel_axis))

    def find(self, photo: Photo, hints: Hints) -> Detection:
        return self.find_in_photo(photo, hints) if hints.given else super().find(photo, hints)

    def find_in_photo(self, photo: Photo, hints: Hints) -> Detection:
        try:
            return self.landscape(photo, hints).finding()
        except TooFewPixelsError:
            if hints.given:
                raise
            return Detection(Outline.empty(photo.shape))

    def find_in_scene(self, scene: PreparedImage) -> Detection:
        rough, shape = Threshold().find_in_scene(scene).outline, scene.valid.shape
        try:
            start = simple_curve(rough, self.control_points or 16)
            return Landscape.trained(
                self, self.scene_features(scene), scene.valid, shape, start
            ).finding()
        except TooFewPixelsError:
            return Detection(rough, (Flag.START_KEPT,))

    def landscape(self, photo: Photo, hints: Hints) -> Landscape:
        # A marked core says where the lesion is as well as a start does.
        init = hints.init if hints.init is not None or hints.regions is None else hints.regions[0]
        scene = self.preparation.apply(photo) if self.preparation and init is None else None
        if init is not None:
            start = starting_curve(init, photo.shape, self.control_points)
        elif scene and (rough := Threshold().find_in_scene(scene).outline).area >= LEAST_AREA:
            start = simple_curve(rough, self.control_points or 16).rescaled(
                rough.shape, photo.shape
            )
        else:
            start = self.centred_circle(photo.shape)
        if hints.features is not None:
            features, valid = _given_features(hints, photo.shape), photo.valid
        elif scene:
            features, valid = self.scene_features(scene), scene.valid
        else:
            planes, valid = self.working_planes(photo)
            features = self.photo_features(
                planes, valid, start.rescaled(photo.shape, planes.shape[1:])
            )
        return Landscape.trained(self, features, valid, photo.shape, start, hints.regions)

    def centred_circle(self, shape: Shape) -> Spline:
        centre = (np.array(shape) - 1) / 2
        return Spline.ellipse(centre, min(shape) / 4, control_points=self.control_points or 8)

    def working_planes(self, photo: Photo) -> tuple[Planes, Mask | None]:
        shape = bounded_shape(photo.shape, self.max_size)
        planes, valid = (
            (photo.planes(), photo.valid) if shape == photo.shape else photo.resized(shape)
        )
        is_grey = (planes[0] == planes[1]).all() and (planes[0] == planes[2]).all()
        return planes[:1] if is_grey else planes, valid

    def photo_features(self, planes: Planes, valid: Mask | None, start: Spline) -> Features:
        """Eq. 1: each colour's intensity and texture."""
        colours = Features.from_array(planes, channel_axis=0)
        bank = self.photo_bank(colours, valid, start)
        return self.with_texture(colours, planes, bank)

    def photo_bank(self, colours: Features, valid: Mask | None, start: Spline) -> str:
        """Where colour alone tells the two apart, texture would only blur the border."""
        if self.bank != "auto":
            return self.bank
        samples = (colours.at(*each) for each in self.training_regions(start, colours, valid))
        return "none" if discriminant.separation(*samples) > _CLEAR_SEPARATION else "gabor"

    def scene_features(self, scene: PreparedImage) -> Features:
        """The prepared grey and the colours' optical density, smoothed a little."""
        channels = [scene.grey.astype(np.float32), *_LOGARITHMS.take(scene.planes)]
        smooth = np.stack([blur(channel, 1) for channel in channels])
        return self.with_texture(
            Features.from_array(smooth, channel_axis=0), scene.planes, self.bank
        )

    def with_texture(self, features: Features, planes: Planes, bank: str) -> Features:
        if bank in ("auto", "none"):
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
        return features + (texture if self.pooling is None else texture.pooled(self.pooling))

    def training_regions(self, curve: Spline, features: Features, valid: Mask | None) -> Regions:
        if self.training == "rectangles":
            return discriminant.two_rectangles(curve, features.shape, valid, len(features))
        return discriminant.disc_and_ring(curve, features.shape, valid, 0.75, (1.25, 2))

    def weigh(self, core: Doubles, background: Doubles) -> Doubles:
        """Weights that put the core's mean one above the background's."""
        if self.weights == "lda":
            return discriminant.fisher_weights(core, background, self.ridge)
        gap = core.mean(axis=1).sum() - background.mean(axis=1).sum()
        return np.full(len(core), 1 / gap if abs(gap) > 1e-9 * np.abs(core).max() else 0.0)

    def project(
        self, features: Features, weights: Doubles, origin: Doubles, valid: Mask | None
    ) -> Field:
        """Eq. 14, less the background's mean: beyond the image and its valid pixels, it is 0."""
        projected = features.project(weights)
        projected -= np.float32(weights @ origin)
        if self.ramp and self.energy == "projected":
            projected = ((projected - self.level) / self.ramp + 0.5).clip(0, 1)
        return projected if valid is None else np.multiply(projected, valid, out=projected)


def _given_features(hints: Hints, shape: Shape) -> Features:
    features = hints.features
    if not isinstance(features, Features):
        stack = channels_last(features, hints.channel_axis)
        if stack.dtype.kind in "uif" and stack.dtype.itemsize > 4:
            stack = stack - stack[0, 0].astype(
                np.float64
            )  # Single precision is kept for the variation.
        features = Features.from_array(stack)
    if features.shape != shape:
        raise ImageError(f"features cover {features.shape} pixels, but the image {shape}")
    return features
