"""A run's folder after what people really do to it."""

import errno
import json
import os
import shutil
from pathlib import Path

import numpy as np
import pytest
from PIL import Image, ImageOps

import lesionfast
from lesionfast import FolderError, segment_files
from lesionfast.files import storage
from tests.batch.acts import SHAPE, circle, counts, exif, kinds, mask_of, paint, review, tag
from tests.helpers import manifest, many_photos, masks_in

FIRST, SECOND = "ISIC_0000000.jpg", "ISIC_0000001.jpg"
FIRST_MASK = "masks/ISIC_0000000_segmentation.png"
DRAWN = circle().to_mask(SHAPE)


@pytest.fixture
def out(photos, tmp_path):
    segment_files(photos, tmp_path / "out", overlays=True, crops=True, coco=True)
    return tmp_path / "out"


def coco_names(out):
    return [each["file_name"] for each in json.loads((out / "coco.json").read_text())["images"]]


@pytest.mark.parametrize(
    "options", [{}, {"overwrite": True}, {"method": "threshold", "overwrite": True}]
)
def test_an_edit_is_kept(photos, out, options):
    paint(out, FIRST, DRAWN)
    for photo in photos.iterdir():
        photo.touch()
    summary = segment_files(photos, out, **options)
    assert (summary.corrected, kinds(summary)) == (1, ["adopted", "set_aside"])
    assert np.array_equal(mask_of(out, FIRST), DRAWN)
    assert kinds(segment_files(photos, out, options.get("method"))) == []


def test_an_edit_of_the_same_size_and_time_is_seen(photos, out):
    overlay = out / "overlays/ISIC_0000000_overlay.jpg"
    status, edited = overlay.stat(), overlay.read_bytes().replace(b"JFIF", b"MINE")
    overlay.write_bytes(edited)
    os.utime(overlay, ns=(status.st_atime_ns, status.st_mtime_ns))
    assert kinds(segment_files(photos, out)) == ["set_aside"]
    assert (out / "set-aside/overlays" / overlay.name).read_bytes() == edited


@pytest.mark.parametrize("colour", [(255, 0, 0), (0, 0, 128)])
def test_an_edit_in_colour_is_adopted(photos, out, colour):
    Image.fromarray(DRAWN[..., None] * np.uint8(colour)).save(out / FIRST_MASK)
    segment_files(photos, out)
    assert np.array_equal(mask_of(out, FIRST), DRAWN)


def test_an_edit_at_another_size_is_set_aside_and_named(run, photos, out):
    computed = masks_in(out)
    Image.fromarray(DRAWN[::2, ::2]).save(out / FIRST_MASK)
    edit = (out / FIRST_MASK).read_bytes()
    done = run("segment", photos, "-o", out)
    assert f"{FIRST_MASK} cannot be used: the mask is 60x45" in done.stderr
    assert f"kept as set-aside/{FIRST_MASK}" in done.stderr
    assert ((out / "set-aside" / FIRST_MASK).read_bytes(), masks_in(out)) == (edit, computed)


@pytest.mark.parametrize("orientation", range(2, 9))
def test_an_edit_of_a_turned_photograph_is_never_adopted_wrongly(photos, tmp_path, orientation):
    tag(photos / FIRST, exif(orientation), 0xE1)
    segment_files(photos / FIRST, out := tmp_path / "out")
    computed = mask_of(out, FIRST)
    Image.fromarray(DRAWN).save(tmp_path / "edit.png", exif=exif(orientation))
    ImageOps.exif_transpose(Image.open(tmp_path / "edit.png")).save(out / FIRST_MASK)
    is_ambiguous = orientation < 5  # Upright and stored, it has the same size.
    summary = segment_files(photos / FIRST, out)
    assert kinds(summary) == ["not_adopted" if is_ambiguous else "adopted", "set_aside"]
    assert np.array_equal(mask_of(out, FIRST), computed if is_ambiguous else DRAWN)
    shutil.copy(tmp_path / "edit.png", out / FIRST_MASK)
    segment_files(photos / FIRST, out)
    assert np.array_equal(mask_of(out, FIRST), DRAWN)


def test_a_correction_holds_when_the_photograph_gains_tags(photos, out):
    review(out, FIRST, curve=circle())
    tag(photos / FIRST)
    assert counts(segment_files(photos, out)) == (0, 0, 3)
    tag(photos / FIRST, exif(6), 0xE1)
    assert segment_files(photos, out).corrected == 1
    assert np.array_equal(mask_of(out, FIRST), DRAWN)
    assert Image.open(out / FIRST_MASK).getexif()[0x0112] == 6


def test_a_correction_of_a_photograph_that_changed_is_named(photos, out):
    review(out, FIRST, curve=circle())
    Image.open(photos / FIRST).rotate(180).save(photos / FIRST)
    assert kinds(segment_files(photos, out)) == ["unused_correction"]


def test_the_crop_and_overlay_of_an_edit_are_redrawn(photos, out):
    files = out / "crops/ISIC_0000000_crop.jpg", out / "overlays/ISIC_0000000_overlay.jpg"
    before = [path.read_bytes() for path in files]
    paint(out, FIRST, DRAWN)
    segment_files(photos, out)
    assert all(path.read_bytes() != old for path, old in zip(files, before, strict=True))


def test_photographs_that_move_into_subfolders_keep_one_row(photos, out, tmp_path):
    review(out, FIRST, curve=circle())
    for photo, folder in zip(sorted(photos.iterdir()), "aab", strict=True):
        (photos / folder).mkdir(exist_ok=True)
        photo.rename(photos / folder / photo.name)
    assert counts(segment_files(photos, out)) == (0, 0, 3)
    images = [f"a/{FIRST}", f"a/{SECOND}", "b/ISIC_0000002.jpg"]
    assert list(manifest(out)) == coco_names(out) == images
    assert set(masks_in(out)) == {f"masks/{image[:-4]}_segmentation.png" for image in images}
    assert len(list(out.glob("crops/**/*.jpg"))) == len(list(out.glob("crops/*/*.jpg"))) == 3
    assert np.array_equal(mask_of(out, images[0]), DRAWN)
    assert list(lesionfast.evaluate(out, tmp_path / "truth").scores) == images


@pytest.mark.parametrize("keeps_originals", [True, False])
@pytest.mark.parametrize("kind", ["zip", "tar"])
def test_a_copy_of_both_folders_resumes(photos, out, tmp_path_factory, kind, keeps_originals):
    copy = tmp_path_factory.mktemp("copy")
    shutil.unpack_archive(shutil.make_archive(copy / "all", kind, out.parent), copy)
    if not keeps_originals:
        shutil.rmtree(photos)
    Image.open(copy / "photos" / FIRST).rotate(180).save(copy / "photos" / FIRST)
    summary = segment_files(copy / "photos", copy / "out", crops=True)
    assert (counts(summary), summary.notices) == ((1, 0, 2), [])
    assert [Path(row["source"]).parent for row in manifest(copy / "out").values()] == 3 * [
        copy / "photos"
    ]


def test_a_copy_without_its_hidden_folder_works(photos, out, tmp_path):
    review(out, FIRST, curve=circle())
    review(out, SECOND, "rejected")
    computed = lesionfast.segment(photos / FIRST).mask
    copy = shutil.copytree(out, tmp_path / "copy", ignore=shutil.ignore_patterns(".*"))
    truth = tmp_path / "truth"
    assert lesionfast.evaluate(copy, truth).summary() == lesionfast.evaluate(out, truth).summary()
    review(copy, "ISIC_0000002.jpg")
    summary = segment_files(photos, copy)
    assert (summary.corrected, masks_in(copy)) == (1, masks_in(out))
    assert [row["review"] for row in manifest(copy).values()] == [
        "accepted",
        "rejected",
        "accepted",
    ]
    review(copy, FIRST, None)
    assert np.array_equal(mask_of(copy, FIRST), computed)


def test_overwriting_a_part_with_other_parameters_is_refused(photos, out):
    before = masks_in(out)
    with pytest.raises(FolderError, match="would delete 6 outputs"):
        segment_files(photos / FIRST, out, "threshold", overwrite=True)
    assert masks_in(out) == before
    assert counts(segment_files(photos, out)) == (0, 0, 3)


@pytest.mark.parametrize("place", ["another folder", "the same place"])
def test_another_photograph_of_the_same_name_size_and_time_gets_its_own_mask(
    photos, tmp_path, place
):
    one, other = tmp_path / "one/x.bmp", tmp_path / "other/x.bmp"
    for name, path in ((FIRST, one), (SECOND, other)):
        path.parent.mkdir()
        Image.open(photos / name).save(path)
        os.utime(path, (1, 1))
    segment_files(one.parent, out := tmp_path / "out")
    if place == "the same place":
        other = other.replace(one)
    assert counts(segment_files(other.parent, out)) == (1, 0, 0)
    assert list(manifest(out)) == (["x.bmp"] if other == one else ["other/x.bmp", "x.bmp"])
    for image, row in manifest(out).items():
        assert np.array_equal(mask_of(out, image), lesionfast.segment(row["source"]).mask)


def test_a_mask_keeps_its_name_beside_a_newcomer(photos, out):
    Image.open(photos / SECOND).save(photos / "ISIC_0000000.png")
    assert counts(segment_files(photos, out)) == (1, 0, 3)
    assert manifest(out)[FIRST]["mask"] == FIRST_MASK
    assert manifest(out)["ISIC_0000000.png"]["mask"] == "masks/ISIC_0000000.png_segmentation.png"


def test_a_second_run_reads_no_photograph(photos, out, monkeypatch):
    review(out, FIRST, curve=circle())
    read, names = storage.read, []
    monkeypatch.setattr(storage, "read", lambda name: names.append(name) or read(name))
    assert counts(segment_files(photos, out)) == (0, 0, 3)
    assert names
    assert not [name for name in names if name.endswith((".jpg", ".png"))]


def test_notes_in_the_manifest_are_set_aside(photos, out):
    notes = (out / "manifest.csv").read_bytes().replace(b",ok,", b",ok,see me", 1)
    (out / "manifest.csv").write_bytes(notes)
    assert kinds(segment_files(photos, out)) == ["set_aside"]
    assert (out / "set-aside/manifest.csv").read_bytes() == notes


def test_a_manifest_that_is_open_in_a_spreadsheet_costs_no_work(run, photos, out, monkeypatch):
    replace = os.replace

    def locked(source, target):
        if str(target).endswith("manifest.csv"):
            raise PermissionError(errno.EACCES, "Access is denied")
        replace(source, target)

    with monkeypatch.context() as patch:
        patch.setattr(os, "replace", locked)
        assert run("segment", photos, "-o", out).exit_code == 0  # It is up to date.
        many_photos(photos / "more", 2)
        done = run("segment", photos, "-o", out)
        assert (done.exit_code, len(coco_names(out))) == (1, 5)
        assert "2 segmented" in done.stdout
        assert "manifest.csv is out of date (Access is denied). All work is saved" in done.stderr
    summary = segment_files(photos, out)
    assert (counts(summary), summary.notices, len(manifest(out))) == ((0, 0, 5), [], 5)


def test_a_storage_error_drops_no_mask_from_coco(photos, out, monkeypatch):
    stamp = storage.stamp

    def failing(name):
        if name.endswith(FIRST_MASK):
            raise storage.StorageError("503 Service Unavailable")
        return stamp(name)

    monkeypatch.setattr(storage, "stamp", failing)
    summary = segment_files(photos, out)
    assert (counts(summary), kinds(summary)) == ((0, 1, 2), ["not_exported"])
    assert len(coco_names(out)) == len(masks_in(out)) == 3
    assert [row["status"] for row in manifest(out).values()] == ["ok"] * 3


@pytest.mark.parametrize("step", [1, -1])
def test_renumbered_photographs_get_the_plain_names_that_others_gave_up(photos, out, step):
    before = sorted(masks_in(out).values())
    moved = photos.with_name("moved")
    photos.rename(moved)
    photos.mkdir()
    for number in range(3):
        (moved / f"ISIC_000000{number}.jpg").rename(photos / f"ISIC_{number + step:07}.jpg")
    segment_files(photos, out)
    for name, row in manifest(out).items():
        assert row["mask"] == f"masks/{name.removesuffix('.jpg')}_segmentation.png"
    assert sorted(masks_in(out).values()) == before
