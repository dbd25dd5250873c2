"""The frozen wheel: the same Python, with every kernel compiled ahead of time."""

import re
import shutil
import subprocess
import sys
import sysconfig
import tempfile
from importlib import metadata
from pathlib import Path

from lesionfast.core import machine
from lesionfast.core.errors import LesionfastError
from lesionfast.core.extras import require
from lesionfast.network.weights import ROUNDED, load_weights

#: Segmenting in Python needs the first two alone. The command needs the rest.
_KEPT = ("numpy", "pillow", "click", "filelock", "joblib", "tqdm", "xxhash")
#: Dependencies that the wheel installs only with an extra.
_EXTRAS = {"chardet": "lists", "clevercsv": "lists"}


def freeze(folder: Path, processor: str) -> Path:
    """Build a wheel for this platform and Python, and return its file."""
    if machine.frozen_build():
        raise LesionfastError("this install is frozen already; build from an ordinary one")
    require("setuptools", "freeze")
    wheelfile = require("wheel.wheelfile", "freeze")
    installed = metadata.distribution("lesionfast")
    # The local version keeps pip from taking an ordinary install, or another build, for this one.
    version = f"{installed.version}+{processor.replace('-', '.')}"
    target = folder / f"lesionfast-{version}-{_tag()}.whl"
    with tempfile.TemporaryDirectory() as scratch:
        ignored = shutil.ignore_patterns("__pycache__")
        for package in (Path(__file__).parents[1], machine.KERNEL_FOLDER):
            shutil.copytree(package, Path(scratch, package.name), ignore=ignored)
        load_weights().save_rounded(Path(scratch, "lesionfast", ROUNDED.name))
        _compile(Path(scratch, machine.KERNEL_FOLDER.name), processor)
        _write_description(Path(scratch, f"lesionfast-{version}.dist-info"), installed, version)
        folder.mkdir(parents=True, exist_ok=True)
        with wheelfile.WheelFile(target, "w") as wheel:
            wheel.write_files(scratch)
    return target


def _write_description(folder: Path, installed: metadata.Distribution, version: str) -> None:
    files = {
        "METADATA": _metadata(installed, version),
        "WHEEL": f"Wheel-Version: 1.0\nRoot-Is-Purelib: false\nTag: {_tag()}\n",
        "entry_points.txt": installed.read_text("entry_points.txt"),
        "LICENSE": installed.read_text("licenses/LICENSE"),
    }
    folder.mkdir()
    for name, text in files.items():
        (folder / name).write_text(text or "")


def _compile(folder: Path, processor: str) -> None:
    command = [sys.executable, "-P", "-m", "lesionfast_kernels.ahead_of_time", folder, processor]
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True)
    if done.returncode:
        raise LesionfastError(
            "the build failed. It needs a C and a C++ compiler, Python's headers, and the Numba "
            f"that pip install '.[freeze]' brings:\n{done.stderr[-2000:]}"
        )


def _tag() -> str:
    python = "cp{}{}".format(*sys.version_info)
    system = re.sub(r"[-.]", "_", sysconfig.get_platform())
    return f"{python}-{python}{getattr(sys, 'abiflags', '')}-{system}"


def _metadata(installed: metadata.Distribution, version: str) -> str:
    lines = ["Metadata-Version: 2.1", "Name: lesionfast", f"Version: {version}"]
    lines += [f"Summary: {installed.metadata['Summary']}"]
    lines += [f"Provides-Extra: {extra}" for extra in sorted(set(_EXTRAS.values()))]
    for requirement in (each for each in installed.requires or () if ";" not in each):
        name = re.split(r"[<>=]", requirement)[0]
        if name in _KEPT:
            lines.append(f"Requires-Dist: {requirement}")
        elif name in _EXTRAS:
            lines.append(f"Requires-Dist: {requirement}; extra == '{_EXTRAS[name]}'")
    return "\n".join(lines) + "\n"
