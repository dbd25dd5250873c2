import tracemalloc

import numpy as np
import pytest
from PIL import Image

import lesionfast
from lesionfast import FrameSegmenter, ParameterError
from lesionfast.samples import draw_lesion


def forms(rgb):
    bgr = np.ascontiguousarray(rgb[..., ::-1])
    padded = np.dstack([bgr, np.zeros(rgb.shape[:2], np.uint8)])
    window = np.pad(bgr, ((3, 3), (5, 5), (0, 0)))[3:-3, 5:-5]
    return [(rgb, "rgb"), (bgr[..., ::-1], "rgb"), (padded[..., 2::-1], "rgb")] + [
        (frame, "bgr") for frame in (bgr, padded, window, rgb[..., ::-1])
    ]


def test_every_form_of_a_frame_gives_one_result(sample, method):
    expected = lesionfast.segment(sample.image, method)
    for frame, order in forms(sample.image):
        segmenter = FrameSegmenter(method, order=order)
        assert np.array_equal(segmenter.mask(frame), expected.mask)
        assert np.array_equal(segmenter.contour(frame), expected.contour)
        assert segmenter(frame).confidence == expected.confidence


def test_the_buffer_is_kept_and_cleared(sample):
    segmenter = FrameSegmenter()
    first = segmenter.mask(sample.image)
    assert segmenter.mask(np.zeros_like(sample.image)) is first
    assert not first.any()
    assert segmenter.mask(sample.image[:100]).shape == (100, 160)


def test_no_frame_is_copied():
    rgb = np.asarray(Image.fromarray(draw_lesion(0, (90, 120)).image).resize((2400, 1800)))
    for frame, order in forms(rgb):
        (segmenter := FrameSegmenter(order=order)).mask(frame)
        tracemalloc.start()
        segmenter.mask(frame)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        assert peak < rgb.nbytes / 4


def test_bad_arguments(sample, tmp_path):
    with pytest.raises(ParameterError, match="order"):
        FrameSegmenter(order="BGRA")
    with pytest.raises(ParameterError, match="png"):
        lesionfast.segment(sample.image).save(tmp_path / "photo.jpg")
