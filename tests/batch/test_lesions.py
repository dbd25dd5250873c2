"""Every lesion of a photograph, square crops, and the manifest's paths."""

import csv
import shutil

import numpy as np
import pytest
from PIL import Image, ImageOps
from pycocotools.coco import COCO
from scipy import ndimage

import lesionfast
from lesionfast import FolderError, ParameterError, Result, segment_files
from lesionfast.batch.lesions import combine
from lesionfast.core.flags import Quality
from lesionfast.core.outline import Outline
from lesionfast.samples import draw_lesion
from tests.batch.acts import circle, counts, exif, mask_of, paint, review, tag
from tests.helpers import jaccard, manifest

FIRST = "ISIC_0000000.jpg"


def lesions(out):
    with (out / "lesions.csv").open(newline="") as file:
        return list(csv.DictReader(file))


def files(folder):
    return sorted(path.name for path in folder.iterdir())


@pytest.fixture
def scene(tmp_path):
    """A folder with a photograph of two moles and a blank one, and their run."""
    left = draw_lesion(0, centre=(0.5, 0.3), radius=0.1).image
    right = draw_lesion(1, centre=(0.5, 0.7), radius=0.1).image
    (photos := tmp_path / "in").mkdir()
    Image.fromarray(np.minimum(left, right)).save(photos / "two.png")
    Image.new("RGB", (40, 30)).save(photos / "blank.png")
    segment_files(photos, tmp_path / "out", all_lesions=True, crop_size=32, coco=True)
    return photos, tmp_path / "out"


def test_each_lesion_has_a_row_a_crop_and_a_coco_entry(scene):
    photos, out = scene
    results, coco = lesionfast.segment_all(photos / "two.png"), COCO(out / "coco.json")
    assert len(results) == 2
    assert np.array_equal(mask_of(out, "two.png"), results[0].mask | results[1].mask)
    for row, entry, result in zip(lesions(out), coco.anns.values(), results, strict=True):
        assert (row["id"], int(row["area"])) == ("two", result.area)
        assert float(row["confidence"]) == entry["score"] == round(result.confidence, 3)
        assert np.array_equal(coco.annToMask(entry), result.mask)
        assert int(row["crop_min_column"]) < result.bbox[1] < int(row["crop_max_column"])
        assert ndimage.label(np.asarray(Image.open(out / row["crop_mask"])))[1] == 1
    assert files(out / "crops") == ["two_crop_1.jpg", "two_crop_2.jpg"]
    assert "nothing_found" in manifest(out)["blank.png"]["flags"]
    assert counts(segment_files(photos, out, all_lesions=True, crop_size=32)) == (0, 0, 2)


def test_the_lesions_follow_a_correction_and_its_undoing(scene):
    photos, out = scene
    before, shape = (out / "lesions.csv").read_text(), mask_of(out, "two.png").shape
    spots = [circle(30, 30 * radius, radius).to_mask(shape) for radius in (7, 5, 3)]
    paint(out, "two.png", np.any(spots, axis=0))
    segment_files(photos, out, all_lesions=True)
    assert [int(row["area"]) for row in lesions(out)] == [spot.sum() for spot in spots]
    assert len(COCO(out / "coco.json").anns) == len(files(out / "crops")) == 3
    review(out, "two.png", None)
    assert (out / "lesions.csv").read_text() == before
    assert len(COCO(out / "coco.json").anns) == len(files(out / "crop_masks")) == 2


def test_the_lesions_outlive_a_move_and_the_hidden_folder(scene):
    photos, out = scene
    areas = [row["area"] for row in lesions(out)]
    shutil.rmtree(out / ".lesionfast")
    summary = segment_files(photos, out, all_lesions=True, crop_size=32)
    assert (counts(summary), summary.notices) == ((0, 0, 2), [])
    (photos / "two.png").rename(photos / "both.png")
    segment_files(photos, out, all_lesions=True)
    assert [row["area"] for row in lesions(out)] == areas
    assert [row["crop"] for row in lesions(out)] == [f"crops/both_crop_{n}.jpg" for n in (1, 2)]
    assert files(out / "crops") == ["both_crop_1.jpg", "both_crop_2.jpg"]


def test_all_lesions_is_a_parameter_of_the_folder(scene):
    photos, out = scene
    with pytest.raises(FolderError, match="all_lesions was True and is now False"):
        segment_files(photos, out)
    with pytest.raises(ParameterError, match="only auto"):
        segment_files(photos, out, "threshold", all_lesions=True)
    assert segment_files(photos, out, overwrite=True).notices == []
    assert not (out / "lesions.csv").exists()


def test_lesions_that_touch_are_parted_by_a_pixel():
    masks = np.zeros((2, 9, 12), bool)
    masks[0, 2:7, 1:6] = masks[1, 2:7, 6:11] = True
    whole, pieces = combine([Result(Outline.from_mask(m), lambda: Quality(1, ())) for m in masks])
    assert [piece.area for piece in pieces] == [25, 20]
    assert ndimage.label(whole.mask, np.ones((3, 3)))[1] == 2


def test_square_crops_come_with_masks_and_the_manifest_joins(run, photos, tmp_path):
    tag(photos / FIRST, exif(6), 0xE1)
    command = "segment", photos, "-o", (out := tmp_path / "out"), "--overlays"
    assert run(*command, "--crop-size", 48, "--crop-format", "png").exit_code == 0
    for image, row in manifest(out).items():
        crop, mask = Image.open(out / row["crop"]), Image.open(out / row["crop_mask"])
        assert (row["id"], crop.format, crop.size, mask.size) == (
            image[:-4],
            "PNG",
            *[(48, 48)] * 2,
        )
        assert jaccard(np.asarray(mask), np.asarray(crop.convert("L")) < 135) > 0.7
        assert (out / row["overlay"]).is_file()
    review(out, FIRST, curve=circle())
    assert Image.open(out / manifest(out)[FIRST]["crop"]).size == (48, 48)
    run(*command, "--crops")
    assert files(out / "crops") == [f"ISIC_000000{number}_crop.jpg" for number in range(3)]
    assert not files(out / "crop_masks")
    assert run(*command, "--crop-size", 0).exit_code == 2


def test_hair_free_photographs(run, tmp_path):
    hairy, bald = (draw_lesion(1, (192, 256), hairs=hairs).image for hairs in (10, 0))
    Image.fromarray(hairy).save(photo := tmp_path / "a.png", exif=exif(3))
    run("segment", photo, "-o", out := tmp_path / "out", "--hair-free")
    written = Image.open(out / manifest(out)["a.png"]["hair_free"])
    assert abs(np.asarray(written, int) - lesionfast.remove_hair(hairy).image).mean() < 2
    dark = [(bald.astype(int) - np.asarray(each) > 40).mean() for each in (written, hairy)]
    assert dark[0] < dark[1] / 3
    assert np.array_equal(ImageOps.exif_transpose(written), np.asarray(written)[::-1, ::-1])
