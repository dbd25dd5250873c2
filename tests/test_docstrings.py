"""Every public name is fully documented, and every example in a docstring runs."""

import ast
import doctest
import importlib
import re
from pathlib import Path

import pytest

from lesionfast.core.errors import MissingExtraError
from tests import public

ROOT = Path(__file__).parents[1]
PUBLIC = public.public_names() | public.returned_types()
WITH_EXAMPLES = [
    ".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__")
    for path in sorted((ROOT / "lesionfast").rglob("*.py"))
    if ">>> " in path.read_text("utf-8")
]


def arguments(function):
    given = function.args
    listed = [*given.args, given.vararg, *given.kwonlyargs, given.kwarg]
    return [each.arg for each in listed if each and each.arg not in ("self", "cls")]


def gaps(node, names, *, needs_example):
    """What a docstring lacks: its summary, an argument's or a field's entry, or a section."""
    sections = public.sections(node)
    entries = sections.get("Parameters", "") + "\n" + sections.get("Attributes", "")
    described = re.findall(r"\w+", " ".join(re.findall(r"^[^\s:][^:\n]*", entries, re.M)))
    missing = [f"an entry for {name}" for name in names if name not in described]
    if not sections[""]:
        missing.append("a summary")
    if needs_example and ">>> " not in sections.get("Examples", ""):
        missing.append("Examples")
    if isinstance(node, ast.FunctionDef) and ast.unparse(node.returns) != "None":
        # A member's summary may say all that there is to say of its result.
        is_simple = not names and not needs_example
        if not is_simple and not {"Returns", "Yields"} & set(sections):
            missing.append("Returns")
    return [f"{node.name} lacks {each}" for each in missing]


@pytest.mark.parametrize("name", PUBLIC)
def test_a_public_name_is_fully_documented(name):
    definition = PUBLIC[name]
    node = definition.node
    if isinstance(node, ast.FunctionDef):
        missing = gaps(node, arguments(node), needs_example=True)
    else:
        fields = [field.target.id for _, field in definition.fields]
        names = arguments(definition.constructor) if definition.constructor else fields
        missing = gaps(node, names, needs_example=True)
        for member in definition.members:
            missing += gaps(member, arguments(member), needs_example=False)
    assert not missing, f"in {definition.module}: {'; '.join(missing)}"


@pytest.mark.parametrize("name", WITH_EXAMPLES)
def test_examples_run(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    try:
        module = importlib.import_module(name)
    except MissingExtraError as error:
        pytest.skip(str(error))
    names = {each.node.name for each in PUBLIC.values() if each.module == name}
    report = []
    runner = doctest.DocTestRunner(optionflags=doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE)
    for test in doctest.DocTestFinder().find(module):
        if test.name.removeprefix(f"{name}.").split(".")[0] in names:
            test.globs = {"__name__": "__main__"}  # It must run as a user would paste it.
        runner.run(test, out=report.append)
    assert not runner.failures, "".join(report)
    assert runner.tries
