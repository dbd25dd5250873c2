"""A comparison's files: the page, its plots, and tables for programs and for papers."""

import base64
import contextlib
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
from lesionfast.comparison.gallery import Gallery
from lesionfast.comparison.plots import draw_plots
from lesionfast.comparison.results import COLUMNS, FORMAT, Comparison
from lesionfast.comparison.statistics import RESAMPLES, SIGNIFICANCE
from lesionfast.comparison.verdict import tests_against_best, verdict
from lesionfast.core.atomic import write_atomic
from lesionfast.datasets.problems import summarise
from lesionfast.evaluation.predictions import PredictionOptions
from lesionfast.files.tables import write_table

_LIBRARIES = ("numpy", "numba", "scipy", "scikit-image", "scikit-learn", "pillow")
#: So many letters fit the table's first column.
_LONGEST_TEX_WORD = 14
_TEX = {letter: f"\\{letter}" for letter in "&%$#_{}"} | {
    "\\": r"\textbackslash{}",
    "^": r"\textasciicircum{}",
    "~": r"\textasciitilde{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
}


def write_report(comparison: Comparison, folder: Path, options: PredictionOptions) -> None:
    """Write the page, the plots and the tables. `options` go into the protocol."""
    document = _document(comparison, options)
    plots = draw_plots(comparison)
    write_table(
        folder / "per-image.csv",
        ("image", "method", *COLUMNS, "error"),
        (
            {"image": image, "method": method, "error": each.failures.get(image)}
            | each.scores.get(image, {})
            for image in comparison.images
            for method, each in comparison.outcomes.items()
        ),
    )
    texts = {"results.json": json.dumps(_without_nan(document), indent=1)}
    against_best = tests_against_best(comparison)
    context = document | {
        "plots": plots,
        "gallery": Gallery(comparison),
        "unlike_best": {name for name, test in against_best.items() if test.is_significant},
        "problem_lines": summarise(comparison.problems),
    }
    templates = _templates()
    for name in ("table.md", "table.tex", "index.html"):
        texts[name] = templates.get_template(name).render(context)
    files = plots | {name: text.encode(errors="backslashreplace") for name, text in texts.items()}
    for name, data in files.items():
        write_atomic(folder / name, data)


def _document(comparison: Comparison, options: PredictionOptions) -> dict[str, Any]:
    outcomes = comparison.outcomes
    return {
        "format": FORMAT,
        "images": len(comparison.images),
        "verdict": verdict(comparison),
        "methods": {
            method: {
                "scores": {score: estimate._asdict() for score, estimate in scores.items()},
                "gradient_ratios": comparison.gradient_ratios[method],
                "failures": outcomes[method].failures,
                "parameters": comparison.parameters[method],
            }
            for method, scores in comparison.summary.items()
        },
        "failed_methods": comparison.failed_methods,
        "tests": [test._asdict() for test in comparison.tests],
        "groups": comparison.groups,
        "problems": [problem._asdict() for problem in comparison.problems],
        "notes": comparison.notes,
        "protocol": {
            "date": datetime.date.today().isoformat(),
            "versions": _versions(),
            "system": f"{platform.system()} {platform.machine()}",
            "hardware": sorted(set[str]().union(*(each.machines for each in outcomes.values()))),
            "seed": comparison.seed,
            "resamples": RESAMPLES,
            "significance": SIGNIFICANCE,
            "resize": options.resize,
            "threshold": options.threshold,
        },
    }


def _versions() -> dict[str, str]:
    versions = {"lesionfast": lesionfast.__version__, "Python": platform.python_version()}
    for name in _LIBRARIES:
        with contextlib.suppress(metadata.PackageNotFoundError):
            versions[name] = metadata.version(name)
    return versions


def _tex(text: str) -> str:
    """As a group, so that a leading [ or * never joins a command. Long words may break."""
    letters = (_TEX.get(letter, letter) for letter in " ".join(text.split()))
    pieces = []
    unbroken = 0
    for letter in letters:
        unbroken = 0 if letter in " -" else unbroken + 1
        if unbroken > _LONGEST_TEX_WORD:
            pieces.append(r"\allowbreak{}")
            unbroken = 1
        pieces.append(letter)
    return "{" + "".join(pieces) + "}"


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
        "tex": _tex,
    }
    return templates
