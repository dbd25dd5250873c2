import hashlib
import shutil
import sys

import pytest

from tests.containers import small_jpegs, write_container, write_folder
from tests.helpers import masks_in, python

pytestmark = [
    pytest.mark.long,
    pytest.mark.skipif(sys.platform != "linux", reason="it reads /proc"),
]

#: With one worker, one process holds all the memory.
RUN = """
import re, sys, time, lesionfast
lesionfast.segment_files(sys.argv[1], sys.argv[2], workers=1)
print(time.process_time(), re.search(r"VmHWM:\\s+(\\d+)", open("/proc/self/status").read())[1])
"""


def test_100_000_small_jpegs_in_each_container(tmp_path, monkeypatch):
    monkeypatch.delenv("NUMBA_BOUNDSCHECK")
    python(RUN, write_folder(tmp_path / "warm", small_jpegs(2)), tmp_path / "warm-out")

    def run(source):
        """A digest of the masks, and the peak memory in MB."""
        seconds, kilobytes = map(float, python(RUN, source, tmp_path / "out").split())
        print(f"{source.name}: {seconds:.1f} s of CPU, {kilobytes / 1024:.0f} MB")
        masks = repr(sorted(masks_in(tmp_path / "out").items()))
        shutil.rmtree(tmp_path / "out")
        return hashlib.sha256(masks.encode()).hexdigest(), kilobytes / 1024

    few, many = small_jpegs(10_000), small_jpegs(100_000)
    expected, _ = run(write_folder(tmp_path / "many", many))
    for kind in ("tar", "hdf5", "parquet"):
        _, least = run(write_container(tmp_path / f"few.{kind}", few))
        masks, most = run(write_container(tmp_path / f"many.{kind}", many))
        assert masks == expected
        assert most <= least + 100
