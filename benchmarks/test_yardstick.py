import pytest

import lesionfast
from benchmarks.peers.yardstick import yardstick
from lesionfast.methods.catalogue import METHOD_NAMES


@pytest.mark.parametrize("contender", ["lesionfast", "yardstick"])
@pytest.mark.parametrize("method", [name for name in METHOD_NAMES if not name.endswith("-paper")])
def test_array_to_mask(race, standard, method, contender):
    """`{method}`, from a 1024x768 array to its mask."""

    def ours(rgb):
        return lesionfast.segment(rgb, method).mask

    mask = race(ours if contender == "lesionfast" else yardstick, standard, rounds=21)
    assert mask.shape == standard.shape[:2]
