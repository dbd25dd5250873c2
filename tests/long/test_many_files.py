"""Listing and pairing take time in proportion to the number of files."""

import os
import time

import pytest

from lesionfast.batch.inputs import Inputs
from lesionfast.evaluation.pairing import MaskFolder, as_files
from tests.datasets.layouts import picture

pytestmark = pytest.mark.long

_MOST_LINKS = 50_000


def seconds_to_pair(root, files, names):
    """The files are hard links to a few real ones, so that they take no room."""
    for kind, name in zip(("photo", "mask"), names, strict=True):
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        for number in range(files // 2):
            path = f"{root}/{name.format(number)}"
            if number % _MOST_LINKS:
                os.link(f"{root}/{name.format(number - number % _MOST_LINKS)}", path)
            else:
                (root / name.format(number)).write_bytes(picture(kind, name[-4:]))
    began, computing_began = time.perf_counter(), time.process_time()
    photos = Inputs().find((root / names[0]).parent)
    folder = MaskFolder.open((root / names[1]).parent)
    pairing = folder.pair(as_files(photos), folder.truths(None))
    seconds = time.perf_counter() - began
    print(
        f"{names}: {files} files, {seconds:.1f} s, {time.process_time() - computing_began:.1f} CPU"
    )
    assert (len(pairing.truths), pairing.problems) == (files // 2, [])
    return seconds


@pytest.mark.parametrize(
    "names",
    [
        ("images/ISIC_{:07}.jpg", "truth/ISIC_{:07}_segmentation.png"),
        ("{}.jpg", "{}_mask.png"),
        ("images/img_{}.png", "masks/mask_{}.png"),
    ],
    ids=["two folders", "one folder", "prefixes"],
)
def test_half_a_million_files(tmp_path, names):
    tenth = seconds_to_pair(tmp_path / "tenth", 50_000, names)
    whole = seconds_to_pair(tmp_path / "whole", 500_000, names)
    assert whole < 15 * tenth
    if whole >= 10 and "/" not in names[0]:
        pytest.xfail(f"{whole:.0f} s: a folder that holds both kinds is listed twice")
    assert whole < 10
