import numpy as np
import pytest
from PIL import Image
from sklearn.model_selection import GridSearchCV

import lesionfast
from lesionfast import CropToLesion, LesionSegmenter
from lesionfast.samples import draw_lesion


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
