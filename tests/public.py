"""The public names, found in the source without importing it.

They are what `lesionfast` exports, a few names in its modules, and every class of ours that those
return or hold.
"""

import ast
import functools
import re
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).parents[1]

#: Public names that are not `lesionfast.NAME`, and the modules that define them.
IN_MODULES = {
    "samples.draw_lesion": "lesionfast.samples",
    "training.Recipe": "lesionfast.training.recipe",
    "training.train": "lesionfast.training.run",
}
#: The public members of a method's parameters. The others are the steps of its pipeline.
PARAMETER_MEMBERS = ("paper", "prepare", "settings", "with_settings")
#: Classes that reach users, but whose other members serve the methods.
ONLY_MEMBERS = {"Outline": ()}


class Definition(NamedTuple):
    """A function, class or constant at the top of a module."""

    module: str
    node: ast.stmt

    @property
    def bases(self):
        found = (find(self.module, ast.unparse(base)) for base in getattr(self.node, "bases", ()))
        return [base for base in found if base]

    @property
    def lineage(self):
        """This class and its ancestors within lesionfast, nearest first, each once."""
        ancestors = [ancestor for base in self.bases for ancestor in base.lineage]
        return [self, *reversed(dict.fromkeys(reversed(ancestors)))]

    @property
    def fields(self):
        """The public fields, with the inherited ones, each with the class that declares it."""
        return [
            (owner, field)
            for owner in reversed(self.lineage)
            for field in owner.node.body
            if isinstance(field, ast.AnnAssign)
            and not field.target.id.startswith("_")
            and "ClassVar" not in ast.unparse(field.annotation)
        ]

    @property
    def members(self):
        """The public methods and properties."""
        functions = [each for each in self.node.body if isinstance(each, ast.FunctionDef)]
        names = ONLY_MEMBERS.get(self.node.name)
        if any(each.node.name == "Parameters" for each in self.lineage):
            names = PARAMETER_MEMBERS
            if self.node.name == "Method":  # It stands for all that inherit these.
                functions = self.bases[0].members
        if names is not None:
            return [each for each in functions if each.name in names]
        return [each for each in functions if re.fullmatch(r"[^_].*|__call__", each.name)]

    @property
    def constructor(self):
        return next((each for each in self.node.body if _name(each) == "__init__"), None)


def _name(node):
    if isinstance(node, ast.Assign):
        return ast.unparse(node.targets[0])
    return getattr(node, "name", None)


@functools.cache
def _tree(module):
    path = ROOT / module.replace(".", "/")
    source = path / "__init__.py" if path.is_dir() else path.with_suffix(".py")
    return ast.parse(source.read_text("utf-8"))


def find(module, name):
    """What a name means in a module, if lesionfast defines it."""
    for node in _tree(module).body:
        if _name(node) == name:
            return Definition(module, node)
    for node in ast.walk(_tree(module)):
        is_ours = isinstance(node, ast.ImportFrom) and node.module.startswith("lesionfast.")
        if is_ours and name in [alias.name for alias in node.names]:
            return find(node.module, name)
    return None


def _returned_classes(definition):
    module, node = definition
    if isinstance(node, ast.FunctionDef):
        annotations = [(module, node.returns)]
    else:
        annotations = [(module, member.returns) for member in definition.members]
        annotations += [(owner.module, field.annotation) for owner, field in definition.fields]
    for home, annotation in annotations:
        for name in re.findall(r"\w+", ast.unparse(annotation)):
            found = find(home, name)
            if found and isinstance(found.node, ast.ClassDef):
                yield found


def public_names():
    """What can be imported under a documented name."""
    stub = (ROOT / "lesionfast/__init__.pyi").read_text()
    homes = {
        name: f"lesionfast{home}" for home, name in re.findall(r"from (\S+) import (\w+)", stub)
    }
    return {name: find(home, name.split(".")[-1]) for name, home in (homes | IN_MODULES).items()}


def returned_types():
    """The further classes that public names return or hold. Their bases are documented in them."""
    known = list(public_names().values())
    public_count = len(known)
    covered = {base for definition in known for base in definition.lineage}
    for definition in known:  # The list grows on the way.
        for found in _returned_classes(definition):
            if found not in covered and found.node.name != "Range":
                known.append(found)
                covered.add(found)
    return {definition.node.name: definition for definition in known[public_count:]}


def sections(node):
    """A NumPy-style docstring by heading. The text before the first is under ""."""
    parts = re.split(r"^([A-Z][\w ]*)\n-{3,}\n", ast.get_docstring(node) or "", flags=re.M)
    return dict(zip(["", *parts[1::2]], map(str.strip, parts[::2]), strict=True))
