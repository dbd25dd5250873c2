"""A comparison's files: the page, its plots, and tables for programs and for papers."""

import base64
import datetime
import json
import math
import platform
import re
from importlib import metadata
from pathlib import Path
from typing import Any

import jinja2

import lesionfast
from lesionfast.comparison.gallery import choose_examples
from lesionfast.comparison.plots import draw_plots
from lesionfast.comparison.results import COLUMNS, FORMAT, Comparison
from lesionfast.comparison.statistics import RESAMPLES
from lesionfast.core.atomic import write_atomic
from lesionfast.datasets.problems import summarise
from lesionfast.files.tables import write_table

_LIBRARIES = ("numpy", "numba", "scipy", "scikit-image", "scikit-learn", "pillow")
_TEX = {letter: f"\\{letter}" for letter in "&%$#_{}"} | {
    "\\": r"\textbackslash{}",
    "^": r"\textasciicircum{}",
    "~": r"\textasciitilde{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
}


def write_report(comparison: Comparison, folder: Path) -> None:
    document = _document(comparison)
    plots = draw_plots(comparison)
    write_table(
        folder / "per-image.csv",
        ("image", "method", *COLUMNS, "error"),
        (
            {"image": image, "method": method, "error": each.failures.get(image)}
            | each.scores[image]
            for image in comparison.images
            for method, each in comparison.outcomes.items()
        ),
    )
    texts = {"results.json": json.dumps(_without_nan(document), indent=1)}
    context = document | {
        "plots": plots,
        "examples": choose_examples(comparison),
        "problem_lines": summarise(comparison.problems),
    }
    templates = _templates()
    for name in ("table.md", "table.tex", "index.html"):
        texts[name] = templates.get_template(name).render(context)
    files = plots | {name: text.encode(errors="backslashreplace") for name, text in texts.items()}
    for name, data in files.items():
        write_atomic(folder / name, data)


def _document(comparison: Comparison) -> dict[str, Any]:
    installed = {each.name.lower(): each.version for each in metadata.distributions()}
    outcomes = comparison.outcomes
    return {
        "format": FORMAT,
        "images": len(comparison.images),
        "methods": {
            method: {
                "scores": {score: estimate._asdict() for score, estimate in scores.items()},
                "gradient_ratios": comparison.gradient_ratios[method],
                "failures": outcomes[method].failures,
                "parameters": comparison.parameters[method],
            }
            for method, scores in comparison.summary.items()
        },
        "tests": [test._asdict() for test in comparison.tests],
        "groups": comparison.groups,
        "problems": [problem._asdict() for problem in comparison.problems],
        "notes": comparison.notes,
        "protocol": {
            "date": datetime.date.today().isoformat(),
            "versions": {"lesionfast": lesionfast.__version__, "Python": platform.python_version()}
            | {name: installed[name] for name in _LIBRARIES if name in installed},
            "system": f"{platform.system()} {platform.machine()}",
            "hardware": sorted(set[str]().union(*(each.machines for each in outcomes.values()))),
            "seed": comparison.seed,
            "resamples": RESAMPLES,
        },
    }


def _without_nan(value: Any) -> Any:
    return json.loads(json.dumps(value), parse_constant=lambda _: None)


def _figure(number: float, digits: int = 3) -> str:
    return "-" if math.isnan(number) else f"{number:.{digits}f}"


def _templates() -> jinja2.Environment:
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__),
        autoescape=jinja2.select_autoescape(),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    templates.filters |= {
        "figure": _figure,
        "chance": lambda number: "<0.001" if number < 0.001 else f"{number:.3f}",
        "base64": lambda data: base64.b64encode(data).decode(),
        "markdown": lambda text: re.sub(
            r"[\\`*_{}\[\]<>|&$~#!:@]", r"\\\g<0>", " ".join(text.split())
        ),
        # The braces keep a leading [ or * from joining the command that ends the row before.
        "tex": lambda text: "{" + " ".join(text.split()).translate(str.maketrans(_TEX)) + "}",
    }
    return templates
