import numpy as np
import pytest
from scipy.special import expit

from lesionfast.core.photo import Photo
from lesionfast.network import confidence, weights
from lesionfast.network.prediction import FLIPS, Maps, Prediction, Thumbnail
from lesionfast.network.unet import JACCARD_CHANNEL, SKIN_CHANNEL, normalise
from lesionfast.network.weights import load_weights
from lesionfast.ops import margins
from lesionfast.reference import network as slow
from lesionfast.reference.photographs import largest_piece
from lesionfast.samples import draw_lesion
from lesionfast_kernels import thumbnails
from tests.helpers import random_field, random_mask, random_shape


def test_normalising_equals_the_twin(random):
    shape = random_shape(random, 300)
    planes = random.integers(0, random.integers(1, 257), (3, *shape), np.uint8)
    for valid in (np.ones(shape, bool), random_mask(random, shape), np.zeros(shape, bool)):
        np.testing.assert_allclose(
            normalise(planes, valid), slow.normalise(planes, valid), atol=1e-5
        )


def test_a_flat_side_is_found_as_by_the_formula(random):
    for _ in range(20):
        planes = random.integers(100, 109, (3, *random.integers(2, 12, 2)), np.uint8)
        assert thumbnails.has_flat_side(planes, margins.FLAT_RANGE) == margins.has_flat_side(planes)


@pytest.mark.parametrize("flips", [1, 2, 3, 4])
@pytest.mark.parametrize("shape", [(96, 128), (128, 96)])
def test_the_maps_are_those_of_the_flipped_views(shape, flips):
    network = load_weights().network
    thumbnail = Thumbnail.of(Photo.from_array(draw_lesion(2, shape, centre=(0.4, 0.6)).image))
    prompt = np.random.default_rng(0).uniform(-2, 3, shape).astype(np.float32)
    prediction = Prediction.from_thumbnail(thumbnail, network, flips, prompt)

    def landscape(maps):
        return maps.swapaxes(-2, -1) if shape[0] > shape[1] else maps

    planes = landscape(np.concatenate([normalise(thumbnail.planes), [prompt]]))
    logits, heads = [], []
    for down, across in FLIPS[:flips]:
        view = planes[:, ::down, ::across]
        logits.append(landscape(network.logits(view[None])[0, ::down, ::across]))
        heads.append(landscape(network.head(view)[:, ::down, ::across]))
    head = np.mean(heads, axis=0)
    np.testing.assert_array_equal(prediction.maps.logits, logits)
    np.testing.assert_allclose(prediction.probability, expit(logits).mean(axis=0), atol=1e-6)
    np.testing.assert_allclose(prediction.maps.expected, head[JACCARD_CHANNEL], atol=1e-5)
    assert prediction.skin == pytest.approx(head[SKIN_CHANNEL].mean(), abs=1e-3)


def test_a_region_is_examined_as_by_the_formulas(random):
    shape = tuple(2 * side for side in random_shape(random))
    flips = random.integers(1, 5)
    logits = np.float32([40 * (random_field(random, shape) - 0.6) for _ in range(flips)])
    inputs = random.normal(size=(3, *shape)).astype(np.float32)
    cells = random.normal(size=(shape[0] // 2, shape[1] // 2)).astype(np.float32)
    probability = expit(logits).mean(axis=0)
    prediction = Prediction(Maps(inputs, logits, probability, cells), skin=0)
    threshold = random.uniform(0.05, 0.95)
    for given in (None, random_mask(random, shape)):
        region = prediction.region(given, threshold)
        mask = largest_piece(probability > threshold) if given is None else given
        np.testing.assert_array_equal(region.mask, mask)
        assert region.area == mask.sum()
        field = slow.signed_log_odds(probability, mask, threshold)
        np.testing.assert_allclose(region.field, field, atol=2e-4)
        sums = confidence.mask_sums(inputs, logits, probability, slow.doubled(cells[None])[0], mask)
        np.testing.assert_allclose(region.features, confidence.confidence_features(sums), atol=1e-3)


def test_rounded_weights_are_the_shipped_ones(tmp_path, monkeypatch, sample):
    shipped = load_weights()
    shipped.save_rounded(tmp_path / "rounded")
    monkeypatch.setattr(weights, "ROUNDED", tmp_path / "rounded")
    rounded = weights._shipped.__wrapped__()
    inputs = normalise(Thumbnail.of(Photo.from_array(sample.image)).planes)
    assert "arrays" not in vars(rounded)
    np.testing.assert_array_equal(rounded.network.head(inputs), shipped.network.head(inputs))
    np.testing.assert_array_equal(rounded.calibration, shipped.calibration)
    assert (rounded.digest, rounded.layers) == (shipped.digest, shipped.layers)
    assert rounded.arrays.keys() == shipped.arrays.keys()
