"""Input past a stated limit is refused under a cap on memory and time."""

import struct
import sys
import zipfile
import zlib

import pytest

from tests.helpers import python

CAPPED = """
import resource, sys, numpy as np, lesionfast
from lesionfast import *
huge = np.broadcast_to(np.uint8(1), (20_000, 20_000))
pages = int(open("/proc/self/statm").read().split()[0])
resource.setrlimit(resource.RLIMIT_AS, (pages * resource.getpagesize() + (300 << 20),) * 2)
resource.setrlimit(resource.RLIMIT_CPU, (20, 20))
for call in sys.argv[1:]:
    try:
        print("accepted", eval(call))
    except LesionfastError as error:
        print("refused", error)
"""


def png_header(width, height):
    header = b"IHDR" + struct.pack(">IIBBBBB", width, height, 8, 2, 0, 0, 0)
    return (
        b"\x89PNG\r\n\x1a\n\0\0\0\r"
        + header
        + struct.pack(">I", zlib.crc32(header))
        + b"\0\0\0\1IDAT"
    )


@pytest.mark.skipif(not sys.platform.startswith("linux"), reason="it reads /proc")
def test_what_is_too_large(tmp_path):
    (tmp_path / "wide.png").write_bytes(png_header(40_000, 2))
    (tmp_path / "vast.png").write_bytes(png_header(30_000, 30_000))
    for name in ("long.jpg", "long.csv"):
        with (tmp_path / name).open("wb") as file:
            file.truncate(2 << 30)
    for name, member in (("bomb.zip", "a.png"), ("bomb.npz", "description.npy")):
        with zipfile.ZipFile(tmp_path / name, "w") as archive:
            archive.writestr(member, b"x")
            archive.getinfo(member).file_size = 3 << 30
    calls = [
        *(
            f"segment('{tmp_path}/{name}')"
            for name in ("wide.png", "vast.png", "long.jpg", "bomb.zip::a.png")
        ),
        f"segment_files('{tmp_path}/long.csv', '{tmp_path}/out')",
        f"segment(huge[:9, :9], Auto(weights='{tmp_path}/bomb.npz'))",
        *(
            f"{name}(huge)"
            for name in (
                "segment",
                "watershed",
                "local_variance",
                "remove_hair",
                "equalize_texture",
                "gabor_bank",
            )
        ),
        "reconstruction(huge, huge)",
        "score(huge, huge)",
        "fuzzy_cmeans(huge.reshape(-1, 1))",
        "fuzzy_cmeans(huge[0, :1000].repeat(3000), clusters=256)",
        "circular_harmonics(huge[:9000, :9000], harmonics=32, first_scale=0)",
        "Spline.ellipse((0, 0), 5).to_mask(huge.shape)",
        "Spline.ellipse((0, 0), 5, control_points=10**9)",
        "Snake(max_num_iter=10**9)",
    ]
    answers = python(CAPPED, *calls).splitlines()
    assert [
        call
        for call, answer in zip(calls, answers, strict=True)
        if not answer.startswith("refused")
    ] == []
