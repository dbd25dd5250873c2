from collections import Counter

import numpy as np
import pytest

import lesionfast
from lesionfast.methods.catalogue import resolve
from lesionfast.samples import draw_lesion
from tests.planting import find_plants, outcome

pytestmark = pytest.mark.long


def images():
    """Between them they take the rarer ways too: hair, a frame, a close-up and transparency."""
    cluttered = draw_lesion(3, (60, 80), hairs=4, frame=True).image
    small = draw_lesion(4, (90, 120), radius=0.05).image
    opacity = np.full((90, 120), 255, np.uint8)
    opacity[:, 56:59] = opacity[:10] = 0
    return cluttered, np.dstack([small, opacity])


def test_every_error_that_changes_a_mask_is_caught(method):
    name, method = method, resolve(method)  # A preset's values are the input of both sides.
    outcomes = {}
    for image in images():
        assert lesionfast.verify(image, method).agrees
        for plant in find_plants(image, method):
            if outcomes.get(plant, "harmless") == "harmless":
                outcomes[plant] = outcome(plant, image, method)
    counts = Counter(outcomes.values())
    print(name, dict(counts))
    assert not [str(plant) for plant, result in outcomes.items() if result == "missed"]
    assert counts["caught"] > counts["crashes"]
