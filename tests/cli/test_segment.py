import shutil

import cv2
import numpy as np
import pytest
from PIL import Image

import lesionfast
from tests.helpers import encoded, jaccard, manifest


def test_masks_and_manifest(run, photos, tmp_path):
    out = tmp_path / "out"
    assert run("segment", photos, "-o", out, "--overlays", "--workers", 2).exit_code == 0
    rows = manifest(out)
    assert sorted(rows) == sorted(path.name for path in photos.iterdir())
    assert len(list((out / "masks").iterdir())) == len(list((out / "overlays").iterdir())) == 3
    for name, row in rows.items():
        result = lesionfast.segment(photos / name)
        assert np.array_equal(Image.open(out / row["mask"]), result.mask)
        box = tuple(int(row[key]) for key in ("min_row", "min_column", "max_row", "max_column"))
        assert (row["status"], int(row["area"]), box) == ("ok", result.area, result.bbox)


def test_bad_files_are_named_and_the_rest_go_on(run, photos, tmp_path):
    (photos / "half.jpg").write_bytes((photos / "ISIC_0000000.jpg").read_bytes()[:1500])
    (photos / "text.png").write_text("no image")
    done = run("segment", photos, "-o", tmp_path / "out")
    assert done.exit_code == 1
    assert "half.jpg: the JPEG is damaged: it is truncated" in done.stderr
    assert "text.png: not a JPEG" in done.stderr
    statuses = [row["status"] for row in manifest(tmp_path / "out").values()]
    assert statuses == ["ok"] * 3 + ["failed"] * 2


def test_names_are_mirrored_kept_apart_and_kept_as_text(run, sample, tmp_path):
    names = ["a/x.JPG", "b/x.jpg", "b/x.png", "b/X.png", "痣 é.Tiff", "=cmd().bmp"]
    for name in names:
        (tmp_path / "in" / name).parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(sample.image).save(tmp_path / "in" / name)
    assert run("segment", tmp_path / "in", "-o", tmp_path / "out").exit_code == 0
    masks = {name: row["mask"] for name, row in manifest(tmp_path / "out").items()}
    assert masks["a/x.JPG"] == "masks/a/x_segmentation.png"
    assert masks["b/x.jpg"] == "masks/b/x.jpg_segmentation.png"
    assert masks["痣 é.Tiff"] == "masks/痣 é_segmentation.png"
    assert "'=cmd().bmp" in masks
    assert len({mask.lower() for mask in masks.values()}) == len(names)
    run("segment", *(tmp_path / "in" / name for name in names[::-1]), "-o", tmp_path / "again")
    assert masks == {name: row["mask"] for name, row in manifest(tmp_path / "again").items()}


def read_with_pillow(path):
    return np.asarray(Image.open(path).convert("L"))


def read_with_opencv(path):
    return cv2.imdecode(np.fromfile(path, np.uint8), 0)  # imread fails on turned TIFFs.


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "TIFF"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_masks_line_up_in_pillow_and_opencv(run, sample, tmp_path, kind, orientation):
    exif = Image.Exif()
    exif[0x0112] = orientation
    (photo := tmp_path / f"photo.{kind}").write_bytes(encoded(sample.image, kind, exif=exif))
    run("segment", photo, "-o", tmp_path / "out")
    mask = tmp_path / "out/masks/photo_segmentation.png"
    for read in (read_with_pillow, read_with_opencv):
        assert jaccard(read(mask) > 128, read(photo) < 135) > 0.7


def test_no_output_overwrites_an_input(run, photos, tmp_path):
    shutil.copytree(tmp_path / "truth", photos / "masks")
    before = {path: path.read_bytes() for path in photos.rglob("*.*")}
    for source in (photos, photos / "masks/ISIC_0000000_segmentation.png"):
        done = run("segment", source, "-o", photos, "--overwrite")
        assert done.exit_code == 2
        assert "choose another output folder" in done.stderr
    assert {path: path.read_bytes() for path in photos.rglob("*.*")} == before


def test_outputs_inside_the_input_folder_are_not_read(run, photos):
    for _ in range(2):
        run("segment", photos, "-o", photos / "out", "--overlays")
    assert len(manifest(photos / "out")) == 3


def test_other_parameters_need_overwrite(run, photos, tmp_path):
    command = "segment", photos, "-o", tmp_path / "out", "--method", "threshold"
    run(*command)
    before = manifest(tmp_path / "out")["ISIC_0000000.jpg"]["area"]
    refused = run(*command, "--set", "finishing.margin=0.3")
    assert refused.exit_code == 2
    assert "finishing.margin was 0.01 and is now 0.3" in refused.stderr
    assert run(*command, "--set", "finishing.margin=0.3", "--overwrite").exit_code == 0
    assert int(manifest(tmp_path / "out")["ISIC_0000000.jpg"]["area"]) > 1.3 * int(before)


@pytest.mark.parametrize("options", [["--set", "x"], ["--set", "x=1"], ["--method", "x"]])
def test_wrong_options_write_nothing(run, photos, tmp_path, options):
    done = run("segment", photos, "-o", tmp_path / "out", *options)
    assert (done.exit_code, "'x'" in done.stderr) == (2, True)
    assert not (tmp_path / "out").exists()


def test_demo(run, tmp_path):
    for _ in range(2):
        assert run("demo", "-o", tmp_path / "demo").exit_code == 0
    assert len(list((tmp_path / "demo/overlays").iterdir())) == 6
    assert run("demo", "-o", tmp_path).exit_code == 2
