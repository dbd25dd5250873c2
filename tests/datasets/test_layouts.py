import json
import os
import shutil

import numpy as np
import pytest
from PIL import Image

import lesionfast
from lesionfast import ParameterError
from lesionfast.batch.inputs import Inputs
from lesionfast.files import storage
from lesionfast.samples import draw_lesion
from tests.datasets.layouts import paired, write

#: A photograph, its truth, and other masks of it, with {} for the id.
LAYOUTS = {
    "ISIC 2016": [
        "ISBI2016_ISIC_Part1_Training_Data/ISIC_{}.jpg",
        "ISBI2016_ISIC_Part1_Training_GroundTruth/ISIC_{}_Segmentation.png",
        "ISBI2016_ISIC_Part2B_Training_GroundTruth/ISIC_{}_globules.png",
    ],
    "ISIC 2017": [
        "ISIC-2017_Test_v2_Data/ISIC_{}.jpg",
        "ISIC-2017_Test_v2_Part1_GroundTruth/ISIC_{}_segmentation.png",
        "ISIC-2017_Test_v2_Data/ISIC_{}_superpixels.png",
    ],
    "ISIC 2018": [
        "ISIC2018_Task1-2_Training_Input/ISIC_{}.jpg",
        "ISIC2018_Task1_Training_GroundTruth/ISIC_{}_segmentation.png",
        "ISIC2018_Task2_Training_GroundTruth_v3/ISIC_{}_attribute_milia_like_cyst.png",
    ],
    "ISIC 2019": ["images/ISIC_{}_downsampled.jpg", "truth/ISIC_{}_segmentation.png"],
    "HAM10000": [
        "HAM10000_images_part_1/ISIC_{}.jpg",
        "HAM10000_segmentations_lesion_tschandl/ISIC_{}_segmentation.png",
    ],
    "PH2": [
        "IMD{0}/IMD{0}_Dermoscopic_Image/IMD{0}.bmp",
        "IMD{0}/IMD{0}_lesion/IMD{0}_lesion.bmp",
        "IMD{0}/IMD{0}_roi/IMD{0}_R1_Label4.bmp",
    ],
    "PH2 on Kaggle": ["trainx/IMD{}.bmp", "trainy/IMD{}_lesion.bmp"],
    "PAD-UFES-20": ["PAT_{}_15_820.png", "PAT_{}_15_820_mask.png"],
    "Waterloo": ["A{}_orig.jpg", "A{}_contour.png"],
    "Kvasir": ["images/cju0q{}wl35p.jpg", "masks/cju0q{}wl35p.jpg"],
    "JPEG masks in a folder of no known name": ["a/{}.jpg", "b/{}.jpg"],
    "JPEG masks with an unknown suffix": ["{}.jpg", "{}_drawn.jpg"],
    "PNGs in folders of no known name": ["eins/{}.png", "zwei/{}.png"],
    "prefixes": ["img_{}.png", "mask_{}.png"],
    "unknown prefix of the photographs": ["derm{}.jpg", "mask{}.png"],
    "unknown prefix of the masks": ["{}.jpg", "umriss-{}.png"],
    "unknown suffixes of both": ["{}_dermo.jpg", "{}_outline.png"],
    "predictions beside": ["{}.jpg", "{}_gt.png", "{}_pred.png"],
    "predictions alone": ["{}.jpg", "{}_pred.png"],
    "a model's folder": ["images/{}.jpg", "gt/{}.png", "unet/{}.png"],
    "Roboflow": ["valid/a{}_jpg.rf.9f2c.jpg", "valid/a{}_jpg.rf.9f2c_mask.png"],
    "VOC": ["JPEGImages/{}.jpg", "SegmentationClass/{}.png", "SegmentationObject/{}.png"],
    "LabelMe": ["a{}_json/img.png", "a{}_json/label.png"],
    "whole names": ["img/{}.jpg", "masks_machine/{}.jpg.png"],
    "a folder each": ["case{}/image.jpg", "case{}/mask.png"],
    "nnU-Net": ["imagesTr/skin_{}_0000.png", "labelsTr/skin_{}.png"],
    "DRIVE": ["images/{}_training.tif", "1st_manual/{}_manual1.gif"],
    "spaces and case": ["Photos/Nevus ({}).JPG", "Ground Truth/nevus ({}) Mask.PNG"],
}


@pytest.mark.parametrize("name", LAYOUTS)
def test_data_sets_as_they_ship(tmp_path, name):
    photo, truth, *others = LAYOUTS[name]
    ids = ["001", "002", "010", "011"]
    for each in ids:
        write(tmp_path, "photo", photo.format(each))
        write(tmp_path, "mask", *(mask.format(each) for mask in [truth, *others]))
    photos, truths, problems = paired(tmp_path)
    assert truths == {photo.format(each): truth.format(each) for each in ids}
    assert photos == set(truths)
    assert set(problems.values()) <= {"unused"}


@pytest.mark.parametrize(
    ("photo", "truth", "overlay"),
    [
        ("a{}_json/img.png", "a{}_json/label.png", "a{}_json/label_viz.png"),
        ("JPEGImages/{}.jpg", "SegmentationClass/{}.png", "SegmentationClassVisualization/{}.jpg"),
        ("{}.jpg", "{}_mask.png", "{}_mask_overlay.jpg"),
        ("images/{}.jpg", "masks/{}.png", "mask_overlays/{}.jpg"),
    ],
)
def test_a_labelling_tools_overlays_are_not_photographs(tmp_path, photo, truth, overlay):
    for each in "12":
        write(tmp_path, "photo", photo.format(each), overlay.format(each))
        write(tmp_path, "mask", truth.format(each))
    pairs = {photo.format(each): truth.format(each) for each in "12"}
    assert paired(tmp_path) == (set(pairs), pairs, {})


STYLES = [
    ("{id}.jpg", "{id}_mask.png"),
    ("{id}.png", "{id}_segmentation.png"),
    ("{id}.png", "{id}-GT.bmp"),
    ("{id}.jpg", "{id}_drawn.png"),
    ("{id}_orig.jpg", "{id}_contour.png"),
    ("img_{id}.jpg", "mask_{id}.png"),
    ("{id}.jpg", "{id}.png"),
    ("{id}.jpg", "{id}_lesion.jpg"),
]
FOLDERS = [
    ("{split}", "{split}"),
    ("{split}/images", "{split}/masks"),
    ("images/{split}", "labels/{split}"),
    ("{split}_images", "{split}_gt"),
]
SPLITS = [[""], ["train", "test"], ["fold1", "fold2", "fold10"], ["p1/1", "p1/2", "p2/1"]]
IDS = [
    ["1", "2", "10", "11", "12", "100", "101", "110"],
    ["1", "1_1", "1_2", "2", "2_1", "11", "1_1_1", "3"],
    ["arm", "arm_left", "arm2", "leg", "leg_left", "Épaule", "back", "neck"],
    [f"ISIC_{number:07}" for number in range(8)],
    ["7", "7a", "7b", "8", "8a", "9", "10", "12"],
]


def generate(root, random, loss):
    """Each photograph's truth, or None where that has been lost."""

    def choice(options):
        return options[random.integers(len(options))]

    def spelled(folder, name, **parts):
        name = choice([str, str, str.upper, str.lower])(name.format(**parts))
        return f"{folder.format(**parts).strip('/_')}/{name}".lstrip("/")

    style, folders, ids = choice(STYLES), choice(FOLDERS), choice(IDS)
    expected = {}
    for split in choice(SPLITS):
        for each in ids:
            photo, truth = (
                spelled(*side, id=each, split=split) for side in zip(folders, style, strict=True)
            )
            has_truth = random.random() >= loss
            if has_truth:
                write(root, "mask", truth)
            if random.random() >= loss or not expected:
                write(root, choice(["photo", "photo", "grey"]), photo)
                expected[photo] = truth if has_truth else None
            if random.random() < loss / 2:
                write(
                    root, "mask", spelled(folders[0], "{id}_superpixels.png", id=each, split=split)
                )
    (root / "LICENSE.txt").write_text("CC0")
    return expected


@pytest.mark.parametrize("seed", range(int(os.environ.get("LESIONFAST_LAYOUTS", "60"))))
def test_each_pair_is_right_or_named(tmp_path, seed):
    loss = [0, 0.15, 0.4][seed % 3]
    expected = generate(tmp_path, np.random.default_rng(seed), loss)
    photos, truths, problems = paired(tmp_path)
    assert photos == set(expected)
    assert truths.items() <= expected.items()
    assert photos - set(truths) <= set(problems)
    if not loss:
        assert (truths, problems) == (expected, {})


@pytest.mark.parametrize(
    ("photos", "masks", "problems"),
    [
        ("1.jpg 2.jpg", "1_2_gt.png 2_gt.png", {"1.jpg": "no_truth", "1_2_gt.png": "no_mask"}),
        ("1.jpg", "1_mask.png 1_mask_2.png", {"1.jpg": "ambiguous"}),
        ("1.jpg", "1_mask.png 1_gt.png", {"1.jpg": "ambiguous"}),
        ("1.jpg", "1_expert.png 1_novice.png", {"1.jpg": "ambiguous"}),
        ("1.jpg 2.jpg", "ann/1.png bob/1.png bob/2.png",
         {"1.jpg": "ambiguous", "2.jpg": "ambiguous"}),
        ("1.jpg 2.jpg", "1_gt.png 1_pred.png 2_pred.png", {"2.jpg": "no_truth"}),
        ("train/1.jpg test/1.jpg", "train/1.png", {"test/1.jpg": "no_truth"}),
        ("train/1.jpg", "test/1.png", {"train/1.jpg": "ambiguous"}),
        ("1.jpg 1.png", "1_mask.png", dict.fromkeys(["1.jpg", "1.png"], "ambiguous")),
        ("train_1.jpg train_2.jpg", "test_1.png test_2.png", None),
        ("1_left.jpg 2_left.jpg", "1_right_mask.png 2_right_mask.png", None),
        ("p_1_2.jpg", "p_1_3.png", None),
    ],
)  # fmt: skip
def test_doubtful_pairs_are_named(tmp_path, photos, masks, problems):
    write(tmp_path, "photo", *photos.split())
    write(tmp_path, "mask", *masks.split())
    found, truths, named = paired(tmp_path)
    assert found - set(named) == set(truths)
    assert named == problems if problems else not truths


def test_one_split_against_the_whole_data_set(tmp_path):
    write(tmp_path, "photo", "train/images/1.jpg", "test/images/1.jpg", "test/images/2.jpg")
    write(tmp_path, "mask", "train/masks/1.png", "train/masks/2.png", "test/masks/1.png")
    expected = {"test/images/1.jpg": "test/masks/1.png"}
    assert paired(tmp_path, photos="test/images")[1] == expected
    assert paired(tmp_path, truth="test/masks")[1] == expected


def test_one_s_own_splits_of_an_archive_s_ids(tmp_path):
    for number in range(12):
        write(tmp_path, "photo", f"{['train', 'val'][number % 2]}/ISIC_{number:07}.jpg")
        write(tmp_path, "mask", f"Training_GroundTruth/ISIC_{number:07}_segmentation.png")
    assert len(paired(tmp_path)[1]) == 12


def test_copies_count_once(run, tmp_path):
    write(tmp_path, "photo", "data/Part_1/a.jpg", "data/Part_1/b.jpg")
    write(tmp_path, "mask", "data/truth/a.png", "data/truth/b.png")
    shutil.copytree(tmp_path / "data/Part_1", tmp_path / "data/part_one")
    run("segment", tmp_path / "data", "-o", tmp_path / "out")
    done = run("evaluate", tmp_path / "out", tmp_path / "data", "--json")
    assert (done.exit_code, json.loads(done.stdout)["images"]) == (0, 2)


@pytest.mark.parametrize(
    ("pattern", "photo", "truth"),
    [
        ("ann/{id}_*", "X_1.jpg", "ann/X_1_a.png"),
        ("{id}_b.PNG", "X_1.jpg", "bob/X_1_b.png"),
        ("{id}_attribute_streaks", "X_1.jpg", "X_1_attribute_streaks.png"),
        ("X_{id}=Y_{id}", "X_1.jpg", "Y_1.png"),
    ],
)
def test_a_pattern_settles_the_rest(tmp_path, pattern, photo, truth):
    write(tmp_path, "photo", photo)
    write(
        tmp_path, "mask", "ann/X_1_a.png", "bob/X_1_b.png", "X_1_attribute_streaks.png", "Y_1.png"
    )
    assert paired(tmp_path)[1] == {}
    assert paired(tmp_path, pattern=pattern)[1:] == ({photo: truth}, {})


@pytest.mark.parametrize("pattern", ["_mask", "{id}{id}", "{id}=a={id}", "{id}*a*a*a*a*"])
def test_a_bad_pattern_is_explained(photos, pattern):
    with pytest.raises(ParameterError, match=r"write it as '\{id\}_mask'"):
        lesionfast.evaluate(photos, photos, truth_pattern=pattern)


def test_a_photograph_is_one_whatever_it_is_called(tmp_path):
    names = ["arm.jpg", "arm_lesion.png", "face_mask.jpg", "labels/7.png"]
    write(tmp_path, "photo", *names, "overlays/arm.jpg", "arm_overlay.png")
    assert paired(tmp_path)[:2] == (set(names), {})


def test_one_mask_in_a_long_series_is_found(tmp_path):
    write(tmp_path, "photo", *(f"{number}.png" for number in range(40)))
    write(tmp_path, "mask", "23.png")
    assert {f"{number}.png" for number in range(40)} - paired(tmp_path)[0] == {"23.png"}


def test_a_plain_folder_of_jpegs_is_not_read(tmp_path, monkeypatch):
    write(tmp_path, "photo", "arm.jpg", "lesion.jpg", "ISIC_1.jpg", "ISIC_2_downsampled.jpg")
    monkeypatch.setattr(storage, "read", pytest.fail)
    assert len(Inputs().find(tmp_path)) == 4


def test_masks_that_a_shell_wildcard_named_are_still_the_truth(tmp_path):
    write(tmp_path, "photo", "data/a.jpg")
    write(tmp_path, "mask", "data/a_mask.png")
    assert lesionfast.segment_files((tmp_path / "data").iterdir(), tmp_path / "out").segmented == 2
    assert list(lesionfast.evaluate(tmp_path / "out", tmp_path / "data").scores) == ["a.jpg"]


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs named pipes")
def test_named_pipes_do_not_hang(run, tmp_path):
    write(tmp_path, "photo", "data/a.jpg")
    for name in ("pipe", "pipe.png", "a_mask.png", "pipe.txt", "pipe.zip"):
        os.mkfifo(tmp_path / "data" / name)
    summary = lesionfast.segment_files(tmp_path / "data", tmp_path / "out")
    assert (summary.segmented, summary.failed) == (1, 1)
    problems = lesionfast.evaluate(tmp_path / "out", tmp_path / "data").problems
    assert ("unreadable", "a.jpg") in [problem[:2] for problem in problems]
    for name in ("pipe.txt", "pipe.zip"):
        assert run("segment", tmp_path / "data" / name, "-o", tmp_path / "out").exit_code == 2


def test_tiny_or_strongly_compressed_jpegs_that_share_a_number_are_photographs(tmp_path):
    image = draw_lesion(0, (300, 400)).image.copy()
    image[:, :60] = 0
    Image.fromarray(image).save(tmp_path / "first3.jpg")
    Image.fromarray(image).save(tmp_path / "framed3.jpg", quality=5)
    Image.fromarray(np.tri(32, dtype=np.uint8) * 255).save(tmp_path / "pattern3.jpg")
    assert lesionfast.segment_files(tmp_path, tmp_path / "out").segmented == 3
