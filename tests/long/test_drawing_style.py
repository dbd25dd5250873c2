"""`train`, with its defaults, on a few real pairs."""

import numpy as np
import pytest
from PIL import ImageFilter

import lesionfast
from tests.helpers import jaccard

training = pytest.importorskip("lesionfast.training")
pytestmark = pytest.mark.long

STYLES = {
    "as they are": lambda mask: mask,
    "looser": lambda mask: mask.filter(ImageFilter.MaxFilter(11)),
}


@pytest.mark.parametrize(
    ("count", "style", "least_gain"),
    [(6, "as they are", -0.005), (20, "as they are", -0.005), (20, "looser", 0.03)],
)
def test_a_few_pairs_help_or_do_no_harm(data, tmp_path, count, style, least_gain):
    from recipe.data import dermoscopic_names, read_pair

    _, names = dermoscopic_names(data)  # The shipped weights have not learnt from these.
    pairs = []
    for name in names:
        pair = read_pair(data / "train", name)
        mask = pair.getchannel("A").point(lambda level: 255 * (level > 127))
        pairs.append((pair.convert("RGB"), STYLES[style](mask)))
    order = np.random.default_rng(0).permutation(len(pairs))
    for index in order[:count]:
        pairs[index][0].save(tmp_path / f"{index}.png")
        pairs[index][1].save(tmp_path / f"{index}_mask.png")
    file = training.train(
        tmp_path, tmp_path, tmp_path / "model", on_choice=lambda choice: print(choice.describe())
    )
    others = [pairs[index] for index in order[count:]]
    before, after = (
        np.mean([jaccard(lesionfast.segment(i, method).mask, np.asarray(m) > 0) for i, m in others])
        for method in (lesionfast.Auto(), lesionfast.Auto(weights=file))
    )
    print(f"{count} masks, {style}: {before:.3f} to {after:.3f} on {len(others)} other images")
    assert after - before >= least_gain
