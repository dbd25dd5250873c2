import importlib.util
import json
import shutil
import subprocess
import sys
import sysconfig
import tempfile
import zipfile
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import lesionfast
from lesionfast.deploy.wheel import freeze
from tests.helpers import jaccard, python

SEGMENT = """
import os, sys, lesionfast
lesionfast.segment(sys.argv[1], sys.argv[2])
os.chdir(sys.argv[3])
# Only now, since Python itself may lie where only root can read.
if os.name == "posix" and not os.geteuid():
    os.setgid(65534), os.setuid(65534)
lesionfast.segment("photo.jpg", sys.argv[2]).save("mask.png")
"""


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    if not (shutil.which("cc") and shutil.which("c++")):
        pytest.skip("the frozen build needs a C and a C++ compiler")
    if not Path(sysconfig.get_path("include"), "Python.h").exists():
        pytest.skip("the frozen build needs Python's headers")
    return freeze(tmp_path_factory.mktemp("dist"), "native")


@pytest.fixture
def site(wheel):
    """The wheel unpacked, where any user may read it."""
    with tempfile.TemporaryDirectory() as folder, zipfile.ZipFile(wheel) as archive:
        archive.extractall(folder)
        Path(folder).chmod(0o755)
        yield Path(folder)


def bare_python(site, libraries, *arguments):
    """An interpreter that sees the wheel and the given libraries, and nothing else."""
    for name in libraries:
        package = Path(importlib.util.find_spec(name).origin).parent
        (site / name).symlink_to(package)
    command = [sys.executable, "-S", "-B", "-P", *map(str, arguments)]
    return subprocess.run(command, env={"PYTHONPATH": site}, capture_output=True, text=True)


def test_the_wheel_is_small(wheel):
    assert wheel.stat().st_size < 5e6


def test_it_segments_with_numpy_and_pillow_alone(site, sample, tmp_path, method):
    (out := tmp_path / "out").mkdir()
    out.chmod(0o777)
    Image.fromarray(sample.image).save(photo := out / "photo.jpg")
    done = bare_python(site, ["numpy", "PIL"], "-c", SEGMENT, photo, method, out)
    assert (done.returncode, done.stderr) == (0, "")
    frozen, compiled = (
        np.asarray(Image.open(out / "mask.png")) != 0,
        lesionfast.segment(photo, method),
    )
    assert jaccard(frozen, compiled.mask) > (0.95 if method == "snake-paper" else 0.999)


def test_auto_needs_no_pillow_for_a_jpeg(site, sample, tmp_path):
    photo = tmp_path / "photo.jpg"
    tags = Image.Exif()
    tags[274] = 6
    Image.fromarray(sample.image).resize((1024, 768)).save(photo, exif=tags)
    code = "import sys, lesionfast; lesionfast.segment(sys.argv[1]).save(sys.argv[2])"
    done = bare_python(site, ["numpy"], "-c", code, photo, tmp_path / "mask.png")
    assert (done.returncode, done.stderr) == (0, "")
    assert np.array_equal(Image.open(tmp_path / "mask.png"), lesionfast.segment(photo).mask)


def test_every_frozen_stage_agrees_with_its_twin(site, photos):
    code = """
import sys, lesionfast.cli
lesionfast.cli.main(standalone_mode=False)
print("numba" in sys.modules)"""
    printed = python(code, "verify", photos / "ISIC_0000001.jpg", PYTHONPATH=site, PYTHONSAFEPATH=1)
    assert printed.count("agrees") > 50
    assert printed.endswith("False")


def test_a_build_for_another_processor_is_refused(site, photos, tmp_path):
    description = site / "lesionfast_kernels/_frozen.json"
    description.write_text(
        json.dumps(json.loads(description.read_text()) | {"extensions": ["AVX1024"]})
    )
    libraries = ["numpy", "PIL", "click", "filelock", "tqdm", "xxhash"]
    words = "-m", "lesionfast", "segment", photos, "-o", tmp_path / "out", "-j", 1
    done = bare_python(site, libraries, *words)
    assert (done.returncode, done.stderr.count("this processor lacks AVX1024")) == (2, 1)
