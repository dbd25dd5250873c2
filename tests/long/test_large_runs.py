import time

import numpy as np
import pytest

from lesionfast import compare, segment_files
from tests.helpers import manifest, many_photos, masks_in, python, start, wait_for

pytestmark = pytest.mark.long

#: A process inherits the peak of the one that starts it, so that must be a small one.
PEAK_MEMORY = """
import resource, subprocess, sys
subprocess.run([sys.executable, "-m", "lesionfast", *sys.argv[1:]], check=True)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


def test_twenty_kills_then_a_finish(tmp_path):
    photos, out = many_photos(tmp_path / "in", 3000), tmp_path / "out"
    segment_files(photos, tmp_path / "clean")
    clean, random = masks_in(tmp_path / "clean"), np.random.default_rng(0)
    for _ in range(20):
        before, process = len(masks_in(out)), start("segment", photos, "-o", out)
        if random.random() < 0.7:  # Most kills strike the work, and the rest the start-up.
            wait_for(lambda before=before: len(list(out.glob("masks/*"))) > before)
        time.sleep(random.uniform(0, 0.2))
        process.kill()
        assert process.wait() != 0
        assert masks_in(out).items() <= clean.items()
    assert start("segment", photos, "-o", out).wait() == 0
    assert masks_in(out) == clean
    assert len((out / "manifest.csv").read_text().splitlines()) == 1 + len(manifest(out)) == 3001


def test_memory_for_100_000_files(tmp_path):
    def run(count):
        began = time.perf_counter()
        words = "segment", tmp_path / str(count), "-o", tmp_path / f"out{count}"
        megabytes = float(python(PEAK_MEMORY, *words).split()[-1]) / 1024
        print(f"{count} files: {time.perf_counter() - began:.2f} s, {megabytes:.0f} MB")
        return megabytes

    segment_files(many_photos(tmp_path / "warm", 7), tmp_path / "warm-out")
    peaks = {}
    for count in (10_000, 100_000):
        many_photos(tmp_path / str(count), count)
        peaks[count] = max(run(count), run(count))  # The second finds nothing to do.
    assert peaks[100_000] <= peaks[10_000] + 100


def test_the_report_for_10_000_images(page, tmp_path):
    photos, report = many_photos(tmp_path / "in", 10_000), tmp_path / "report"
    segment_files(photos, tmp_path / "truth")
    compare(photos, tmp_path / "truth/masks", report, ["otsu", "km", "ht"], workers=2)
    sizes = {path.name: path.stat().st_size for path in report.iterdir() if path.is_file()}
    print(sizes)
    assert sizes["index.html"] < 1e6
    assert sum(sizes.values()) < 15e6
    page.goto((report / "index.html").as_uri())
    assert page.locator("h1").inner_text() == "3 methods on 10000 images"
