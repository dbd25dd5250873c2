"""The JPEG reader on many damaged and mutated files, and on a large one."""

import time
from collections import Counter

import numpy as np
import pytest
from PIL import Image

from lesionfast import ImageError, segment
from tests import jpegs
from tests.helpers import jaccard, python

pytestmark = pytest.mark.long


@pytest.mark.parametrize("progressive", [False, True])
def test_a_thousand_damaged_files_are_refused_or_unharmed(data, progressive):
    random = np.random.default_rng(0)
    outcomes = Counter()
    paths = [*(data / "originals/images").iterdir(), *(data / "hard/images").iterdir()]
    for path in sorted(paths)[:100]:
        intact = (
            jpegs.saved(Image.open(path), progressive=True) if progressive else path.read_bytes()
        )
        expected = segment(intact).mask
        for kind in 2 * jpegs.DAMAGE:
            try:
                mask = segment(jpegs.damage(intact, kind, random)).mask
            except ImageError:
                outcomes["refused"] += 1
            else:
                outcomes["unharmed" if jaccard(mask, expected) >= 0.99 else "harmed"] += 1
    print(outcomes)
    assert outcomes.total() == 1000
    assert outcomes["harmed"] <= 20


def test_no_real_file_is_refused(data):
    for path in data.glob("*/images/*.jpg"):
        assert jpegs.read_every_way(path.read_bytes()), path


@pytest.mark.parametrize("part", range(10))
def test_a_million_mutated_files(part):
    """Bounds are checked, as in all tests. One seed in fifty is long enough to use every lane."""
    random = np.random.default_rng(part)
    seeds = [
        jpegs.random_jpeg(random, 300 if index % 50 == 1 else 40, progressive=index % 4 == 0)
        for index in range(500)
    ]
    for seed in seeds:
        assert jpegs.read_every_way(seed)
    outcomes = Counter()
    for seed in seeds:
        for _ in range(200):
            mutated = jpegs.mutate(seed, random)
            began = time.process_time()
            outcomes[jpegs.read_every_way(mutated)] += 1
            assert time.process_time() - began < 0.1 + 1e-6 * len(mutated), mutated.hex()
    assert min(outcomes[True], outcomes[False]) > 1000


@pytest.mark.parametrize("subsampling", ["4:2:0", "4:4:4"])
def test_the_memory_for_30_megapixels(data, tmp_path, subsampling):
    tile = np.asarray(Image.open(min((data / "large/images").iterdir())))
    large = np.pad(tile, ((0, 4480 - tile.shape[0]), (0, 6720 - tile.shape[1]), (0, 0)), "reflect")
    Image.fromarray(large).save(tmp_path / "large.jpg", quality=98, subsampling=subsampling)
    Image.fromarray(tile[:800, :1100]).save(tmp_path / "small.jpg")
    code = """
import pathlib, sys, tracemalloc, lesionfast
folder = pathlib.Path(sys.argv[1])
lesionfast.segment(folder / "small.jpg").save(folder / "mask.png")
data = (folder / "large.jpg").read_bytes()
tracemalloc.start()
lesionfast.segment(data).save(folder / "mask.png")
print(tracemalloc.get_traced_memory()[1])"""
    peak = int(python(code, tmp_path))
    print(
        f"{peak / 1e6:.1f} MB beside a file of {(tmp_path / 'large.jpg').stat().st_size / 1e6:.1f}"
    )
    assert peak < 25e6
