"""The manual's examples run, its links lead somewhere, and it builds into a site."""

import ast
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from lesionfast import segment_files
from tests import public
from tests.containers import write_hdf5

ROOT = Path(__file__).parents[1]
PAGES = [*ROOT.glob("*.md"), *sorted(ROOT.glob("docs/**/*.md"))]
#: These need a browser, a cluster, a GPU or a compiler, and have tests of their own.
ELSEWHERE = re.compile(r"lesionfast (review|freeze)|--scheduler|--device|\$")
NEEDS_TORCH = re.compile(r"lesionfast train|import torch|lesionfast\.training")


def examples(page, language):
    return re.findall(rf"```{language}\n(.*?)```", page.read_text(), re.S)


def script(page):
    return examples(page, "sh"), examples(page, "python")


def write_isic_2024(photos):
    files = {photo.name: photo.read_bytes() for photo in photos.iterdir()}
    write_hdf5(Path("train-image.hdf5"), files)
    rows = "".join(f"{name},{target}\n" for name, target in TARGETS.items())
    Path("train-metadata.csv").write_text(f"isic_id,target\n{rows}")


TARGETS = {"ISIC_0000002": 1, "ISIC_0000000": 0, "ISIC_0000001": 0}
#: It has a test of its own, so that the rest of its page is also tested without PyTorch.
(RECIPE,) = filter(NEEDS_TORCH.search, examples(ROOT / "docs/guides/data-sets.md", "python"))
WITH_EXAMPLES = [page for page in PAGES if any(script(page))]
#: Programs that follow the released manual must keep working. What is unchanged runs only once.
RELEASED = [
    page
    for page in sorted(ROOT.glob("tests/manual-343ea12/*.txt"))
    if script(page) not in map(script, WITH_EXAMPLES)
]


@pytest.mark.parametrize("page", WITH_EXAMPLES + RELEASED, ids=lambda each: each.name)
def test_examples(page, photos, tmp_path, monkeypatch, run):
    code = "".join(examples(page, "sh") + examples(page, "python"))
    if NEEDS_TORCH.search(code.replace(RECIPE, "")):
        pytest.importorskip("torch")
    monkeypatch.chdir(tmp_path)
    shutil.copy(photos / "ISIC_0000001.jpg", "photo.jpg")
    shutil.copy(tmp_path / "truth/ISIC_0000001_segmentation.png", "truth.png")
    shutil.make_archive("ISIC_2019_Training_Input", "zip", photos)
    write_isic_2024(photos)
    commands = [
        line
        for block in examples(page, "sh")
        for line in block.splitlines()
        if line.startswith("lesionfast ")
    ]
    if not any(" -o out/" in line for line in commands):
        segment_files(photos, "out")
    for line in commands:
        if not ELSEWHERE.search(line):
            words = shlex.split(line, comments=True)[1:]
            if words[0] == "train":
                words += ["--set", "epochs=1"]
            assert run(*words).exit_code == 0, line
    names = {}
    for block in examples(page, "python"):
        if block != RECIPE:
            exec(block, names)


def test_from_a_container_to_a_data_loader(photos, tmp_path, monkeypatch):
    pytest.importorskip("torch")
    pytest.importorskip("pandas")
    monkeypatch.chdir(tmp_path)
    write_isic_2024(photos)
    segment_files("train-metadata.csv", "squares", root="train-image.hdf5", crop_size=224)
    names = {}
    exec(RECIPE, names)
    rows = names["rows"]
    assert dict(zip(rows["id"], rows["target"], strict=True)) == TARGETS
    assert sorted(names["targets"].tolist()) == sorted(TARGETS.values())
    for image, mask in zip(names["images"], names["masks"], strict=True):
        assert image[:, mask].mean() < image[:, ~mask].mean() <= 1


@pytest.mark.parametrize("page", PAGES, ids=lambda each: each.name)
def test_links(page):
    for name, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / name if name else page
        assert target.exists(), name
        headings = re.findall(r"^#+ (.*)", target.read_text(), re.M) if anchor else [""]
        assert anchor in [
            re.sub(r"[^\w -]", "", each).lower().replace(" ", "-") for each in headings
        ]


def test_the_site_builds_without_a_warning_and_has_every_public_name(tmp_path):
    command = [sys.executable, "-m", "sphinx", "-q", "--fail-on-warning", ROOT / "docs", tmp_path]
    subprocess.run(command, check=True)
    page = (tmp_path / "reference/api.html").read_text("utf-8")
    anchors = re.findall(r'id="(lesionfast\.[\w.]+)"', page)
    for name, definition in (public.public_names() | public.returned_types()).items():
        members = definition.members if isinstance(definition.node, ast.ClassDef) else ()
        for wanted in (name, *(f"{name}.{member.name}" for member in members)):
            assert any(anchor.endswith(f".{wanted}") for anchor in anchors), wanted
