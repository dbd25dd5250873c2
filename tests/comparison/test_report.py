"""The report as a reader meets it: in a browser, on paper and in LaTeX."""

import json
import re
import shutil
import subprocess

import numpy as np
import pytest
from PIL import Image

from lesionfast import compare
from lesionfast.files.orientation import orientation_tag
from lesionfast.samples import draw_lesion

IMAGES = 14
LONG_NAME = "SegFormer_B5_pretrained_on_ImageNet21k_fold3 & 100% augmented"
#: The width of A4 within the page's margins, in CSS pixels.
PRINTED_WIDTH = 703


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    """Twelve methods, of which `stripes` fails on the even images and `good` is worst on others."""
    root = tmp_path_factory.mktemp("report")
    folders = {name: root / name for name in ("good", "stripes", LONG_NAME)}
    for folder in (root / "data", *folders.values()):
        folder.mkdir()
    for index in range(IMAGES):
        image, mask = draw_lesion(index, (60, 80), centre=(0.35, 0.3), radius=0.2)
        exif = orientation_tag(6 if index == 1 else 1)
        Image.fromarray(image).save(root / f"data/{index}.jpg", exif=exif)
        Image.fromarray(mask).save(root / f"data/{index}_mask.png")
        good, stripes = mask.copy(), mask.copy()
        good[-1, : (IMAGES - index) * (index % 2)] = True
        stripes[:: 2 if index % 2 == 0 else 9] = False
        for name, found in zip(folders, (good, stripes, np.roll(mask, 3)), strict=True):
            Image.fromarray(found).save(folders[name] / f"{index}.png")
    darker = {f"level {n}": lambda image, n=n: image[..., 2] < n for n in range(70, 105, 5)}
    methods = folders | darker | {"auto": "auto", "otsu": "otsu", "broken": lambda image: None}
    comparison = compare(root / "data", root / "data", root / "report", methods)
    return root / "report", comparison


@pytest.fixture
def opened(page, report):
    page.goto((report[0] / "index.html").as_uri())
    return page


def right_edge(locator):
    box = locator.bounding_box()
    return box["x"] + box["width"]


def test_the_first_screen_names_the_best_and_lists_the_contents(opened, report):
    verdict = opened.locator("#verdict")
    assert re.match(r"good has the highest .* over .* is significant", verdict.inner_text())
    assert opened.get_by_text("failed on every image").first.bounding_box()["y"] < 400
    links = opened.get_by_role("navigation").get_by_role("link")
    assert links.last.bounding_box()["y"] < 500
    targets = [link.get_attribute("href") for link in links.all()]
    assert targets == [f"#{each.get_attribute('id')}" for each in opened.locator("h2").all()]
    assert opened.locator("table", has_text="broken").count() == 0


def test_a_lead_that_may_be_chance_is_called_so(run, folders):
    photos, truth, report = folders
    done = run("compare", photos, truth, "-o", report, "-m", "otsu", "-m", "auto")
    assert "is not significant" in done.stdout
    assert "$^{*}$ &" not in (report / "table.tex").read_text()


def test_a_mean_lead_that_the_paired_test_contradicts_is_not_called_significant(tmp_path):
    """`steady` misses a corner on all images. The others are perfect, but fail on one."""
    methods = [tmp_path / name for name in ("steady", "sharp", "keen")]
    for folder in (tmp_path / "data", *methods):
        folder.mkdir()
    image, mask = draw_lesion(0, (30, 40))
    for index in range(20):
        steady = mask.copy()
        steady[0, :2] = True
        image[0, 0] = index  # Copies would count once.
        Image.fromarray(image).save(tmp_path / f"data/{index}.png")
        Image.fromarray(mask).save(tmp_path / f"data/{index}_mask.png")
        for folder, found in zip(methods, (steady, *[mask & (index > 0)] * 2), strict=True):
            Image.fromarray(found).save(folder / f"{index}.png")
    compare(tmp_path / "data", tmp_path / "data", tmp_path / "report", methods)
    best, lead, rest = json.loads((tmp_path / "report/results.json").read_text())["verdict"]
    assert best.startswith("steady has the highest mean")
    assert "comes from a few images: the paired test favours sharp" in lead
    assert rest == "Image by image, it is significantly behind keen."


def test_the_reader_picks_a_method_and_enlarges_its_worst(opened, report):
    comparison = report[1]
    for method in ("stripes", "good"):
        opened.get_by_label("The images with the lowest Jaccard of").select_option(method)
        captions = opened.locator(".own-worst figcaption:visible").all_inner_texts()
        order = np.argsort(comparison.values(method), kind="stable")[:6]
        assert [each.split()[0] for each in captions] == [list(comparison.images)[n] for n in order]
    opened.locator(".own-worst button:visible").first.click()
    dialog = opened.get_by_role("dialog")
    assert dialog.locator("figcaption").inner_text().startswith("good on 1.jpg: Jaccard 0.9")
    assert dialog.locator("svg").bounding_box()["height"] > 500
    # That photograph is turned, and its outlines with it.
    assert dialog.locator("svg").get_attribute("viewBox") == "0 0 60 80"
    assert dialog.locator(".found").evaluate("path => path.isPointInFill({x: 39, y: 24})")
    opened.keyboard.press("Escape")
    assert dialog.count() == 0


@pytest.mark.parametrize("width", [1280, 800, 400])
def test_no_column_is_hidden_without_a_sign(opened, width):
    opened.set_viewport_size({"width": width, "height": 800})
    opened.evaluate("new Promise(done => requestAnimationFrame(() => requestAnimationFrame(done)))")
    assert opened.evaluate("document.documentElement.scrollWidth") == width
    scores = opened.locator("table").first
    assert right_edge(scores.locator("tbody td").first) < width
    assert (right_edge(scores) < width) == (width >= 800)
    for frame, hint in zip(
        opened.locator(".wide").all(), opened.locator(".scroll-hint").all(), strict=True
    ):
        assert hint.is_visible() == (right_edge(frame.locator("table")) > right_edge(frame) + 0.5)


def test_print_cuts_nothing_off(opened):
    opened.set_viewport_size({"width": PRINTED_WIDTH, "height": 800})
    opened.emulate_media(media="print")
    assert max(map(right_edge, opened.locator("table, img").all())) <= PRINTED_WIDTH
    spilling = "cells => cells.filter(cell => cell.scrollWidth > cell.clientWidth + 1).length"
    assert opened.eval_on_selector_all("td, th", spilling) == 0


@pytest.mark.parametrize(("heading", "sign"), [("Median ms", 1), ("Hausdorff-95", 1), ("Dice", -1)])
def test_the_first_click_puts_the_best_first(opened, heading, sign):
    table = opened.locator("table").first
    table.get_by_role("button", name=heading).click()
    column = table.locator("thead th").all_inner_texts().index(heading)
    cells = table.locator(f"tbody tr > :nth-child({column + 1})").all()
    values = [sign * float(cell.get_attribute("data-value")) for cell in cells]
    assert np.array_equal(values, np.sort(values), equal_nan=True)


def test_the_time_axis_has_labels(folders):
    compare(*folders, ["otsu"])
    ticks = (folders[2] / "accuracy-time.svg").read_text().split('id="xtick_')[1:]
    assert sum("</text>" in tick.partition("</g>\n    <g id")[0] for tick in ticks) >= 3


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="pdflatex is not on the PATH")
@pytest.mark.parametrize("size", ["10pt", "11pt"])
def test_the_table_compiles_within_a4(report, tmp_path, size):
    table = (report[0] / "table.tex").read_text()
    assert (table.count("$^{*}$ &"), table.count(r"\,$\pm$\,")) == (11, 24)
    (tmp_path / "paper.tex").write_text(
        rf"\documentclass[a4paper,{size}]{{article}}\usepackage{{booktabs}}\begin{{document}}"
        rf"\begin{{table}}\caption{{Scores}}{table}\end{{table}}\end{{document}}"
    )
    command = ["pdflatex", "-interaction=nonstopmode", "-halt-on-error", "paper.tex"]
    log = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True).stdout
    assert not re.search("Overfull|Float too large", log), log
