"""A researcher's own model: predictions of other sizes, probabilities, arrays and tensors."""

import csv
import json

import numpy as np
import pytest
from PIL import Image
from scipy import ndimage

import lesionfast
from lesionfast import ImageError, ParameterError, compare
from lesionfast.evaluation.predictions import PredictionOptions
from lesionfast.files.orientation import orientation_tag, to_upright
from lesionfast.samples import draw_lesion


def probabilities(mask):
    """What a good network gives at 256 pixels a side."""
    stretched = Image.fromarray(mask.astype(np.float32)).resize((256, 256), Image.BILINEAR)
    return ndimage.gaussian_filter(np.asarray(stretched), 3)


def save_maps(truth, folder, name, convert=lambda values: values):
    folder.mkdir()
    for path in sorted(truth.iterdir()):
        values = convert(probabilities(np.asarray(Image.open(path))))
        target = folder / name.format(path.stem.removesuffix("_segmentation"))
        if target.suffix == ".npy":
            np.save(target, values)
        else:
            Image.fromarray(values).save(target)
    return folder


def as_bytes(values):
    return np.uint8(255 * values)


def grainy(values):
    noise = np.random.default_rng(0).normal(0, 0.03, values.shape)
    return as_bytes(0.25 + values / 2 + noise)


FORMS = {
    "grey": ("{}.png", as_bytes),
    "grainy": ("{}_prob.png", grainy),
    "16 bits": ("{}_pred.png", lambda values: np.uint16(65535 * values)),
    "binary": ("{}.png", lambda values: values > 0.5),
    "float TIFF": ("{}.tif", lambda values: values),
    "batch": ("{}.npy", lambda values: values[None, None].astype(np.float16)),
    "softmax": ("{}.jpg.npy", lambda values: np.stack([1 - values, values], axis=-1)),
}


def test_maps_of_256_pixels_in_one_command(run, folders, tmp_path):
    photos, truth, report = folders
    words = []
    for label, form in FORMS.items():
        words += ["--masks", f"{label}={save_maps(truth, tmp_path / label, *form)}"]
    done = run("compare", photos, truth, "-o", report, "-m", "auto", *words, "--resize")
    assert done.exit_code == 0
    results = json.loads((report / "results.json").read_text())
    for label in FORMS:
        assert results["methods"][label]["scores"]["jaccard"]["mean"] > 0.96, label
    assert (results["protocol"]["resize"], results["protocol"]["threshold"]) == (True, 0.5)
    assert "stretched to the truth's size" in (report / "index.html").read_text()


def test_a_method_that_always_fails_gets_a_cause_and_no_score(run, folders, tmp_path):
    photos, truth, report = folders
    maps = save_maps(truth, tmp_path / "mine", *FORMS["grey"])
    done = run("compare", photos, truth, "-o", report, "-m", "otsu", "--masks", maps)
    assert (done.exit_code, "mine" in done.stdout) == (1, False)
    assert "mine failed on every image" in done.stderr
    assert "pass --resize" in done.stderr
    results = json.loads((report / "results.json").read_text())
    assert (list(results["methods"]), list(results["failed_methods"])) == (["otsu"], ["mine"])
    for name in ("table.tex", "table.md", "index.html"):
        (line,) = (each for each in (report / name).read_text().splitlines() if "mine" in each[:30])
        assert "failed on every image" in line
    with (report / "per-image.csv").open() as file:
        rows = [row for row in csv.DictReader(file) if row["method"] == "mine"]
    assert [(row["jaccard"], "--resize" in row["error"]) for row in rows] == [("", True)] * 3
    alone = run("compare", photos, truth, "-o", report, "-m", "none", "--masks", maps)
    assert (alone.exit_code, "No method gave a mask." in alone.stdout) == (1, True)


@pytest.mark.parametrize("form", ["grey", "batch"])
def test_evaluate_takes_them_too(folders, tmp_path, form):
    truth = folders[1]
    maps = save_maps(truth, tmp_path / "mine", *FORMS[form])
    problems = lesionfast.evaluate(maps, truth).problems
    assert [(each.kind, "--resize" in each.detail) for each in problems] == [
        ("wrong_size", True)
    ] * 3
    usual, strict = (
        lesionfast.evaluate(maps, truth, resize=True, threshold=each).summary()
        for each in (0.5, 0.9)
    )
    assert strict["sensitivity"] < 0.92 < 0.96 < usual["jaccard"]


@pytest.mark.parametrize("form", ["grey", "16 bits"])
def test_a_faint_map_is_taken_neither_for_labels_nor_for_fewer_bits(folders, tmp_path, form):
    truth = folders[1]
    maps = save_maps(truth, tmp_path / "mine", "{}.png", FORMS[form][1])
    faint = np.asarray(Image.open(maps / "ISIC_0000000.png")) // 30
    Image.fromarray(faint).save(maps / "ISIC_0000000.png")
    scores = lesionfast.evaluate(maps, truth, resize=True).scores
    assert scores["ISIC_0000000.png"].sensitivity == 0


@pytest.mark.parametrize(
    ("name", "convert", "message"),
    [
        ("{}.tif", lambda values: 20 * values - 10, "apply a sigmoid"),
        ("{}.png", lambda values: as_bytes(np.dstack([values, values, 1 - values])), "in grey"),
    ],
)
def test_a_picture_of_logits_or_a_heat_map_is_refused(folders, tmp_path, name, convert, message):
    maps = save_maps(folders[1], tmp_path / "mine", name, convert)
    assert message in compare(*folders, [maps], resize=True).failed_methods["mine"]


def test_a_function_may_give_a_tensor(folders):
    torch = pytest.importorskip("torch")

    def model(image):
        values = torch.tensor(probabilities(image[..., 2] < 110), requires_grad=True)
        return values[None, None].bfloat16()

    usual, strict = (
        compare(*folders, [model], resize=True, threshold=each).values("model", "sensitivity")
        for each in (0.5, 0.95)
    )
    assert (strict < usual).all()
    assert usual.min() > 0.8


@pytest.mark.parametrize(
    ("output", "message"),
    [
        (np.linspace(-4, 4, 16).reshape(4, 4), "apply a sigmoid"),
        (np.arange(16).reshape(4, 4), "divide grey levels by 255"),
        (np.full((4, 4), np.nan), "NaN"),
        (np.ones((2, 4, 4)), r"shape \(2, 4, 4\)"),
        (None, "no array of numbers"),
    ],
)
def test_what_is_no_probability_is_refused(output, message):
    with pytest.raises(ImageError, match=message):
        PredictionOptions().from_array(output)


def test_a_bad_threshold(folders):
    with pytest.raises(ParameterError, match="threshold"):
        compare(*folders, threshold=128)


def test_a_resized_map_of_a_turned_photograph(tmp_path):
    image, mask = draw_lesion(0, (90, 120), centre=(0.3, 0.3), radius=0.15)
    for folder in ("data", "mine"):
        (tmp_path / folder).mkdir()
    Image.fromarray(image).save(tmp_path / "data/a.jpg", exif=orientation_tag(6))
    Image.fromarray(mask).save(tmp_path / "data/a_mask.png")
    np.save(tmp_path / "mine/a.npy", probabilities(to_upright(mask, 6)))
    arguments = tmp_path / "data", tmp_path / "data", tmp_path / "report", [tmp_path / "mine"]
    assert "--truth-orientation" in compare(*arguments, resize=True).failed_methods["mine"]
    assert compare(*arguments, resize=True, truth_orientation="upright").values("mine") > 0.9
