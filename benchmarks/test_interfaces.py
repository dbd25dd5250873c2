"""From a JPEG to a mask file, beside the yardstick script."""

import subprocess
import sys

import pytest

import lesionfast
from benchmarks.peers import yardstick
from lesionfast.files.masks import encode_mask

pytestmark = [pytest.mark.parametrize("contender", ["lesionfast", "yardstick script"])]


@pytest.mark.parametrize("folder", ["validation", "large"])
def test_file_call(race, data, tmp_path, folder, contender):
    photo, mask = sorted((data / folder / "images").iterdir())[1], tmp_path / "mask.png"

    def ours(photo, mask):
        mask.write_bytes(encode_mask(lesionfast.segment(photo).outline))

    race(ours if contender == "lesionfast" else yardstick.yardstick_script, photo, mask)
    assert mask.exists()


def test_command_on_150_files(race, data, tmp_path, contender):
    images = data / "validation/images"
    ours = ["-m", "lesionfast", "segment", images, "-o", tmp_path, "--workers", "1", "--overwrite"]
    command = ours if contender == "lesionfast" else [yardstick.__file__, images, tmp_path]
    race(lambda: subprocess.run([sys.executable, *command], check=True), rounds=3)
    assert len(list(tmp_path.rglob("*.png"))) == 150
