"""Imports point one way, between packages and between modules, however they are written."""

import ast
import graphlib
import re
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
    "result",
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

SOURCES = {
    ".".join(path.relative_to(base).with_suffix("").parts).removesuffix(".__init__"): path
    for base, package in ((ROOT, "lesionfast"), (ROOT / "kernels", "lesionfast_kernels"))
    for path in sorted((base / package).rglob("*.py"))
}
STUB = (ROOT / "lesionfast/__init__.pyi").read_text()
HOMES = {name: f"lesionfast{home}" for home, name in re.findall(r"from (\S+) import (\w+)", STUB)}

#: The only modules that may import by a computed name, and what they load that way.
LOADERS = {
    "lesionfast": "the public names",
    "lesionfast.cli": "the commands",
    "lesionfast.core.extras": "optional libraries",
    "lesionfast.files.pillow": "a private copy of Pillow's modules",
    "lesionfast.cli.compare": "the user's own functions",
    "lesionfast_kernels.compiler": "the kernels and their code generators",
    "lesionfast_kernels.frozen": "the frozen extension",
}
PUBLIC_NUMBA = {"types", "extending", "config", "njit", "typeof", "from_dtype", "__version__"}


def imported(source):
    """Every dotted name that the code imports: at the top, in a function, for types or by text."""
    for node in ast.walk(ast.parse(source)):
        match node:
            case ast.Import():
                yield from (alias.name for alias in node.names)
            case ast.ImportFrom():
                assert not node.level, "imports are absolute"
                yield from (f"{node.module}.{alias.name}" for alias in node.names)
            case ast.Attribute(value=ast.Name(id="lesionfast" | "numba" as package)):
                yield f"{package}.{node.attr}"
            case ast.Call(args=[ast.Constant(value=str(name)), *_]) if is_loader(node, "require"):
                yield name


def is_loader(node, *others):
    called = isinstance(node, ast.Call) and ast.unparse(node.func).split(".")[-1]
    return called in ("import_module", "__import__", "resolve_name", "run_module", *others)


def module_of(name):
    """The module of ours that a dotted name is, or is defined in; None for other libraries."""
    name = HOMES.get(name.removeprefix("lesionfast."), name) if "." in name else name
    while name and name not in SOURCES:
        name = name.rpartition(".")[0]
    return name or None


def layer_of(module):
    return module.split(".")[1] if module.startswith("lesionfast.") else None


IMPORTS = {module: set(imported(path.read_text("utf-8"))) for module, path in SOURCES.items()}


@pytest.mark.parametrize("layer", sorted(set(map(layer_of, SOURCES)) - {None}))
def test_imports_point_one_way(layer):
    for module in (each for each in SOURCES if layer_of(each) == layer):
        for name in IMPORTS[module]:
            package = name.split(".")[0]
            target = layer_of(module_of(name) or "")
            if target:
                assert LAYERS.index(target) <= LAYERS.index(layer), (module, name)
            assert target != "reference" or layer in ("reference", "verification"), module
            assert package != "lesionfast_kernels" or layer in CALL_KERNELS, module
            assert package not in ("numba", "cv2"), module
            assert package != "torch" or layer in ("tensors", "training"), module


def test_no_modules_import_each_other_in_a_circle():
    graph = {module: set(map(module_of, names)) - {module} for module, names in IMPORTS.items()}
    graphlib.TopologicalSorter(graph).prepare()  # Its error lists the circle.


@pytest.mark.parametrize(
    "source",
    [
        "if TYPE_CHECKING:\n    from lesionfast.methods.snake.method import Snake",
        "def late():\n    from lesionfast.methods.snake import method",
        "importlib.import_module('lesionfast.methods.snake.method')",
        "lesionfast.Snake()",
        "from lesionfast import Snake",
    ],
)
def test_hidden_imports_are_seen(source):
    assert "lesionfast.methods.snake.method" in map(module_of, imported(source))


def test_only_the_loaders_import_by_a_computed_name():
    for module, path in SOURCES.items():
        for node in ast.walk(ast.parse(path.read_text("utf-8"))):
            is_computed = is_loader(node) and not isinstance(node.args[0], ast.Constant)
            looks_up = isinstance(node, ast.Call) and "getattr(lesionfast," in ast.unparse(node)
            assert module in LOADERS or not (is_computed or looks_up), (module, node.lineno)


def test_kernels_import_only_numpy_and_numba():
    allowed = {"numpy", "numba", "llvmlite", "lesionfast_kernels", *sys.stdlib_module_names}
    for module in (each for each in SOURCES if each.startswith("lesionfast_kernels")):
        assert {name.split(".")[0] for name in IMPORTS[module]} <= allowed, module


def test_one_module_uses_numba_s_private_names():
    users = {
        module
        for module, names in IMPORTS.items()
        for name in names
        if name.startswith("numba.") and name.split(".")[1] not in PUBLIC_NUMBA
    }
    assert users == {"lesionfast_kernels.numba_internals"}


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
