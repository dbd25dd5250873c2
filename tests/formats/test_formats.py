"""Files as released versions wrote them, a folder per format version. Never rewrite these."""

import json
import os
import shutil
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from pycocotools.coco import COCO

import lesionfast
from lesionfast import FolderError, Spline
from tests.helpers import manifest

SAMPLES = Path(__file__).with_name("1")


def restored(folder):
    """A run's photographs, which have since moved, and the run."""
    photos, run = (shutil.copytree(SAMPLES / name, folder / name) for name in ("photos", "run"))
    for line in (run / ".lesionfast/journals/1-of-1.log").read_text().split("\n")[1:]:
        record = json.loads(line[20:])  # Git does not keep the photographs' times.
        os.utime(photos / record["image"], ns=(int(record["stamp"][1]),) * 2)
    return photos, run


def test_a_run_opens_whole(tmp_path):
    photos, run = restored(tmp_path)
    rows = manifest(run)
    assert lesionfast.evaluate(run, run / "masks").summary()["images"] == 2
    (run / "manifest.csv").unlink()
    shutil.copy(photos / "a.png", tmp_path / "new.png")
    lesionfast.segment_files(tmp_path / "new.png", run, "threshold")
    for name, row in rows.items():
        assert row.items() <= manifest(run)[name].items()
    coco = COCO(SAMPLES / "run/coco.json")
    assert [coco.annToMask(each).sum() for each in coco.anns.values()] == [
        int(row["area"]) for row in rows.values()
    ]


def test_a_correction_outlives_an_overwrite(tmp_path):
    photos, run = restored(tmp_path)
    lesionfast.segment_files(photos, run, overwrite=True)
    expected = Spline.load(SAMPLES / "spline.json").to_mask((48, 64))
    assert np.array_equal(np.asarray(Image.open(run / "masks/b_segmentation.png")) != 0, expected)
    assert manifest(run)["b.png"]["origin"] == "corrected"


def test_a_newer_run_is_refused(tmp_path):
    photos, run = restored(tmp_path)
    description = run / ".lesionfast/run.json"
    description.write_text(json.dumps(json.loads(description.read_text()) | {"format": 99}))
    with pytest.raises(FolderError, match="newer lesionfast"):
        lesionfast.segment_files(photos, run, "threshold")


def test_weights_open(sample):
    """These call every pixel a lesion."""
    assert lesionfast.segment(sample.image, lesionfast.Auto(weights=SAMPLES)).mask.all()


def test_a_training_resumes(tmp_path):
    pytest.importorskip("torch")
    training, epochs = pytest.importorskip("lesionfast.training"), []
    shutil.copy(SAMPLES / "checkpoint.pt", tmp_path)
    recipe = training.Recipe(epochs=2)
    training.train(
        SAMPLES / "photos",
        SAMPLES / "run/masks",
        tmp_path,
        recipe,
        start=SAMPLES,
        on_epoch=epochs.append,
    )
    assert [epoch.number for epoch in epochs] == [2]


def test_a_run_of_each_method_resumes_under_the_same_name(tmp_path, method):
    photos, run = restored(tmp_path)
    description = run / ".lesionfast/run.json"
    settings = json.loads((SAMPLES / "settings.json").read_text())[method]
    description.write_text(json.dumps(json.loads(description.read_text()) | {"settings": settings}))
    summary = lesionfast.segment_files(photos, run, method)
    assert (summary.already_done, summary.failed) == (2, 0)
