import shutil
from concurrent.futures import ThreadPoolExecutor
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
def package(tmp_path, monkeypatch):
    monkeypatch.delenv("NUMBA_CACHE_DIR", raising=False)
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


def test_a_baked_cache_is_used_where_nothing_is_writable(package):
    python(ASK, PYTHONPATH=package.parent)
    read_only = """
import sys
def refuse(event, arguments):
    if event == "os.mkdir" or (event == "open" and "w" in (arguments[1] or "")):
        raise OSError(30, "Read-only file system")
sys.addaudithook(refuse)"""
    moved = package.parent.rename(package.parent.with_name(f"{package.parent.name}-moved"))
    assert python(read_only + ASK, PYTHONPATH=moved) == "1 cached"


def test_another_processor_or_a_damaged_file_compiles_anew(package):
    python(ASK, PYTHONPATH=package.parent)
    (stored,) = package.glob("__pycache__/*/caller_answer")
    stored.write_bytes(stored.read_bytes().replace(b"ELF", b"\0\0\0"))
    generic = {"NUMBA_CPU_NAME": "generic"}
    answers = [python(ASK, PYTHONPATH=package.parent, **each) for each in ({}, generic, {})]
    assert answers == ["1 compiled", "1 compiled", "1 cached"]


def test_processes_that_start_cold_together(package):
    with ThreadPoolExecutor(4) as threads:
        answers = list(threads.map(lambda _: python(ASK, PYTHONPATH=package.parent), range(4)))
    assert {answer[0] for answer in answers} == {"1"}
    assert python(ASK, PYTHONPATH=package.parent) == "1 cached"


def test_a_first_run_says_that_it_compiles(package):
    code = "import sys; sys.stderr = sys.stdout" + ASK
    assert python(code, PYTHONPATH=package.parent).startswith("lesionfast is compiling")
    assert python(code, PYTHONPATH=package.parent) == "1 cached"


def test_warmup_and_info(run):
    count = run("warmup").stdout.split()[1]
    assert int(count) > 40
    assert f"{count} of {count} kernels" in run("info").stdout
