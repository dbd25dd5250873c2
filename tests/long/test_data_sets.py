import json
import sys

import numpy as np
import pytest
from PIL import Image

import lesionfast
from tests.helpers import encoded, jaccard, python

pytestmark = pytest.mark.long

LEAST_JACCARD = {"auto": 0.78, "threshold": 0.73, "superpixel": 0.725, "snake": 0.73}
MOST_BYTES_PER_PIXEL = {
    "threshold": 2,
    "threshold-paper": 16,
    "superpixel-paper": 48,
    "snake-paper": 64,
}

PEAK_MEMORY = """
import re, sys, numpy, lesionfast, PIL.Image, pathlib
def kilobytes(name):
    return int(re.search(name + r":\\s+(\\d+)", pathlib.Path("/proc/self/status").read_text())[1])
image = PIL.Image.open(sys.argv[1])
lesionfast.segment(image.resize((400, 300)), sys.argv[2]).mask
pathlib.Path("/proc/self/clear_refs").write_text("5")
before = kilobytes("VmRSS")
lesionfast.segment(image, sys.argv[2]).mask
print((kilobytes("VmHWM") - before) * 1024 / (image.width * image.height))
"""


def test_every_stage_agrees(run, data, method):
    done = run("verify", data / "originals/images", data / "hard/images", "--method", method)
    print(done.output)
    assert done.exit_code == 0


def test_validation_scores(run, data, tmp_path, method):
    truth = data / "validation/masks"
    assert run("segment", data / "validation/images", "-o", tmp_path, "-m", method).exit_code == 0
    ours = json.loads(run("evaluate", tmp_path, truth, "--json").stdout)
    print(method, ours)
    official = pytest.importorskip("isic_challenge_scoring").SegmentationScore
    for name, value in official.from_dir(truth, tmp_path / "masks").macro_average.items():
        assert ours[name.replace("threshold_", "thresholded_")] == pytest.approx(value, abs=1e-12)
    if method in LEAST_JACCARD:
        assert ours["jaccard"] >= LEAST_JACCARD[method]


@pytest.mark.parametrize("method", LEAST_JACCARD)
def test_masks_survive_flips_and_compression(data, method):
    agreements = []
    for path in sorted((data / "hard/images").iterdir()):
        image = np.asarray(Image.open(path))
        mask = lesionfast.segment(image, method).mask
        others = (
            lesionfast.segment(image[::-1], method).mask[::-1],
            lesionfast.segment(image.swapaxes(0, 1), method).mask.T,
            lesionfast.segment(encoded(image, "JPEG"), method).mask,
        )
        agreements.append([jaccard(mask, other) for other in others])
    print(method, np.mean(agreements, axis=0))
    assert np.mean(agreements, axis=0).min() >= 0.95


@pytest.mark.parametrize("method", MOST_BYTES_PER_PIXEL)
@pytest.mark.skipif(sys.platform != "linux", reason="it reads /proc")
def test_peak_memory_above_the_decoded_image(data, method):
    for path in (data / "large/images").iterdir():
        # Without the threshold, glibc would hide the peak in memory that the warm-up left behind.
        used = float(python(PEAK_MEMORY, path, method, MALLOC_MMAP_THRESHOLD_=65536))
        print(f"{method}: {used:.1f} bytes a pixel")
        assert used <= MOST_BYTES_PER_PIXEL[method]
