import ast
import sys
from pathlib import Path

import pytest

from tests.helpers import python

ROOT = Path(__file__).parent.parent
LAYERS = [
    "reference",
    "core",
    "files",
    "ops",
    "network",
    "samples",
    "methods",
    "datasets",
    "segmentation",
    "frames",
    "batch",
    "evaluation",
    "comparison",
    "review",
    "adapters",
    "verification",
    "tensors",
    "runs",
    "training",
    "deploy",
    "cli",
    "__main__",
    "__init__",
]
CALL_KERNELS = ("core", "files", "ops", "network", "methods")


def imports(path):
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.Import):
            yield from (alias.name.split(".") for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            assert not node.level, f"{path} has a relative import"
            yield from ([*node.module.split("."), alias.name] for alias in node.names)


@pytest.mark.parametrize(
    "layer",
    sorted(p for p in (ROOT / "lesionfast").glob("[!_]*") if p.suffix in ("", ".py")),
    ids=lambda p: p.stem,
)
def test_imports_point_one_way(layer):
    for path in [layer] if layer.suffix == ".py" else layer.rglob("*.py"):
        for package, *inner in imports(path):
            if package == "lesionfast" and inner:
                assert LAYERS.index(inner[0]) <= LAYERS.index(layer.stem), (path, inner)
                assert inner[0] != "reference" or layer.stem in ("reference", "verification"), path
            assert package != "lesionfast_kernels" or layer.stem in CALL_KERNELS, path
            assert package not in ("numba", "cv2"), path
            assert package != "torch" or layer.stem in ("tensors", "training"), path


def test_kernels_import_only_numpy_and_numba():
    allowed = {"numpy", "numba", "llvmlite", "lesionfast_kernels", *sys.stdlib_module_names}
    for path in (ROOT / "kernels").rglob("*.py"):
        assert {name[0] for name in imports(path)} <= allowed, path


def test_help_loads_no_heavy_library():
    code = """
import sys, lesionfast.cli
lesionfast.cli.main(["segment", "--help"], standalone_mode=False)
print(sorted({"numba", "numpy", "scipy"} & set(sys.modules)))"""
    assert python(code).endswith("[]")


def test_importing_compiles_nothing():
    code = """
import lesionfast
import sys
from lesionfast_kernels.compiler import KERNELS
[getattr(lesionfast, name) for name in lesionfast.__all__]
print(len(KERNELS) > 0, "numba" in sys.modules)"""
    assert python(code) == "True False"
