import pkgutil
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

import lesionfast
from lesionfast.cli import options
from lesionfast.core.errors import ParameterError

if TYPE_CHECKING:
    from lesionfast.batch.records import Record
    from lesionfast.batch.run import Summary
    from lesionfast.comparison.results import Comparison

_MOST_FAILURES_NAMED = 10


@click.command("compare")
@click.argument("photos", nargs=-1, required=True)
@click.argument("truth")
@click.option("-o", "--output", required=True, type=options.NEW_FOLDER, help="The report's folder.")
@click.option(
    "-m", "--method", "names", multiple=True, help="A method or baseline, default, all or none."
)
@click.option("--masks", multiple=True, metavar="[LABEL=]FOLDER", help="Masks made elsewhere.")
@click.option(
    "--function",
    "functions",
    multiple=True,
    metavar="[LABEL=]FILE.py:NAME",
    help="From RGB to a mask.",
)
@click.option(
    "--grid", "--set", multiple=True, metavar="NAME=A,B,...", help="Values of a parameter."
)
@click.option("--metadata", type=options.EXISTING, help="A CSV table with a row per image.")
@click.option(
    "--by", multiple=True, metavar="COLUMN", help="Group by this.  [default: all that suit]"
)
@options.predictions
@options.truth
@options.tables
@click.option("--seed", default=0, show_default=True, help="The seed of the bootstrap intervals.")
@click.option(
    "-j", "--workers", default=1, show_default=True, help="With more, times are under load."
)
@click.option("--overwrite", is_flag=True, help="Run everything again.")
def command(
    photos: tuple[str, ...],
    truth: str,
    output: Path,
    names: tuple[str, ...],
    masks: tuple[str, ...],
    functions: tuple[str, ...],
    grid: tuple[str, ...],
    **choices: Any,
) -> None:
    """Run methods on PHOTOS, score them against TRUTH, and write OUTPUT/index.html.

    By default it runs every method and the cheap baselines: otsu, kmeans, fcm, prepared-otsu, ht,
    km, sffcm and intensity-snake. The other is chan-vese. -m, --masks, --function, --grid and --by
    may be repeated. The same command again does only what is new, failed or changed. The exit
    status is 1 if a method failed on an image, or an image could not be scored.
    """
    axes = dict[str, list[str]]()
    for assignment in grid:
        for name, values in options.parse_settings([assignment]).items():
            axes.setdefault(name, []).extend(value.strip() for value in values.split(","))
    with options.progress_bar() as advance:

        def report(method: str, record: "Record", summary: "Summary") -> None:
            advance(method, summary.to_do)

        methods = _entries(names, masks, functions)
        comparison = lesionfast.compare(
            photos, truth, output, methods, grid=axes, on_record=report, **choices
        )
    is_clean = _print(comparison, output)
    click.echo(f"See {output / 'index.html'}")
    if not is_clean:
        sys.exit(1)


def _entries(
    names: tuple[str, ...], masks: tuple[str, ...], functions: tuple[str, ...]
) -> dict[str, Any]:
    from lesionfast.comparison.contenders import DEFAULT_NAMES, NAMED, label_of

    sets = {"default": DEFAULT_NAMES, "all": tuple(NAMED), "none": ()}
    entries: dict[str, Any] = {
        each: each for name in names or ["default"] for each in sets.get(name, [name])
    }
    for texts, load in ((masks, _load_folder), (functions, _load_function)):
        for text in texts:
            is_labelled = "=" in text and not Path(text).exists()
            label, target = text.split("=", 1) if is_labelled else ("", text)
            entry = load(target)
            label = label or label_of(entry)
            if entries.setdefault(label, entry) is not entry:
                raise ParameterError(f"two methods are called {label!r}; write LABEL={target}")
    return entries


def _load_folder(name: str) -> Path:
    folder = Path(name).expanduser()
    if not folder.exists():
        raise ParameterError(f"{name} is no folder or container")
    return folder


def _load_function(target: str) -> Any:
    file, _, name = target.rpartition(":")
    sys.path.insert(0, str(Path(file).parent.absolute()))  # As if Python ran it there.
    try:
        return pkgutil.resolve_name(f"{Path(file).stem}:{name}" if file.endswith(".py") else target)
    except Exception as error:
        raise ParameterError(
            f"cannot load {target} as FILE.py:NAME or MODULE:NAME: {error!r}"
        ) from error


def _print(comparison: "Comparison", output: Path) -> bool:
    """Print the main table, and return whether every method ran on every image."""
    from lesionfast.comparison.verdict import verdict
    from lesionfast.datasets.problems import HARMLESS

    options.warn_of(comparison.problems, f"{output / 'results.json'} names every file")
    for note in comparison.notes:
        options.warn(note)
    width = max(map(len, comparison.outcomes)) + 2
    click.echo(f"{'':<{width}}Jaccard  95% interval    median ms  failures")
    for method, scores in comparison.summary.items():
        jaccard = scores["jaccard"]
        failures = comparison.outcomes[method].failures
        for image, cause in list(failures.items())[:_MOST_FAILURES_NAMED]:
            options.warn(f"{method} failed on {image}: {cause}")
        time = f"{1000 * scores['seconds'].median:.1f}" if scores["seconds"].images else "-"
        click.echo(
            f"{options.printable(method):<{width}}{jaccard.mean:7.3f}  {jaccard.low:.3f} to "
            f"{jaccard.high:.3f}{time:>11}{len(failures):>10}"
        )
    for method, cause in comparison.failed_methods.items():
        options.warn(f"{method} failed on every image, and has no score: {cause}")
    for sentence in verdict(comparison):
        click.echo(options.printable(sentence))
    unscored = any(problem.kind not in {*HARMLESS, "no_mask"} for problem in comparison.problems)
    return not unscored and not any(each.failures for each in comparison.outcomes.values())
