"""COCO and LabelMe files as truth."""

import base64
import json
import shutil

import numpy as np
import pytest
from PIL import Image
from pycocotools import mask as coco_masks

import lesionfast
from lesionfast import FolderError, ParameterError
from lesionfast.files.orientation import orientation_tag, to_upright
from lesionfast.samples import draw_lesion
from tests.datasets.layouts import write
from tests.datasets.test_truth import outcome
from tests.helpers import encoded

SHAPE = (48, 64)
SQUARE = [10, 10, 30, 10, 30, 30, 10, 30]
SPECK = [40, 5, 44, 5, 44, 9, 40, 9]


def filled(*boxes):
    mask = np.zeros(SHAPE, bool)
    for top, left, bottom, right in boxes:
        mask[top:bottom, left:right] ^= True
    return mask


def save_coco(path, regions, shape=SHAPE):
    """`regions` has each image's pairs of label and segmentation."""
    labels = sorted({label for pairs in regions.values() for label, _ in pairs})
    height, width = shape
    document = {
        "categories": [{"id": number, "name": label} for number, label in enumerate(labels)],
        "images": [
            {"id": number, "file_name": name, "height": height, "width": width}
            for number, name in enumerate(regions)
        ],
        "annotations": [
            {"image_id": number, "category_id": labels.index(label), "segmentation": outline}
            for number, pairs in enumerate(regions.values())
            for label, outline in pairs
        ],
    }
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(document))
    return path


def save_labelme(path, *shapes):
    size = {"imageHeight": SHAPE[0], "imageWidth": SHAPE[1]}
    path.write_text(json.dumps({"imagePath": "..\\before renaming.jpg", "shapes": shapes} | size))


def shape(label, points, kind="polygon", **more):
    pairs = np.reshape(points, (-1, 2)).tolist()
    return {"label": label, "points": pairs, "shape_type": kind, **more}


def compressed(mask):
    runs = coco_masks.encode(np.asfortranarray(mask, np.uint8))
    return {"size": runs["size"], "counts": runs["counts"].decode()}


@pytest.fixture
def scored(tmp_path):
    """The Jaccard of each of some masks against a truth, and the kinds of problem."""

    def score(masks, truth, **options):
        shutil.rmtree(tmp_path / "found", ignore_errors=True)
        for name, mask in masks.items():
            (tmp_path / "found" / name).parent.mkdir(parents=True, exist_ok=True)
            Image.fromarray(mask).save(tmp_path / f"found/{name}.png")
        evaluation = lesionfast.evaluate(tmp_path / "found", truth, borders=False, **options)
        jaccards = [scores.jaccard for scores in evaluation.scores.values()]
        return jaccards, [problem.kind for problem in evaluation.problems]

    return score


def test_polygons_in_pieces_and_with_a_hole(scored, tmp_path):
    slit = [*SQUARE, 10, 10, 15, 15, 15, 20, 20, 20, 20, 15, 15, 15]
    regions = {"a.jpg": [("mole", [SQUARE, SPECK])], "C:\\b.jpg": [("mole", [slit])]}
    masks = {
        "a": filled((10, 10, 30, 30), (5, 40, 9, 44)),
        "b": filled((10, 10, 30, 30), (15, 15, 20, 20)),
    }
    assert scored(masks, save_coco(tmp_path / "coco.json", regions)) == ([1, 1], [])


def test_run_lengths_equal_pycocotools(scored, tmp_path, random):
    mask = np.kron(random.random((6, 8)) < 0.4, np.ones((8, 8), bool)) ^ (
        random.random(SHAPE) < 0.01
    )
    changes = np.flatnonzero(np.diff(mask.ravel("F"), prepend=False))
    plain = {"size": SHAPE, "counts": np.diff(changes, prepend=0, append=mask.size).tolist()}
    regions = {"a.jpg": [("mole", compressed(mask))], "b.jpg": [("mole", plain)]}
    truth = save_coco(tmp_path / "coco.json", regions)
    assert scored({"a": mask, "b": mask}, truth) == ([1, 1], [])


def test_labelme_s_shapes(scored, tmp_path):
    (truth := tmp_path / "truth").mkdir()
    hole = shape("_background_", [15, 15, 20, 15, 20, 20, 15, 20])
    save_labelme(truth / "a.json", shape("mole", SQUARE), hole, shape("ruler", SPECK[:4], "line"))
    patch = base64.b64encode(encoded(np.ones((4, 6), bool), "PNG")).decode()
    save_labelme(truth / "b.json", shape("mole", [60, 5, 65, 8], "mask", mask=patch))
    save_labelme(truth / "c.json", shape("mole", [20, 20, 21.2, 20], "circle"))
    (truth / "settings.json").write_text("[1]")
    masks = {
        "a": filled((10, 10, 30, 30), (15, 15, 20, 20)),
        "b": filled((5, 60, 9, 64)),
        "c": filled((19, 19, 21, 21)),
    }
    assert scored(masks, truth) == ([1, 1, 1], [])


def test_which_label_is_the_lesion(scored, tmp_path):
    masks = dict.fromkeys("ab", filled((10, 10, 30, 30)))

    def score(a, b, **options):
        regions = {
            name: [
                (label, [outline]) for label, outline in zip(labels, [SQUARE, SPECK], strict=False)
            ]
            for name, labels in (("a.jpg", a), ("b.jpg", b))
        }
        return scored(masks, save_coco(tmp_path / f"{a}{b}.json", regions), **options)

    assert score(["nevus"], ["melanoma"]) == ([1, 1], [])
    assert score(["Skin lesion", "non-lesion"], ["hair"]) == ([1], ["unclear_value"])
    assert score(["lesion"], ["ruler"]) == ([1], ["unclear_value"])
    assert score(["nevus", "hair"], ["melanoma"]) == ([], ["unclear_value"] * 2)
    assert score(["nevus", "hair"], ["melanoma"], lesion_value="Nevus, melanoma") == ([1, 1], [])


def test_a_label_is_no_value_of_a_picture(photos):
    truth = photos.with_name("truth")
    with pytest.raises(ParameterError, match="must be a grey level"):
        lesionfast.evaluate(truth, truth, lesion_value="nevus")


@pytest.mark.parametrize(
    ("regions", "kind"),
    [
        ([], "no_truth"),
        ([("mole", [])], "not_a_mask"),
        ([("mole", [[0.1, 0.1, 0.9, 0.2, 0.9, 0.9, 0.1, 0.8]])], "not_a_mask"),
        ([("mole", [[100, 100, 200, 100, 200, 200]])], "not_a_mask"),
        ([("mole", [[1, 2, 3]])], "unreadable"),
        ([("mole", [[0, 0, 9, float("nan"), 9, 9]])], "unreadable"),
        ([("mole", {"size": SHAPE, "counts": [5, 10**12]})], "unreadable"),
        ([("mole", {"size": SHAPE, "counts": "\x01é~"})], "unreadable"),
    ],
)
def test_what_is_no_outline_fails_alone(scored, tmp_path, regions, kind):
    truth = save_coco(tmp_path / "coco.json", {"a.jpg": [("mole", [SQUARE])], "b.jpg": regions})
    assert scored(dict.fromkeys("ab", filled((10, 10, 30, 30))), truth) == ([1], [kind])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('{"images": [', "no valid JSON"),
        ('{"info": 1}', "no annotations of COCO or LabelMe"),
        ('{"images": [{}], "annotations": []}', "lacks its 'id'"),
    ],
)
def test_a_file_that_cannot_serve(scored, tmp_path, text, message):
    (tmp_path / "coco.json").write_text(text)
    with pytest.raises(FolderError, match=message):
        scored({"a": filled((1, 1, 9, 9))}, tmp_path / "coco.json")


@pytest.mark.parametrize("name", ["{}/_annotations.coco.json", "annotations/instances_{}.json"])
def test_splits_that_reuse_ids(scored, tmp_path, name):
    for split, outline in (("train", SQUARE), ("test", SPECK)):
        save_coco(tmp_path / "data" / name.format(split), {"1.jpg": [("mole", [outline])]})
    archive = shutil.make_archive(tmp_path / "data", "zip", tmp_path / "data")
    masks = {"train/1": filled((10, 10, 30, 30)), "test/1": filled((5, 40, 9, 44))}
    assert scored(masks, tmp_path / "data") == scored(masks, archive) == ([1, 1], [])


def test_masks_come_first_and_a_run_s_coco_is_no_truth(tmp_path):
    write(tmp_path, "photo", "a.jpg")
    lesionfast.segment_files(tmp_path, tmp_path / "out", coco=True)
    assert not lesionfast.evaluate(tmp_path / "out", tmp_path).scores
    write(tmp_path, "mask", "a_mask.png")
    save_labelme(tmp_path / "a.json", shape("mole", SPECK))
    assert lesionfast.evaluate(tmp_path / "out", tmp_path).scores["a.jpg"].jaccard > 0.5


@pytest.mark.parametrize("command", ["evaluate", "compare", "train"])
def test_each_command_lays_them_upright(run, command, tmp_path):
    (data := tmp_path / "data").mkdir()
    regions = {}
    for tag in range(1, 9):
        image, mask = draw_lesion(tag, (96, 96), centre=(0.3, 0.65), radius=0.15)
        Image.fromarray(image).save(data / f"{tag}.jpg", quality=95, exif=orientation_tag(tag))
        regions[f"{tag}.jpg"] = [("mole", compressed(to_upright(mask, tag)))]
    save_coco(data / "truth.json", regions, (96, 96))
    done, *result = outcome(run, command, data, data)
    assert (done.exit_code, *result) == (0, 8, set())


def test_a_changed_file_is_scored_again(tmp_path):
    write(tmp_path, "photo", "data/a.jpg")
    method = {"square": lambda _: filled((10, 10, 30, 30))}
    for outlines, jaccard in (([SQUARE], 1), ([SPECK, SPECK], 0)):
        truth = save_coco(tmp_path / "coco.json", {"a.jpg": [("mole", outlines)]})
        comparison = lesionfast.compare(tmp_path / "data", truth, tmp_path / "report", method)
        assert comparison.values("square").tolist() == [jaccard]


def test_an_export_serves_as_truth(tmp_path):
    for tag in range(1, 9):
        (folder := tmp_path / f"photos/part{tag % 2}").mkdir(parents=True, exist_ok=True)
        image = Image.fromarray(draw_lesion(tag, (240, 320), centre=(0.4, 0.6)).image)
        image.save(folder / f"{tag // 2}.jpg", exif=orientation_tag(tag))
    run = tmp_path / "run"
    lesionfast.segment_files(tmp_path / "photos", run, coco=True)
    lesionfast.export(run, tmp_path / "polygons.json", "coco")
    lesionfast.export(run, tmp_path / "labelme", "labelme")
    for truth, least in (("polygons.json", 0.99), ("labelme", 0.99), ("run/coco.json", 1)):
        evaluation = lesionfast.evaluate(run, tmp_path / truth, borders=False)
        assert (len(evaluation.scores), evaluation.problems) == (8, [])
        assert evaluation.summary()["jaccard"] >= least
