import shutil
from pathlib import Path

import pytest

import lesionfast_kernels
from tests.helpers import python

CALLER = """
from lesionfast_kernels.compiler import kernel
from lesionfast_kernels.callee import constant
@kernel
def answer(offset: int) -> int:
    return constant() + offset
"""
CALLEE = "from lesionfast_kernels.compiler import inline\n@inline\ndef constant(): return {}\n"
ASK = """
from lesionfast_kernels.caller import answer
print(answer(0), "cached" if answer.compiled.stats.cache_hits else "compiled")
"""


@pytest.fixture
def package(tmp_path):
    copy = tmp_path / "lesionfast_kernels"
    ignore = shutil.ignore_patterns("__pycache__")
    shutil.copytree(Path(lesionfast_kernels.__file__).parent, copy, ignore=ignore)
    (copy / "caller.py").write_text(CALLER)
    (copy / "callee.py").write_text(CALLEE.format(1))
    return copy


def test_a_change_in_another_file_renews_the_cache(package):
    assert python(ASK, PYTHONPATH=package.parent) == "1 compiled"
    assert python(ASK, PYTHONPATH=package.parent) == "1 cached"
    (package / "callee.py").write_text(CALLEE.format(22))
    assert python(ASK, PYTHONPATH=package.parent) == "22 compiled"


def test_kernels_run_where_no_folder_is_writable(package):
    (blocked := package / "__pycache__").touch()  # A file in the folder's place stops root too.
    nowhere = dict.fromkeys(["HOME", "XDG_CACHE_HOME", "NUMBA_CACHE_DIR"], blocked)
    assert python(ASK, PYTHONPATH=package.parent, **nowhere) == "1 compiled"
