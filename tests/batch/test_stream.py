import itertools

import pytest

import lesionfast


@pytest.mark.parametrize("workers", [1, 3])
def test_an_endless_stream_keeps_order_and_yields_failures(sample, workers):
    sources = itertools.cycle([sample.image, b"junk"])
    items = list(itertools.islice(lesionfast.segment_many(sources, workers=workers), 10))
    assert all(item.result.area and item.error is None for item in items[::2])
    assert all(isinstance(item.error, lesionfast.ImageError) for item in items[1::2])


def test_wrong_arguments_are_refused_at_once():
    with pytest.raises(lesionfast.ParameterError, match="workers"):
        lesionfast.segment_many([], workers=0)
    with pytest.raises(lesionfast.ParameterError, match="use segment"):
        lesionfast.segment_many("photo.jpg")
