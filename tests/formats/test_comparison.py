"""A comparison of format 1, which took the coloured truth of b.jpg for an empty mask."""

import json
import os
import shutil

import pytest

import lesionfast
from tests.formats.test_formats import SAMPLES

WRITTEN_IN = "/tmp/comparison"


class Dark:
    def __call__(self, image):
        return image[..., 2] < 110


@pytest.fixture
def old(tmp_path):
    """The sample as if it had been written here. Git keeps no times."""
    root = shutil.copytree(SAMPLES / "comparison", tmp_path / "comparison")
    for journal in root.glob("report/.runs/*/.lesionfast/journals/*.log"):
        journal.write_text(journal.read_text().replace(WRITTEN_IN, root.as_posix()))
        for line in journal.read_text().split("\n")[1:]:
            record = json.loads(line.partition(" ")[2])
            files = record.get("trial", {}).get("files", [])
            for name, _, time in [[record["source"], *record["stamp"]], *files]:
                os.utime(name, ns=(int(time),) * 2)
    return root


@pytest.mark.parametrize("version", [lesionfast.__version__, "9.0.0"])
def test_it_resumes_and_keeps_what_still_holds(old, monkeypatch, version):
    monkeypatch.setattr(lesionfast, "__version__", version)
    before = json.loads((old / "report/results.json").read_text())
    done = set()
    comparison = lesionfast.compare(
        *(old / name for name in ("photos", "truth", "report")),
        {"dark": Dark(), "otsu": "otsu"},
        on_record=lambda method, record, summary: done.add((method, record.image)),
    )
    assert {image for method, image in done if method == "dark"} == {"b.jpg"}
    kept, mended = comparison.values("dark")
    assert kept == pytest.approx(2 * before["methods"]["dark"]["scores"]["jaccard"]["mean"])
    assert mended > 0.9
    assert [problem[:2] for problem in comparison.problems] == [("wrong_size", "c.jpg")]
    after = json.loads((old / "report/results.json").read_text())
    assert before.keys() <= after.keys()
    assert before["methods"]["dark"].keys() <= after["methods"]["dark"].keys()
