"""Truth that needs an option, or comes in an archive, through each command that reads it."""

import json
import shutil

import numpy as np
import pytest
from PIL import Image

from lesionfast.files.orientation import orientation_tag
from lesionfast.samples import draw_lesion


def save_set(folder, change=lambda mask: mask, tag=1):
    """Two photographs with truth in some form, and two with plain truth."""
    folder.mkdir()
    for seed in range(4):
        image, mask = draw_lesion(seed, (90, 120), centre=(0.35, 0.3), radius=0.2)
        is_odd = seed < 2
        exif = orientation_tag(tag if is_odd else 1)
        Image.fromarray(image).save(folder / f"{seed}.jpg", quality=95, exif=exif)
        Image.fromarray(change(mask) if is_odd else mask).save(folder / f"{seed}_mask.png")
    return folder


def outcome(run, command, data, truth, *options):
    """The finished command, the number of images used, and the kinds of problem."""
    out = data.with_name(command)
    if command == "evaluate":
        run("segment", data, "-o", out)
        done = run("evaluate", out, truth, "--json", *options)
        report = json.loads(done.stdout)
        jaccard = report["jaccard"]
    elif command == "compare":
        done = run("compare", data, truth, "-o", out, "-m", "auto", *options)
        report = json.loads((out / "results.json").read_text())
        jaccard = report["methods"]["auto"]["scores"]["jaccard"]["mean"]
    else:
        pytest.importorskip("torch")
        shutil.rmtree(out, ignore_errors=True)
        settings = "--set", "epochs=1", "--set", "holdout=0.75"
        done = run("train", data, truth, "-o", out, *settings, *options)
        report = json.loads((out / "summary.json").read_text())
        jaccard = report["holdout"]["start_jaccard"]
    assert jaccard > 0.7
    return done, report["images"], {problem["kind"] for problem in report["problems"]}


@pytest.fixture(params=["evaluate", "compare", "train"])
def command(request):
    return request.param


def test_a_half_turn_needs_its_option(run, command, tmp_path):
    data = save_set(tmp_path / "data", lambda mask: mask[::-1, ::-1], tag=3)
    done, *result = outcome(run, command, data, data)
    assert (done.exit_code, *result) == (1, 2, {"unclear_orientation"})
    assert "--truth-orientation upright" in done.stderr
    done, *result = outcome(run, command, data, data, "--truth-orientation", "upright")
    assert (done.exit_code, *result) == (0, 4, set())


def test_a_lesion_on_white_needs_its_option(run, command, tmp_path):
    data = save_set(tmp_path / "data", lambda mask: ~mask)
    done, *result = outcome(run, command, data, data)
    assert (done.exit_code, *result) == (1, 2, {"unclear_value"})
    assert "--lesion-value" in done.stderr
    for name in ("2_mask.png", "3_mask.png"):
        Image.fromarray(~np.asarray(Image.open(data / name))).save(data / name)
    done, *result = outcome(run, command, data, data, "--lesion-value", "black")
    assert (done.exit_code, *result) == (0, 4, set())


def test_upright_truth_in_an_archive(run, command, tmp_path):
    data = save_set(tmp_path / "data", lambda mask: np.rot90(mask, -1), tag=6)
    archive = shutil.make_archive(data, "zip", tmp_path, "data")
    done, *result = outcome(run, command, data, archive, "--truth-pattern", "{id}_mask")
    assert (done.exit_code, *result) == (0, 4, set())


def test_another_reading_of_the_truth_is_scored_again(run, tmp_path):
    data = save_set(tmp_path / "data", tag=3)
    means = []
    for orientation in ("upright", "stored"):
        options = "-m", "auto", "--truth-orientation", orientation
        run("compare", data, data, "-o", tmp_path / "report", *options)
        results = json.loads((tmp_path / "report/results.json").read_text())
        means.append(results["methods"]["auto"]["scores"]["jaccard"]["mean"])
    assert means[0] < 0.55 < 0.7 < means[1]
