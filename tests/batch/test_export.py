"""Runs as polygons."""

import json

import numpy as np
import pytest
from PIL import Image, ImageOps
from pycocotools import mask as rle
from pycocotools.coco import COCO
from skimage.measure import approximate_polygon

from lesionfast import FolderError, export, segment_files
from lesionfast.core.outline import Outline
from lesionfast.files.polygons import simplified, to_polygons
from lesionfast.samples import draw_lesion
from tests.batch.acts import SHAPE, circle, exif, paint, review
from tests.helpers import jaccard, manifest, random_mask, random_shape

FIRST, SECOND = "ISIC_0000000.jpg", "ISIC_0000001.jpg"


def drawn(polygons, shape):
    flat = [np.ravel(polygon).tolist() for polygon in polygons]
    return rle.decode(rle.merge(rle.frPyObjects(flat, *shape))).astype(bool)


def read_back(kind, target, image, shape):
    if kind == "coco":
        coco = COCO(target)
        (entry,) = (each for each in coco.imgs.values() if each["file_name"] == image)
        assert (entry["height"], entry["width"]) == shape
        polygons = [p for each in coco.imgToAnns[entry["id"]] for p in each["segmentation"]]
    elif kind == "yolo":
        lines = (target / f"labels/{image[:-4]}.txt").read_text().splitlines()
        polygons = [
            np.array(line.split()[1:], float).reshape(-1, 2) * shape[::-1] for line in lines
        ]
    else:
        content = json.loads((target / f"{image[:-4]}.json").read_text())
        assert (content["imageHeight"], content["imageWidth"]) == shape
        assert (target / content["imagePath"]).is_file()
        polygons = [each["points"] for each in content["shapes"]]
    assert all(np.size(polygon) < 200 for polygon in polygons)
    return drawn(polygons, shape)


def test_simplifying_is_scikit_images(random):
    ring, tolerance = random.normal(size=(200, 2)).cumsum(axis=0), random.uniform(0.6, 3)
    expected = approximate_polygon(np.concatenate([ring, ring[:1]]), tolerance)
    assert np.array_equal(simplified(ring, tolerance), expected[:-1])


def test_without_tolerance_every_piece_and_hole_is_exact(random):
    mask = random_mask(random, random_shape(random, 60))
    painted = np.zeros(mask.shape, bool)
    for polygon in to_polygons(Outline.from_mask(mask), 1, 0):
        assert len(polygon) >= 3
        painted |= Outline.from_polygon(polygon[:, ::-1] - 0.5, mask.shape).to_mask()
    assert np.array_equal(painted, mask)


@pytest.mark.parametrize("kind", ["coco", "yolo", "labelme"])
def test_polygons_lie_on_the_upright_photograph(run, tmp_path, kind):
    (photos := tmp_path / "in").mkdir()
    image = Image.fromarray(draw_lesion(1, (300, 400), centre=(0.4, 0.6)).image)
    for orientation in range(1, 9):
        image.save(photos / f"{orientation}.jpg", exif=exif(orientation))
    segment_files(photos, out := tmp_path / "out")
    assert run("export", out, "--to", kind, "-o", tmp_path / "export").exit_code == 0
    for name, row in manifest(out).items():
        mask = np.asarray(ImageOps.exif_transpose(Image.open(out / row["mask"])))
        assert jaccard(read_back(kind, tmp_path / "export", name, mask.shape), mask) > 0.99


def test_corrections_are_in_and_rejections_and_failures_out(run, photos, tmp_path):
    (photos / "junk.jpg").write_text("junk")
    segment_files(photos, out := tmp_path / "out")
    export(out, target := tmp_path / "yolo", "yolo")
    ring = circle(45, 60, 35).to_mask(SHAPE) & ~circle(45, 60, 15).to_mask(SHAPE)
    paint(out, FIRST, ring)
    review(out, SECOND, "rejected")
    done = run("export", out, "--to", "yolo", "-o", target)
    assert (done.exit_code, "junk.jpg is left out" in done.stderr) == (1, True)
    assert "2 lesions in 2 images, without 1 rejected and 1 failed" in done.stdout
    assert sorted(path.stem[-1] for path in (target / "labels").iterdir()) == ["0", "2"]
    export(out, tmp_path / "wide.json", tolerance=1)
    assert jaccard(read_back("coco", tmp_path / "wide.json", FIRST, SHAPE), ring) > 0.95


def test_an_export_replaces_no_one_s_work(photos, tmp_path):
    segment_files(photos, out := tmp_path / "out", coco=True)
    export(out, photos, "labelme")
    export(out, photos, "labelme", tolerance=2)
    (mine := photos / "ISIC_0000001.json").write_text("mine")
    with pytest.raises(FolderError, match=r"would replace .*ISIC_0000001\.json, which"):
        export(out, photos, "labelme")
    assert mine.read_text() == "mine"
    assert export(out, photos, "labelme", overwrite=True).images == 3
    with pytest.raises(FolderError, match="belongs to the run"):
        export(out, out / "coco.json", overwrite=True)
    with pytest.raises(FolderError, match="not the output folder"):
        export(photos, tmp_path / "polygons.json")
