import dataclasses

import numpy as np
import pytest

from lesionfast import ParameterError, Preparation, Threshold, segment


def test_settings_are_read_from_text():
    settings = {"min_area": " 1e-2", "max_growth": "None", "preparation.size": "128"}
    expected = Threshold(min_area=0.01, max_growth=None, preparation=Preparation(size=128))
    assert Threshold().with_settings(settings) == expected


@pytest.mark.parametrize(
    ("name", "value", "message"),
    [
        ("min_area", "2", "min_area must be a number from 0 to 1"),
        ("min_area", "nan", "min_area must be"),
        ("min_area", True, "min_area must be"),
        ("preparation.size", "64.5", "size must be a whole number"),
        ("preparation", "none", "finishing needs a preparation"),
        ("min_aera", "1", "has no 'min_aera'; it has .*min_area"),
    ],
)
def test_wrong_settings_are_named(name, value, message):
    with pytest.raises(ParameterError, match=message):
        Threshold().with_settings({name: value})


def test_methods_are_immutable_and_take_numpy_numbers():
    method = Threshold(min_area=np.float32(0.25))
    assert type(method.min_area) is float
    with pytest.raises(dataclasses.FrozenInstanceError):
        method.min_area = 0


def test_an_unknown_method_lists_the_known_ones(sample):
    with pytest.raises(ParameterError, match="threshold-paper"):
        segment(sample.image, "otsu")
