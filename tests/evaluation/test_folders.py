import json
import shutil

import numpy as np
import pytest
from PIL import Image

import lesionfast


def save(path, pixels):
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(pixels).save(path)


def kinds(evaluation):
    return {(problem.kind, problem.name) for problem in evaluation.problems}


def test_equal_to_the_official_scorer(run, photos, tmp_path):
    truth, out = tmp_path / "truth", tmp_path / "out"
    save(photos / "ISIC_0000003.png", np.full((30, 40), 99, np.uint8))
    save(truth / "ISIC_0000003_segmentation.png", np.zeros((30, 40), np.uint8))
    save(truth / "ISIC_0000000_segmentation.png", np.tile(np.arange(60, 180, dtype="u1"), (90, 1)))
    run("segment", photos, "-o", out)
    ours = json.loads(run("evaluate", out, truth, "--json", "--csv", tmp_path / "each.csv").stdout)
    official = pytest.importorskip("isic_challenge_scoring").SegmentationScore
    for name, value in official.from_dir(truth, out / "masks").macro_average.items():
        assert ours[name.replace("threshold_", "thresholded_")] == pytest.approx(value, abs=1e-12)
    assert ours["border_gradient"] > 0
    assert [problem["kind"] for problem in ours["problems"]] == ["grey"]
    assert len((tmp_path / "each.csv").read_text().splitlines()) == 1 + ours["images"] == 5


def test_a_failure_is_scored_as_an_empty_mask(run, photos, tmp_path):
    (photos / "ISIC_0000001.jpg").write_bytes(b"")
    run("segment", photos, "-o", tmp_path / "out")
    shutil.move(photos, tmp_path / "elsewhere")
    evaluation = lesionfast.evaluate(tmp_path / "out", tmp_path / "truth")
    failed = evaluation.scores["ISIC_0000001.jpg"]
    assert (failed.jaccard, failed.hausdorff_95) == (0, 150)
    assert kinds(evaluation) == {("failed", "ISIC_0000001.jpg")}
    summary = evaluation.summary()
    assert (summary["images"], summary["failures"], summary["border_gradient"]) == (3, 1, None)
    assert run("evaluate", tmp_path / "out", tmp_path / "truth").exit_code == 1


def test_many_unpaired_files_take_a_few_lines(run, sample, tmp_path):
    for number in range(30):
        save(tmp_path / f"found/ISIC_{number}.png", sample.mask)
        save(tmp_path / f"truth/IMD{number}.png", sample.mask)
    done = run("evaluate", tmp_path / "found", tmp_path / "truth", "--json")
    assert len(done.stderr.splitlines()) == 4
    assert "30 images have no truth file" in done.stderr
    assert "--truth-pattern" in done.stderr
    assert (done.exit_code, len(json.loads(done.stdout)["problems"])) == (1, 60)


@pytest.mark.parametrize(
    ("found", "truth", "given"),
    [("a_pred", "a_gt", ("", "")), ("unet/a", "a_mask", ("unet", "")), ("a", "gt/a", ("", "gt"))],
)
def test_masks_are_not_their_own_truth(sample, tmp_path, found, truth, given):
    save(tmp_path / "a.jpg", sample.image)
    save(tmp_path / f"{found}.png", sample.mask & (np.arange(160) % 2 == 0))
    save(tmp_path / f"{truth}.png", sample.mask)
    evaluation = lesionfast.evaluate(*(tmp_path / each for each in given))
    assert (evaluation.summary()["jaccard"], evaluation.problems) == (pytest.approx(0.5, 0.05), [])


def test_pairing_names_all_that_it_cannot_score(run, sample, tmp_path):
    masks, truth = tmp_path / "found", tmp_path / "truth"
    for name in ["isic", "IMD002", "same", "alone", "twice", "small", "a/x", "b/x", "a/y", "b/y"]:
        save(masks / f"{name}_segmentation.png", sample.mask)
    for name in ["ISIC_Segmentation.PNG", "IMD002/IMD002_lesion/IMD002_lesion.bmp", "same.tif"]:
        save(truth / name, sample.mask)
    for name in ["extra", "novice/twice", "a/x", "b/x", "y"]:
        save(truth / f"{name}.png", sample.mask)
    save(truth / "expert/twice.png", sample.mask[::-1])
    save(truth / "IMD002/IMD002_Dermoscopic_Image/IMD002.bmp", sample.image)
    save(truth / "small.png", sample.mask[1:])
    evaluation = lesionfast.evaluate(masks, truth)
    assert set(evaluation.scores) == {"isic.png", "IMD002.png", "same.png", "a/x.png", "b/x.png"}
    assert evaluation.summary()["jaccard"] == 1
    assert kinds(evaluation) == {
        ("no_truth", "alone.png"),
        ("no_mask", "extra.png"),
        ("wrong_size", "small.png"),
        *(("ambiguous", name) for name in ("twice.png", "a/y.png", "b/y.png")),
    }
    done = run("evaluate", masks, truth)
    assert (done.exit_code, len(done.stderr.splitlines())) == (1, 8)


@pytest.mark.parametrize(
    "form",
    [
        lambda mask: mask.astype(np.uint8),
        lambda mask: mask * np.uint16(65535),
        lambda mask: mask[..., None] * np.array([128, 0, 0], np.uint8),
        lambda mask: np.dstack([np.full(mask.shape, 255, np.uint8), mask * np.uint8(255)]),
        lambda mask: np.dstack([np.zeros(mask.shape, np.uint8), mask * np.uint8(255)]),
        lambda mask: (mask * (1 + np.arange(160) % 2)).astype(np.uint8),
    ],
    ids=["zero and one", "16-bit", "dark red", "white layer", "black layer", "labels"],
)
def test_truth_as_people_save_it(sample, tmp_path, form):
    save(tmp_path / "found/a.png", sample.mask)
    save(tmp_path / "truth/a.png", form(sample.mask))
    assert lesionfast.evaluate(tmp_path / "found", tmp_path / "truth").summary()["jaccard"] == 1
