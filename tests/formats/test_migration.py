"""A run of format 1 with the default method, every output, a turned photograph and a correction."""

import json
import shutil

import numpy as np
import pytest
from PIL import Image, ImageOps
from pycocotools.coco import COCO

import lesionfast
from lesionfast import Auto, FolderError, Spline, segment_files
from tests.batch.acts import circle, counts, killed, kinds, mask_of, paint, review, tag
from tests.formats.test_formats import SAMPLES
from tests.helpers import manifest, masks_in

CORRECTED = "arm/corrected.jpg"
CORRECTION = Spline.load(SAMPLES / "spline.json").to_mask((48, 64))


@pytest.fixture
def old(tmp_path):
    """Its photographs and the run, which have been copied and have lost their times."""
    copy = shutil.copytree(SAMPLES / "jpegs", tmp_path / "copy", copy_function=shutil.copy)
    return copy / "photos", copy / "run"


def pictures(run):
    return {path: path.read_bytes() for path in run.glob("[cmo]*/**/*.[jp][pn]g")}


def test_it_resumes_and_changes_no_picture(old):
    photos, run = old
    before, rows = pictures(run), manifest(run)
    summary = segment_files(photos, run, crops=True, overlays=True)
    assert (counts(summary), summary.corrected, len(before)) == ((0, 0, 3), 1, 9)
    assert set(kinds(summary)) <= {"older_masks"}
    assert pictures(run) == before
    for image, row in rows.items():
        assert (row | {"source": str(photos / image)}).items() <= manifest(run)[image].items()
    tag(photos / CORRECTED)
    (photos / CORRECTED).rename(photos / "renamed.jpg")
    assert counts(segment_files(photos, run)) == (0, 0, 3)
    assert np.array_equal(mask_of(run, "renamed.jpg"), CORRECTION)


def test_its_coco_file_becomes_upright(old):
    photos, run = old
    segment_files(photos, run)
    coco = COCO(run / "coco.json")
    assert len(coco.anns) == 3
    for entry in coco.anns.values():
        mask = run / manifest(run)[coco.imgs[entry["image_id"]]["file_name"]]["mask"]
        assert np.array_equal(coco.annToMask(entry), ImageOps.exif_transpose(Image.open(mask)))


def test_other_parameters_are_still_refused(old):
    with pytest.raises(FolderError, match=r"parameters: threshold was 0\.5 and is now 0\.9\. "):
        segment_files(*old, Auto(threshold=0.9))


@pytest.mark.parametrize("options", [{}, {"method": "threshold", "overwrite": True}])
def test_an_edit_from_before_the_upgrade_is_kept(old, options):
    photos, run = old
    paint(run, "plain.jpg", drawn := circle().to_mask((48, 64)))
    assert segment_files(photos, run, **options).corrected == 2
    assert np.array_equal(mask_of(run, "plain.jpg"), drawn)
    assert np.array_equal(mask_of(run, CORRECTED), CORRECTION)


def test_its_correction_can_be_reverted(old):
    photos, run = old
    computed = np.asarray(Image.open(next(run.glob(".lesionfast/computed/*"))))
    segment_files(photos, run)
    review(run, CORRECTED, None)
    assert np.array_equal(mask_of(run, CORRECTED), computed)
    assert len(json.loads((run / f"corrections/{CORRECTED}.json").read_text())["revisions"]) == 2


def test_without_its_hidden_folder(old):
    photos, run = old
    shutil.rmtree(run / ".lesionfast")
    table = (run / "manifest.csv").read_bytes()
    (run / "manifest.csv").write_bytes(table.replace(b"/data/photos", bytes(photos)))
    assert lesionfast.evaluate(run, run / "masks").summary()["images"] == 3
    review(run, "plain.jpg", "rejected")
    assert [row["review"] for row in manifest(run).values()] == ["accepted", "rejected", ""]
    with pytest.raises(FolderError, match=r"lost with the folder \.lesionfast"):
        segment_files(photos, run)
    segment_files(photos, run, overwrite=True)
    assert np.array_equal(mask_of(run, CORRECTED), CORRECTION)


@pytest.mark.skipif("not hasattr(os, 'fork')")
@pytest.mark.parametrize("step", range(10, 70, 10))
def test_a_kill_during_the_migration_costs_nothing(old, step):
    photos, run = old
    before = masks_in(run)
    lesionfast.segment(photos / "plain.jpg")  # So that the steps are not those of loading code.
    killed(lambda: segment_files(photos, run), step)
    assert counts(segment_files(photos, run)) == (0, 0, 3)
    assert masks_in(run) == before
