import cv2
import diplib
import numpy as np
import pytest
import SimpleITK
import skimage

import lesionfast
from benchmarks.peers import superpixel
from lesionfast.ops import morphology
from lesionfast.reference.superpixel import disk


def stage(rgb, name):
    return lesionfast.segment(rgb, "superpixel-paper", stages=True).stages[name]


VARIANCES = {"lesionfast": lesionfast.local_variance, "OpenCV": superpixel.local_variance}


@pytest.mark.parametrize("contender", VARIANCES)
@pytest.mark.parametrize("dtype", ["uint8", "float32"])
def test_local_variance(race, original, dtype, contender):
    grey = original[..., 1].astype(dtype)
    variance = race(VARIANCES[contender], grey, rounds=21)
    np.testing.assert_allclose(variance, lesionfast.local_variance(grey), rtol=1e-4, atol=0.05)


@pytest.mark.parametrize("contender", ["lesionfast", "OpenCV"])
@pytest.mark.parametrize("radius", ["3", "48"])
def test_erosion(race, standard, radius, contender):
    image, footprint = standard[..., 1].astype(np.float32), disk(int(radius)).view(np.uint8)
    if contender == "lesionfast":
        eroded = race(morphology.erode, image, morphology.disk(int(radius)))
    else:
        eroded = race(cv2.erode, image, footprint, rounds=3)
    assert np.array_equal(eroded, cv2.erode(image, footprint))


@pytest.mark.parametrize("contender", ["lesionfast", "DIPlib", "SimpleITK", "scikit-image"])
def test_reconstruction(race, original, contender):
    mask = stage(original, "relief")
    seed = morphology.erode(mask, morphology.disk(3))
    if contender == "SimpleITK":
        images = map(SimpleITK.GetImageFromArray, (seed, mask))
        output = SimpleITK.GetArrayFromImage(
            race(SimpleITK.ReconstructionByDilation, *images, True, rounds=3)
        )
    else:
        function = {
            "lesionfast": lesionfast.reconstruction,
            "DIPlib": lambda *images: diplib.MorphologicalReconstruction(*images, 2),
            "scikit-image": skimage.morphology.reconstruction,
        }[contender]
        output = race(function, seed, mask, rounds=3)
    # SimpleITK takes floats within a few units of rounding for equal.
    slack = 1e-6 * (contender == "SimpleITK")
    np.testing.assert_allclose(output, lesionfast.reconstruction(seed, mask), rtol=0, atol=slack)


@pytest.mark.parametrize("contender", ["lesionfast", "DIPlib", "SimpleITK", "scikit-image"])
def test_watershed(race, original, contender):
    relief = stage(original, "reconstructed")
    if contender == "SimpleITK":
        image = SimpleITK.GetImageFromArray(relief)
        labels = SimpleITK.GetArrayFromImage(
            race(SimpleITK.MorphologicalWatershed, image, 0, False, True, rounds=3)
        )
    else:
        function = {
            "lesionfast": lesionfast.watershed,
            "DIPlib": lambda image: diplib.Watershed(image, None, 2, 0, 0, {"labels", "correct"}),
            "scikit-image": lambda image: skimage.segmentation.watershed(image, connectivity=2),
        }[contender]
        labels = race(function, relief, rounds=3)
    assert np.max(labels) == pytest.approx(lesionfast.watershed(relief).max(), rel=0.01)


PAPER = {
    "lesionfast": lambda rgb: lesionfast.segment(rgb, "superpixel-paper").mask,
    "OpenCV and scikit-image": superpixel.segment,
}


@pytest.mark.parametrize("contender", PAPER)
def test_superpixel_paper(race, original, contender):
    assert race(PAPER[contender], original, rounds=1).any()
