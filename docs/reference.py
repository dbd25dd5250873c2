"""Write the API reference from the docstrings: python docs/reference.py"""

import ast
import importlib
import inspect
import re
from pathlib import Path

import lesionfast
from lesionfast.core.boxes import CROP_MARGIN as MARGIN

PAGE = Path(__file__).with_name("api.md")
_STUB = Path(lesionfast.__file__).with_suffix(".pyi")
_ELSEWHERE = [(".training.run", "train"), (".training.recipe", "Recipe")]


def prose(node):
    """A docstring in Markdown, with NumPy's sections as lists."""
    text = re.sub(r"^(\w+)\n-{4,}\n", r"*\1*\n\n", ast.get_docstring(node) or "", flags=re.M)
    text = re.sub(r"^(\S.*)\n    ", r"- `\1`: ", text, flags=re.M)
    return text.replace("\n    ", "\n  ").replace("``", "`")


def call(node):
    for argument in ast.walk(node.args):
        if isinstance(argument, ast.arg):
            argument.annotation = None
    arguments = re.sub(r"^(self|cls)(, |$)", "", ast.unparse(node.args))
    is_property = any("property" in ast.unparse(each) for each in node.decorator_list)
    return node.name + ("" if is_property else f"({arguments})")


def entry(module, name):
    source = inspect.getsource(importlib.import_module(module, "lesionfast"))
    node = next(each for each in ast.parse(source).body if getattr(each, "name", "") == name)
    yield f"## {'training.' * ((module, name) in _ELSEWHERE)}{name}"
    if isinstance(node, ast.FunctionDef):
        yield f"`{call(node)}`"
    yield prose(node)
    members = node.body if isinstance(node, ast.ClassDef) else []
    fields = [
        ast.unparse(each.target) + (f"={ast.unparse(each.value)}" if each.value else "")
        for each in members
        if isinstance(each, ast.AnnAssign) and "ClassVar" not in ast.unparse(each.annotation)
    ]
    if public := [f"`{each}`" for each in fields if not each.startswith("_")]:
        yield "Fields: " + ", ".join(public)
    # The methods' further members are the steps of their pipelines.
    is_method = ".methods." in module and name != "Landscape"
    yield "\n".join(
        f"- `{call(each)}` {' '.join(prose(each).split())}".replace("__init__", name).rstrip()
        for each in members
        if isinstance(each, ast.FunctionDef)
        and each.name != "of"
        and (
            each.name in ("paper", "prepare")
            if is_method
            else re.fullmatch(r"[^_].*|__(init|call)__", each.name)
        )
    )


def page():
    names = sorted(
        re.findall(r"from (\S+) import (\w+)", _STUB.read_text()), key=lambda each: each[1].lower()
    )
    parts = [
        "# API reference",
        "Every name is `lesionfast.NAME`. `python docs/reference.py` writes this page.",
    ]
    parts += (part for each in names + _ELSEWHERE for part in entry(*each) if part)
    return (
        "\n\n".join(parts).replace("=CROP_MARGIN", "=MARGIN").replace("=MARGIN", f"={MARGIN}")
        + "\n"
    )


if __name__ == "__main__":
    PAGE.write_text(page())
