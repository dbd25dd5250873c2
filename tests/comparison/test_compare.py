import csv
import json
import shutil

import numpy as np
import pytest
from PIL import Image
from scipy import stats

import lesionfast
from lesionfast import FolderError, ParameterError, compare
from lesionfast.comparison.contenders import NAMED
from lesionfast.comparison.statistics import estimate, paired_tests

NAMES = [f"ISIC_000000{index}.jpg" for index in range(3)]


def dark(image):
    return image[..., 2] < 110


def test_every_method_and_baseline_finds_a_plain_lesion(run, folders):
    photos, truth, report = folders
    assert run("compare", photos, truth, "-o", report, "-m", "all").exit_code == 0
    methods = json.loads((report / "results.json").read_text())["methods"]
    assert set(methods) == set(NAMED)
    for name, method in methods.items():
        assert method["scores"]["jaccard"]["median"] > 0.6, name
        assert 0 < method["scores"]["seconds"]["mean"] < 1, name
    assert len((report / "per-image.csv").read_text().splitlines()) == 1 + 3 * len(NAMED)


def test_scores_equal_those_of_evaluate(folders, tmp_path):
    photos, truth, _ = folders
    lesionfast.segment_files(photos, tmp_path / "out", "threshold-paper")
    entries = {"run": "threshold-paper", "stored": tmp_path / "out/masks", "perfect": truth}
    summary = compare(*folders, entries).summary
    for name, mean in list(lesionfast.evaluate(tmp_path / "out", truth).summary().items())[2:]:
        assert summary["run"][name].mean == summary["stored"][name].mean == pytest.approx(mean)
    assert next(iter(summary)) == "perfect"
    assert summary["stored"]["seconds"].images == 0


def test_a_failure_is_charged_counted_and_named(folders):
    first = np.asarray(Image.open(folders[0] / NAMES[0]))

    def fragile(image):
        if np.array_equal(image, first):
            raise RuntimeError("out of luck")
        return dark(image)

    (folders[0] / NAMES[2]).write_bytes(b"no image")
    comparison = compare(*folders, [fragile, "otsu"])
    assert list(comparison.outcomes["otsu"].failures) == [NAMES[2]]
    assert "out of luck" in comparison.outcomes["fragile"].failures[NAMES[0]]
    assert comparison.values("fragile")[[0, 2]].tolist() == [0, 0]
    assert comparison.values("fragile", "hausdorff_95")[0] == 150
    assert comparison.summary["fragile"]["seconds"].images == 1


def test_bad_truth_is_named(run, folders):
    photos, truth, report = folders
    shutil.copy(photos / NAMES[0], photos / "alone.jpg")
    Image.new("L", (9, 9)).save(truth / "ISIC_0000000_segmentation.png")
    Image.linear_gradient("L").resize((120, 90)).save(truth / "ISIC_0000001_segmentation.png")
    assert run("compare", photos, truth, "-o", report, "-m", "otsu").exit_code == 1
    results = json.loads((report / "results.json").read_text())
    assert results["images"] == 2
    assert {each["name"]: each["kind"] for each in results["problems"]} == {
        "alone.jpg": "no_truth",
        NAMES[0]: "wrong_size",
        NAMES[1]: "grey",
    }


def test_only_what_is_new_or_changed_runs(folders):
    def done(*methods, stop_after=None):
        calls = []

        def note(method, record, summary):
            calls.append((method, record.image))
            if len(calls) == stop_after:
                raise KeyboardInterrupt

        compare(*folders, methods, on_record=note)
        return calls

    with pytest.raises(KeyboardInterrupt):
        done("otsu", dark, stop_after=5)
    assert [method for method, _ in done("otsu", dark)] == ["otsu", "dark", "dark", "dark"]
    assert {method for method, _ in done("otsu", dark, "km")} == {"km"}
    Image.new("1", (120, 90)).save(folders[1] / "ISIC_0000001_segmentation.png")
    assert done("otsu") == [("truth", NAMES[1]), ("otsu", NAMES[1])]


def test_a_changed_function_or_folder_is_never_taken_from_before(folders, tmp_path):
    model, stored = {"level": 110}, shutil.copytree(folders[1], tmp_path / "stored")
    entries = {"model": lambda image: image[..., 2] < model["level"], "stored": stored}
    before = compare(*folders, entries)
    assert (before.values("model").min() > 0.8, before.values("stored").min()) == (True, 1)
    model["level"] = 0
    (stored / "ISIC_0000002_segmentation.png").unlink()
    after = compare(*folders, entries)
    assert (after.values("model").max(), after.values("stored").tolist()) == (0, [1, 1, 0])


def test_grids_and_functions_from_the_command(run, folders, tmp_path):
    photos, truth, report = folders
    (script := tmp_path / "mine.py").write_text("def dark(image): return image[..., 2] < 110")
    words = [
        "-m",
        "superpixel",
        "-m",
        "otsu",
        "--grid",
        "blur_size=3",
        "--grid",
        "blur_size=5",
        "--grid",
        "min_radius=1,2",
    ]
    done = run("compare", photos, truth, "-o", report, *words, "--function", f"{script}:dark")
    assert done.exit_code == 0
    methods = json.loads((report / "results.json").read_text())["methods"]
    assert len(methods) == 6
    assert methods["superpixel blur_size=5 min_radius=1"]["parameters"]["blur_size"] == 5


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"methods": ["otsu", "otsu"]}, "'otsu' is taken"),
        ({"methods": ["unet"]}, "unknown method"),
        ({"methods": []}, "1 to 200"),
        ({"methods": ["otsu"], "grid": {"window": [3]}}, "none of the methods has window"),
        ({"grid": {"window": range(3, 99, 2), "clusters": range(2, 30)}}, "1 to 200"),
        ({"by": ["sex"]}, "needs a metadata table"),
    ],
)
def test_bad_requests(folders, arguments, message):
    with pytest.raises(ParameterError, match=message):
        compare(*folders, **arguments)


def test_a_folder_of_other_things_is_refused(folders):
    with pytest.raises(FolderError, match="not empty"):
        compare(folders[0], folders[1], folders[1], ["otsu"])


def test_intervals_equal_scipy_s():
    values = np.random.default_rng(1).beta(5, 2, (200, 2))
    values[::2, 1] = np.nan
    for ours, column in zip(estimate(values, 0), values.T, strict=True):
        defined = column[~np.isnan(column)]
        theirs = stats.bootstrap([defined], np.mean, method="percentile", random_state=0)
        assert (ours.low, ours.high) == pytest.approx(theirs.confidence_interval, abs=0.004)
        assert (ours.median, ours.images) == (np.median(defined), defined.size)


def test_holm_worked_by_hand():
    steps = np.arange(1.0, 9)  # Eight gains in eight have a chance of 2 in 256.
    tests = paired_tests({"a": steps, "b": 0 * steps, "c": 0 * steps})
    assert [test.p_value for test in tests] == [2 / 256, 2 / 256, 1]
    assert [test.corrected_p_value for test in tests] == [6 / 256, 6 / 256, 1]


CLEAN = "image_id,site,age\nISIC_0000000,Épaule,45.5\nISIC_0000001,back,7\nISIC_0000002,back,\n"


def groups_of(folders, text, encoding="utf-8", **options):
    (table := folders[2].with_name("table.csv")).write_bytes(text.encode(encoding))
    return compare(*folders, ["otsu"], metadata=table, **options).groupings


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        (CLEAN, "utf-8-sig"),
        (CLEAN.replace("1,back,7", "1,\uff42ack,\uff17"), "utf-8"),
        ("," + CLEAN.replace("\n", "\n0,other,arm,3\n", 1).replace("\nISIC", "\n7,ISIC"), "utf-8"),
        (CLEAN.replace("ISIC", "C:\\photos\\ISIC") + "test/ISIC_0000001,arm,3\n", "utf-8"),
        (CLEAN.replace(",", "\t").upper(), "utf-16"),
        (CLEAN.replace(",", ";").replace(".", ",").replace("\n", "\r\n;;\r\n"), "utf-8"),
        ("Export of 2027\n\n" + CLEAN.replace("1,back", "1.JPG, Back ") + "other,arm,3\n", "utf-8"),
    ],
)
def test_metadata_as_people_save_it(folders, text, encoding):
    groups = groups_of(folders, text, encoding)
    assert groups["site"] == {"back": NAMES[1:], "épaule": NAMES[:1]}
    assert list(groups["age"].items()) == [
        ("7", [NAMES[1]]),
        ("45.5", [NAMES[0]]),
        ("(missing)", [NAMES[2]]),
    ]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CLEAN + "ISIC_0000001,arm,7\n", "row 5: ISIC_0000001.jpg already has another site"),
        (CLEAN.replace("ISIC", "IMD"), "no column"),
        (CLEAN.partition("\n")[2], "needs a header"),
        (CLEAN.replace("image_id,site,age", "ISIC_0000009,arm,3"), "needs a header"),
        (CLEAN.replace("site", "place"), "has no column 'site'"),
    ],
)
def test_doubtful_metadata(folders, text, message):
    with pytest.raises(FolderError, match=message):
        groups_of(folders, text, by=["Site"])


def test_a_table_that_misses_images_is_noted(run, folders):
    photos, truth, report = folders
    (table := report.with_name("table.csv")).write_text("image,site\nISIC_0000000,arm\n")
    done = run("compare", photos, truth, "-o", report, "-m", "otsu", "--metadata", table)
    for text in (done.stderr, (report / "index.html").read_text()):
        assert "has rows for only 1 of the 3 images" in text


def test_a_newer_comparison_is_left_alone(folders):
    compare(*folders, ["otsu"])
    (folders[2] / "results.json").write_text('{"format": 99}')
    with pytest.raises(FolderError, match="newer lesionfast"):
        compare(*folders, ["otsu"])


def test_the_page_sorts_offline_and_names_stay_text(page, folders):
    photos, truth, report = folders
    name = "=<img src=x onerror=alert(1)> $\\x_{|"
    (photos / NAMES[0]).rename(photos / "<b>&.jpg")
    (truth / "ISIC_0000000_segmentation.png").rename(truth / "<b>&.png")
    comparison = compare(*folders, {name: dark, "otsu": "otsu", "auto": "auto", "_stored": truth})
    page.goto((report / "index.html").as_uri())
    table = page.locator("table").first
    assert table.locator("tbody th").all_inner_texts() == list(comparison.summary)
    table.get_by_role("button", name="Median ms").click()
    *timed, untimed = table.locator("tbody th").all_inner_texts()
    table.get_by_role("button", name="Median ms").click()
    assert table.locator("tbody th").all_inner_texts() == [*timed[::-1], untimed]
    assert page.get_by_role("heading", name="<b>&.jpg").count() == 2
    sources = page.eval_on_selector_all(
        "img, image", "all => all.map(each => each.src ?? each.href.baseVal)"
    )
    load = "async src => { const i = new Image(); i.src = src; await i.decode(); return i.width }"
    assert [page.evaluate(load, source) > 100 for source in sources] == [True] * 5
    assert [url for url in page.requests if not url.startswith("data:")] == [page.url]
    assert not page.errors
    assert r"\textgreater{} \$\textbackslash{}x\_\{\textbar{}}" in (
        report / "table.tex"
    ).read_text().replace(r"\allowbreak{}", "")
    assert r"\> \$\\x\_\{\| |" in (report / "table.md").read_text()
    with (report / "per-image.csv").open() as file:
        assert next(csv.DictReader(file))["method"] == "'" + name


def test_shades_are_never_taken_for_a_lesion(folders, tmp_path):
    (faint := tmp_path / "faint").mkdir()
    for name in NAMES:
        Image.fromarray(np.tile(np.uint8([3, 100]), (90, 60))).save(faint / f"{name[:-4]}.png")
    comparison = compare(*folders, {"faint": faint, "shades": lambda image: image[..., 0]})
    assert comparison.values("faint", "false_positive_rate").max() == 0
    assert len(comparison.outcomes["shades"].failures) == 3
