"""Exports as other libraries read them. Those that are not installed are skipped."""

import json

import numpy as np
import pytest
from PIL import Image, ImageOps
from pycocotools.coco import COCO

from lesionfast import export, segment_files
from tests.batch.acts import exif, tag
from tests.batch.test_export import drawn
from tests.helpers import jaccard, manifest

pytestmark = pytest.mark.long


@pytest.fixture(scope="module")
def root(data, tmp_path_factory):
    """The validation images with each orientation tag in turn, their run, and its exports."""
    root = tmp_path_factory.mktemp("exports")
    (root / "images").mkdir()
    for number, path in enumerate(sorted((data / "validation/images").iterdir())):
        (copy := root / "images" / path.name).write_bytes(path.read_bytes())
        tag(copy, exif(number % 8 + 1), 0xE1)
    segment_files(root / "images", root / "run")
    for kind in ("coco", "yolo", "labelme"):
        export(root / "run", root / kind, kind)
    return root


def by_pycocotools(root):
    coco = COCO(root / "coco")
    for entry in coco.anns.values():
        yield coco.imgs[entry["image_id"]]["file_name"], coco.annToMask(entry) > 0


def by_label_studio(root):
    converter = pytest.importorskip("label_studio_sdk.converter.imports.coco")
    converter.convert_coco_to_ls(str(root / "coco"), str(root / "tasks.json"), image_root_url="/")
    for task in json.loads((root / "tasks.json").read_text()):
        for item in task["annotations"][0]["result"]:
            if item["type"] == "polygonlabels":
                shape = item["original_height"], item["original_width"]
                points = np.multiply(item["value"]["points"], shape[::-1]) / 100
                yield task["data"]["image"].rpartition("/")[2], drawn([points], shape)


def by_supervision(root, kind):
    sets = pytest.importorskip("supervision").DetectionDataset
    places = {"yolo": ("yolo/labels", "yolo/data.yaml")}.get(kind, (kind,))
    paths = (str(root / place) for place in ("images", *places))
    dataset = getattr(sets, f"from_{kind}")(*paths, force_masks=True)
    for path, detections in dataset.annotations.items():
        if len(detections):
            yield path.rpartition("/")[2], np.asarray(detections.mask).any(axis=0)


READERS = {
    "pycocotools": by_pycocotools,
    "Label Studio": by_label_studio,
    "supervision, COCO": lambda root: by_supervision(root, "coco"),
    "supervision, YOLO": lambda root: by_supervision(root, "yolo"),
    "supervision, LabelMe": lambda root: by_supervision(root, "labelme"),
}


@pytest.mark.parametrize("reader", READERS)
def test_polygons_read_back(root, reader):
    rows, scores = manifest(root / "run"), []
    for name, found in READERS[reader](root):
        mask = ImageOps.exif_transpose(Image.open(root / "run" / rows[name]["mask"]))
        scores.append(jaccard(found, np.asarray(mask)))
    print(f"{reader}: {np.mean(scores):.4f} on {len(scores)} images")
    assert len(scores) == sum(row["area"] != "0" for row in rows.values())
    assert np.mean(scores) >= 0.99


def test_polygons_have_few_points(root):
    entries = COCO(root / "coco").anns.values()
    median = np.median([sum(map(len, each["segmentation"])) / 2 for each in entries])
    print(f"a median of {median} points")
    assert median < 100
