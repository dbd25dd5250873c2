import base64
import io
import json
import shutil

import numpy as np
import pytest
from PIL import Image

import lesionfast
from lesionfast import FolderError, Spline, segment_files
from lesionfast.batch.folder import RunFolder
from lesionfast.datasets.truth import TruthOptions
from lesionfast.review.queue import id_of
from lesionfast.review.session import Decision, ReviewSession
from tests.batch.acts import mask_of, review
from tests.helpers import manifest, masks_in

CURVE = Spline.ellipse((30, 40), 12)
FIRST, SECOND = "ISIC_0000000.jpg", "ISIC_0000001.jpg"
DRAWN = CURVE.to_mask((90, 120))


@pytest.fixture
def corrected(photos, tmp_path):
    """A run with crops and COCO, and the name of its corrected image."""
    segment_files(photos, out := tmp_path / "out", crops=True, crop_margin=0, coco=True)
    review(out, FIRST, curve=CURVE)
    return out, FIRST


def test_everything_uses_the_correction(corrected, photos, tmp_path):
    out, name = corrected
    review(out, rejected := SECOND, "rejected")
    assert np.array_equal(mask_of(out, name), DRAWN)
    row, sides = manifest(out)[name], ("min_column", "min_row", "max_column", "max_row")
    left, top, right, bottom = (int(row[f"crop_{side}"]) for side in sides)
    assert Image.open(out / f"crops/{name[:-4]}_crop.jpg").size == (right - left, bottom - top)
    assert DRAWN[top:bottom, left:right].sum() == DRAWN.sum()
    assert right - left <= 48
    coco = json.loads((out / "coco.json").read_text())
    areas = {
        image["file_name"]: each["area"]
        for image, each in zip(coco["images"], coco["annotations"], strict=True)
    }
    assert (areas[name], rejected in areas) == (DRAWN.sum(), False)
    Image.fromarray(DRAWN).save(tmp_path / f"truth/{name[:-4]}_segmentation.png")
    assert lesionfast.evaluate(out, tmp_path / "truth").scores[name].jaccard == 1
    pytest.importorskip("torch")
    load = pytest.importorskip("lesionfast.training.pairs").load_training_set
    pairs, pixels, _ = load(photos, out, TruthOptions.of(None, None, None))
    names = [pair.name for pair in pairs]
    assert len(names) == 2
    assert rejected not in names
    assert pixels[0, 3].mean() / 255 == pytest.approx(DRAWN.mean(), rel=0.01)


def test_no_run_costs_a_correction(corrected, photos, tmp_path):
    out, name = corrected
    review(out, accepted := SECOND, "accepted")
    segment_files(photos, out, overwrite=True, overlays=True)
    assert manifest(out)[accepted]["review"] == "accepted"
    moved = shutil.copytree(photos, tmp_path / "moved", copy_function=shutil.copy)
    segment_files(moved, out, "threshold", overwrite=True)
    assert np.array_equal(mask_of(out, name), DRAWN)
    assert manifest(out)[accepted]["review"] == ""  # It was another mask that was accepted.
    segment_files(moved, tmp_path / "plain", "threshold")
    review(out, name, None)
    assert masks_in(out) == masks_in(tmp_path / "plain")
    assert manifest(out)[name]["confidence"] == manifest(tmp_path / "plain")[name]["confidence"]
    assert json.loads((out / f"corrections/{name}.json").read_text())["revisions"][0]["mask"]


def test_a_correction_belongs_to_its_photograph(corrected, photos):
    out, name = corrected
    original = (photos / name).read_bytes()
    Image.open(photos / name).rotate(180).save(photos / name)
    segment_files(photos, out)
    assert manifest(out)[name]["origin"] == "computed"
    (photos / name).write_bytes(original)
    segment_files(photos, out)
    assert np.array_equal(mask_of(out, name), DRAWN)


def test_a_save_that_was_cut_short_is_finished(corrected):
    out, name = corrected
    (out / ".lesionfast/journals/review.log").unlink()
    ReviewSession(RunFolder(str(out)))
    assert manifest(out)[name]["origin"] == "corrected"
    review(out, FIRST, None)
    assert mask_of(out, name).sum() > 2 * DRAWN.sum()


@pytest.mark.parametrize(("text", "message"), [("{", "damaged"), ('{"format": 3}', "newer")])
def test_an_unreadable_correction_stops_the_run(corrected, photos, text, message):
    out, name = corrected
    (out / f"corrections/{name}.json").write_text(text)
    with pytest.raises(FolderError, match=message):
        segment_files(photos, out, "threshold", overwrite=True)
    assert np.array_equal(mask_of(out, name), DRAWN)


def test_an_interrupted_run_leaves_corrections_in_place(corrected, photos):
    out, name = corrected

    def interrupt(record, summary):
        raise KeyboardInterrupt

    for _ in range(3):
        with pytest.raises(KeyboardInterrupt):
            segment_files(photos, out, overwrite=True, workers=3, on_record=interrupt)
        assert np.array_equal(mask_of(out, name), DRAWN)


def test_a_correction_follows_its_photograph_and_no_other(corrected, photos, tmp_path):
    out, name = corrected
    (root := tmp_path / "root").mkdir()
    (inner := photos.rename(root / "inner")).joinpath(name).rename(inner / "renamed.jpg")
    Image.open(inner / "renamed.jpg").rotate(180).save(root / name)
    assert segment_files(root, out, "threshold", overwrite=True).corrected == 1
    review(out, name)
    assert segment_files(root, out, "threshold").corrected == 1
    assert np.array_equal(mask_of(out, "inner/renamed.jpg"), DRAWN)


def test_no_lesion_and_a_mask_that_was_touched_up_elsewhere(photos, tmp_path):
    segment_files(photos, out := tmp_path / "out")
    session = ReviewSession(RunFolder(str(out)))
    record = session.record(id_of(FIRST))
    Image.fromarray(DRAWN).save(out / record.mask)
    session.decide([Decision(id_of(FIRST), session.version(record), "clear")])
    assert not mask_of(out, record.image).any()
    edit, _ = ReviewSession(RunFolder(str(out))).revisions(record)
    assert np.array_equal(Image.open(io.BytesIO(base64.b64decode(edit.mask))), DRAWN)
    review(out, FIRST, None)
    assert np.array_equal(mask_of(out, record.image), lesionfast.segment(record.source).mask)


def test_a_mask_that_was_edited_elsewhere_becomes_a_correction(photos, tmp_path):
    segment_files(photos, out := tmp_path / "out")
    Image.fromarray(DRAWN * np.uint8(255)).save(out / "masks/ISIC_0000001_segmentation.png")
    assert segment_files(photos, out, crops=True).corrected == 1
    assert np.array_equal(mask_of(out, "ISIC_0000001.jpg"), DRAWN)


def test_renumbering_keeps_a_correction(corrected, photos):
    out, name = corrected
    (photos / name).rename(photos / "next.jpg")
    Image.open(photos / "next.jpg").rotate(180).save(photos / name)
    assert segment_files(photos, out).corrected == 1
    assert np.array_equal(mask_of(out, "next.jpg"), DRAWN)


def test_deleted_files_stop_no_run(corrected, photos):
    out, name = corrected
    other = next(each for each in manifest(out) if each != name)
    for folder in ("corrections", ".lesionfast/computed", ".lesionfast/annotations"):
        shutil.rmtree(out / folder)
    for path in (photos / other, out / manifest(out)[other]["mask"]):
        path.unlink()
    assert segment_files(photos, out).corrected == 0
    assert len(json.loads((out / "coco.json").read_text())["images"]) == 2
