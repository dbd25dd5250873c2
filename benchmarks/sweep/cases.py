"""Every public function that takes an image, each with its peers."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import cv2
import diplib
import numpy as np
import SimpleITK
import skfuzzy
import skimage

import lesionfast
from benchmarks.peers import banks, distances, snake, superpixel, threshold
from lesionfast.methods.catalogue import METHOD_NAMES


class Case(NamedTuple):
    ours: Callable
    peers: dict[str, Callable]
    #: From an image to the arguments, which are made before the clock starts.
    prepare: Callable = lambda image: (image,)


def grey(image):
    return (
        image
        if image.ndim == 2
        else image[..., 1]
        if not image.flags.c_contiguous
        else image[..., 1].copy()
    )


def relief(image):
    return lesionfast.local_variance(grey(image))


def seed_and_mask(image):
    return cv2.erode(mask := relief(image), np.ones((5, 5), np.uint8)), mask


def two_masks(image):
    return [lesionfast.segment(image, method).mask for method in ("auto", "threshold")]


def curve_and_shape(image):
    return lesionfast.Spline.from_mask(
        lesionfast.Snake().centred_circle(shape := image.shape[:2]).to_mask(shape)
    ), shape


def with_itk(function, *options):
    return lambda *images: function(*map(SimpleITK.GetImageFromArray, images), *options)


def segment(method):
    return lambda image: lesionfast.segment(image, method).mask


METHOD_PEERS = {
    "threshold-paper": {
        "OpenCV loop, hand-tuned": partial(threshold.segment, largest_blob=threshold.by_histogram)
    },
    "superpixel-paper": {"OpenCV, SimpleITK, DIPlib": superpixel.segment},
    "snake-paper": {"OpenCV, SciPy": snake.segment},
}
CASES = {name: Case(segment(name), METHOD_PEERS.get(name, {})) for name in METHOD_NAMES} | {
    "FrameSegmenter": Case(lesionfast.FrameSegmenter(order="bgr").mask, {}),
    "CropToLesion": Case(lesionfast.CropToLesion(), {}),
    "remove_hair": Case(lesionfast.remove_hair, {"OpenCV inpainting": superpixel.remove_hair}),
    "equalize_texture": Case(lesionfast.equalize_texture, {"OpenCV": superpixel.equalize}),
    "local_variance": Case(
        lesionfast.local_variance,
        {"OpenCV": superpixel.local_variance},
        lambda image: [grey(image)],
    ),
    "reconstruction": Case(
        lesionfast.reconstruction,
        {
            "SimpleITK": with_itk(SimpleITK.ReconstructionByDilation, True),
            "DIPlib": lambda *images: diplib.MorphologicalReconstruction(*images, 2),
        },
        seed_and_mask,
    ),
    "watershed": Case(
        lesionfast.watershed,
        {
            "scikit-image": partial(skimage.segmentation.watershed, connectivity=2),
            "DIPlib": superpixel.watershed,
        },
        lambda image: [relief(image)],
    ),
    "fuzzy_cmeans": Case(
        partial(lesionfast.fuzzy_cmeans, max_num_iter=10, tolerance=0),
        {"scikit-fuzzy": lambda points: skfuzzy.cmeans(points.T, 2, 2, 0, 10)},
        lambda image: [np.atleast_3d(image).reshape(image.shape[0] * image.shape[1], -1)],
    ),
    "circular_harmonics": Case(lesionfast.circular_harmonics, {"OpenCV": banks.circular_harmonics}),
    "gabor_bank": Case(lesionfast.gabor_bank, {"OpenCV": banks.gabor_bank}),
    "Spline.to_mask": Case(
        lesionfast.Spline.to_mask,
        {"OpenCV": lambda curve, shape: snake.polygon_mask(curve.sample(64), shape)},
        curve_and_shape,
    ),
    "score": Case(
        lesionfast.score, {"OpenCV and SciPy, the distances alone": distances.by_tree}, two_masks
    ),
}
