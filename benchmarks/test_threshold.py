import pytest

import lesionfast
from benchmarks.peers import threshold
from tests.helpers import jaccard

PAPER = {
    "lesionfast": lambda rgb: lesionfast.segment(rgb, "threshold-paper").mask,
    "OpenCV loop": lambda rgb: threshold.segment(rgb, threshold.by_statistics),
    "OpenCV loop, hand-tuned": lambda rgb: threshold.segment(rgb, threshold.by_histogram),
}


@pytest.mark.parametrize("contender", PAPER)
def test_threshold_paper(race, original, contender):
    """`threshold-paper`, 0.4 to 3 MP."""
    mask = race(PAPER[contender], original, rounds=3)
    ours = lesionfast.segment(original, "threshold-paper")
    # OpenCV rounds luminance a little differently, and the loop has no edge fallback.
    assert "edge_fallback" in ours.flags or jaccard(mask, ours.mask) > 0.95
