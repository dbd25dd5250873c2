import numpy as np
import pytest
from isic_challenge_scoring import SegmentationScore
from PIL import Image

import lesionfast
from benchmarks.peers.distances import by_distance_transform, by_tree
from lesionfast.evaluation.scores import boundary_distances


@pytest.mark.parametrize("contender", ["lesionfast", "isic-challenge-scoring"])
@pytest.mark.parametrize("folder", ["validation", "originals"])
def test_scoring_a_folder(race, data, tmp_path, folder, contender):
    """Scoring the masks of `{folder}`."""
    lesionfast.segment_files(data / folder / "images", tmp_path)
    truth = data / folder / "masks"

    def ours():
        return lesionfast.evaluate(tmp_path, truth, borders=False, workers=1).summary()["jaccard"]

    def theirs():
        return SegmentationScore.from_dir(truth, tmp_path / "masks").macro_average["jaccard"]

    assert race(ours if contender == "lesionfast" else theirs, rounds=3) == pytest.approx(ours())


DISTANCES = {
    "lesionfast": boundary_distances,
    "OpenCV's borders and the same KD-tree, SciPy's": by_tree,
    "SciPy's distance transform": by_distance_transform,
}


@pytest.mark.parametrize("contender", DISTANCES)
@pytest.mark.parametrize("index", range(3))
@pytest.mark.parametrize("megapixels", ["1", "12"])
def test_boundary_distances(race, data, megapixels, index, contender):
    """Distances between two masks' borders, {megapixels} MP."""
    path = sorted((data / "large/images").iterdir())[index]
    size = (4288, 2848) if megapixels == "12" else (1228, 816)
    truth = (
        np.asarray(Image.open(data / f"large/masks/{path.stem}_segmentation.png").resize(size)) != 0
    )
    masks = lesionfast.segment(Image.open(path).resize(size)).mask, truth
    rounds = 1 if DISTANCES[contender] is by_distance_transform else 5
    distances = race(DISTANCES[contender], *masks, rounds=rounds)
    assert np.array_equal(distances, boundary_distances(*masks))
