import io

import numpy as np
import pytest
from PIL import Image, ImageOps
from scipy import ndimage
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV

import lesionfast
from lesionfast import CropToLesion, LesionSegmenter
from lesionfast.samples import draw_lesion
from tests.helpers import encoded, jaccard


def test_crops_keep_their_type(sample):
    top, left, bottom, right = lesionfast.segment(sample.image).bbox
    expected, crop = sample.image[top:bottom, left:right], CropToLesion(margin=0)
    assert np.array_equal(crop(sample.image), expected)
    assert crop(Image.fromarray(sample.image)).tobytes() == expected.tobytes()
    assert crop(np.zeros((9, 7))).shape == (9, 7)


def test_crops_of_tensors(sample):
    torch = pytest.importorskip("torch")
    tensor, crop = torch.tensor(sample.image).permute(2, 0, 1), CropToLesion()
    assert np.array_equal(crop(tensor).permute(1, 2, 0), crop(sample.image))
    assert crop(tensor / 255).shape == crop(tensor).shape


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
@pytest.mark.parametrize("context", ["fork", "spawn"])
def test_in_a_data_loader(sample, context):
    torch = pytest.importorskip("torch")
    images, crop = [torch.tensor(sample.image).permute(2, 0, 1)] * 3, CropToLesion()
    expected = crop(images[0])
    loader = torch.utils.data.DataLoader(
        images,
        batch_size=None,
        collate_fn=crop,
        num_workers=1,
        multiprocessing_context=context,
        timeout=120,
    )
    assert [torch.equal(each, expected) for each in loader] == [True] * 3


def test_grid_search_on_images_of_different_sizes():
    images, masks = zip(
        *(draw_lesion(seed, (80 + 9 * seed, 120)) for seed in range(4)), strict=True
    )
    grid = {"method": ["threshold", lesionfast.Superpixel()], "method__finishing__margin": [0.4, 0]}
    search = GridSearchCV(LesionSegmenter(), grid, cv=2, error_score="raise").fit(
        list(images), list(masks)
    )
    assert search.best_params_["method__finishing__margin"] == 0
    assert [mask.shape for mask in search.predict(images)] == [mask.shape for mask in masks]


def test_an_estimator_lists_and_takes_its_method_s_parameters(sample):
    segmenter = LesionSegmenter("threshold").fit(X=[sample.image], y=[sample.mask])
    parameters = segmenter.get_params()
    assert parameters["method__finishing__margin"] == lesionfast.Threshold().finishing.margin
    assert LesionSegmenter().set_params(**parameters).method == lesionfast.Threshold()
    assert clone(segmenter).get_params(deep=False) == {"method": "threshold", "workers": 1}


def disc_on_skin(shape, centre, radius):
    rows, columns = np.ogrid[: shape[0], : shape[1]]
    mask = np.hypot(rows - centre[0], columns - centre[1]) < radius
    return np.where(mask[..., None], (70, 40, 30), (220, 170, 150)).astype(np.uint8)


@pytest.mark.parametrize("size", [48, 300, (60, 100)])
@pytest.mark.parametrize("centre", [(100, 150), (45, 250)])
def test_a_crop_of_a_size_is_not_distorted_and_fits_its_mask(size, centre):
    transform = CropToLesion("threshold", size=size, return_mask=True)
    crop, mask = transform(disc_on_skin((200, 300), centre, 40))
    assert crop.shape == (*np.broadcast_to(size, 2), 3)
    assert crop.min() >= 30  # It moved, and was not padded.
    dark = crop[..., 0] < 145
    assert dark.any(0).sum() == pytest.approx(dark.any(1).sum(), abs=1, rel=0.02)
    assert np.allclose(ndimage.center_of_mass(dark), ndimage.center_of_mass(mask), atol=1.5)


def test_what_does_not_fit_is_padded_and_never_cut():
    crop, mask = CropToLesion(size=100, return_mask=True)(np.full((100, 200), 99, np.uint8))
    assert np.array_equal(crop, np.pad(np.full((50, 100), 99), ((25, 25), (0, 0))))
    assert not mask.any()


def test_crops_of_a_size_keep_their_type(sample):
    torch = pytest.importorskip("torch")
    transform = CropToLesion(size=32, return_mask=True)
    crop, mask = transform(sample.image)
    for image, expected in [
        (sample.image / 255, crop / 255),
        (sample.image * np.uint16(257), crop * np.uint16(257)),
        (torch.tensor(sample.image).permute(2, 0, 1), torch.tensor(crop).permute(2, 0, 1)),
    ]:
        found, found_mask = transform(image)
        assert (type(found), type(found_mask), found.dtype) == (type(image),) * 2 + (image.dtype,)
        assert np.allclose(found.tolist(), expected.tolist())
        assert found_mask.tolist() == mask.tolist()
    assert transform(Image.fromarray(sample.image))[0].tobytes() == crop.tobytes()
    assert [each.mode for each in transform(Image.fromarray(sample.image[..., 0]))] == ["L", "1"]


@pytest.mark.parametrize("orientation", range(1, 9))
def test_a_crop_of_a_size_is_upright(sample, orientation):
    exif = Image.Exif()
    exif[274] = orientation
    tagged = Image.open(io.BytesIO(encoded(sample.image, "PNG", exif=exif)))
    transform = CropToLesion("threshold", size=(40, 60), return_mask=True)
    crop, mask = map(np.asarray, transform(tagged))
    upright, upright_mask = map(np.asarray, transform(ImageOps.exif_transpose(tagged)))
    assert np.abs(crop.astype(int) - upright).mean() < 3
    assert jaccard(mask, upright_mask) > 0.9


def test_a_crop_without_a_size_has_a_mask_too(sample):
    result = lesionfast.segment(sample.image)
    top, left, bottom, right = result.bbox
    _, mask = CropToLesion(margin=0, return_mask=True)(sample.image)
    assert np.array_equal(mask, result.mask[top:bottom, left:right])
