import cv2
import diplib
import numpy as np
import pytest
import SimpleITK
import skimage

import lesionfast
from benchmarks.peers import superpixel
from lesionfast.ops import morphology
from tests.helpers import jaccard


def effort(contender):
    """The peers take up to seconds, which one run measures well enough."""
    return {"rounds": 3} if contender == "lesionfast" else {"rounds": 1, "warmup_rounds": 0}


def stage(rgb, name):
    return lesionfast.segment(rgb, "superpixel-paper", stages=True).stages[name]


VARIANCES = {"lesionfast": lesionfast.local_variance, "OpenCV": superpixel.local_variance}


@pytest.mark.parametrize("contender", VARIANCES)
@pytest.mark.parametrize("dtype", ["uint8", "float32"])
def test_local_variance(race, original, dtype, contender):
    """Local variance of a {dtype} image, 0.4 to 3 MP."""
    grey = original[..., 1].astype(dtype)
    variance = race(VARIANCES[contender], grey, rounds=21)
    np.testing.assert_allclose(variance, lesionfast.local_variance(grey), rtol=1e-4, atol=0.05)


@pytest.mark.parametrize("contender", ["lesionfast", "OpenCV, as a square and two lines"])
@pytest.mark.parametrize("radius", ["3", "48"])
def test_erosion(race, standard, radius, contender):
    """Erosion by a disk of radius {radius}, 1024x768."""
    image = standard[..., 1].astype(np.float32)
    if contender == "lesionfast":
        eroded = race(morphology.erode, image, morphology.disk(int(radius)))
    else:
        eroded = race(superpixel.by_disk, cv2.erode, image, int(radius))
    assert np.array_equal(eroded, morphology.erode(image, morphology.disk(int(radius))))


@pytest.mark.parametrize("contender", ["lesionfast", "DIPlib", "SimpleITK", "scikit-image"])
def test_reconstruction(race, original, contender):
    """Grey reconstruction, 0.4 to 3 MP."""
    mask = stage(original, "relief")
    seed = morphology.erode(mask, morphology.disk(3))
    if contender == "SimpleITK":
        images = map(SimpleITK.GetImageFromArray, (seed, mask))
        output = SimpleITK.GetArrayFromImage(
            race(SimpleITK.ReconstructionByDilation, *images, True, **effort(contender))
        )
    else:
        function = {
            "lesionfast": lesionfast.reconstruction,
            "DIPlib": lambda *images: diplib.MorphologicalReconstruction(*images, 2),
            "scikit-image": skimage.morphology.reconstruction,
        }[contender]
        output = race(function, seed, mask, **effort(contender))
    # SimpleITK takes floats within a few units of rounding for equal.
    slack = 1e-6 * (contender == "SimpleITK")
    np.testing.assert_allclose(output, lesionfast.reconstruction(seed, mask), rtol=0, atol=slack)


@pytest.mark.parametrize("contender", ["lesionfast", "DIPlib", "SimpleITK", "scikit-image"])
def test_watershed(race, original, contender):
    """Watershed, 0.4 to 3 MP."""
    relief = stage(original, "reconstructed")
    if contender == "SimpleITK":
        image = SimpleITK.GetImageFromArray(relief)
        labels = SimpleITK.GetArrayFromImage(
            race(SimpleITK.MorphologicalWatershed, image, 0, False, True, **effort(contender))
        )
    else:
        function = {
            "lesionfast": lesionfast.watershed,
            "DIPlib": superpixel.watershed,
            "scikit-image": lambda image: skimage.segmentation.watershed(image, connectivity=2),
        }[contender]
        labels = race(function, relief, **effort(contender))
    assert np.max(labels) == pytest.approx(lesionfast.watershed(relief).max(), rel=0.01)


PAPER = {
    "lesionfast": lambda rgb: lesionfast.segment(rgb, "superpixel-paper").mask,
    "OpenCV, SimpleITK and DIPlib": superpixel.segment,
}


@pytest.mark.parametrize("contender", PAPER)
def test_superpixel_paper(race, original, contender):
    """`superpixel-paper`, 0.4 to 3 MP."""
    mask = race(PAPER[contender], original, **effort(contender))
    assert jaccard(mask, PAPER["lesionfast"](original)) > 0.5  # The peer's hair removal differs.
