import json
import sys
from pathlib import Path
from typing import Any

import click

import lesionfast
from lesionfast.cli import options


@click.command("evaluate")
@click.argument("masks", type=options.EXISTING)
@click.argument("truth")
@click.option("--json", "as_json", is_flag=True, help="Print the summary and problems as JSON.")
@click.option(
    "--csv",
    "table",
    type=click.Path(dir_okay=False, path_type=Path),
    help="Write each image's scores to this .csv file.",
)
@click.option(
    "--borders/--no-borders", default=True, help="Without the scores of borders it is much quicker."
)
@options.predictions
@options.truth
@options.workers
def command(masks: Path, truth: str, as_json: bool, table: Path | None, **choices: Any) -> None:
    """Score MASKS, the output of `segment` or any folder of masks, against TRUTH.

    TRUTH is a folder, a container or a quoted glob, which may hold the photographs too, or a COCO
    file. A truth file is named after its image, as NAME.png, NAME_mask.png or LabelMe's NAME.json
    are. The exit status is 1 if an image failed or a file could not be scored.
    """
    from lesionfast.datasets.problems import HARMLESS

    if table and (table.suffix.lower() != ".csv" or table.name == "manifest.csv"):
        raise click.BadParameter("give a .csv file other than a manifest", param_hint="--csv")
    evaluation = lesionfast.evaluate(masks, truth, **choices)
    options.warn_of(evaluation.problems, "The JSON of --json names every file")
    if table:
        evaluation.to_csv(table)
    summary = evaluation.summary()
    if as_json:
        problems = [problem._asdict() for problem in evaluation.problems]
        click.echo(json.dumps(summary | {"problems": problems}, indent=2))
    else:
        for name, value in summary.items():
            click.echo(f"{name:<24}{_figure(value):>10}")
    if any(problem.kind not in HARMLESS for problem in evaluation.problems):
        sys.exit(1)


def _figure(value: float | None) -> str:
    if value is None:
        return "-"
    return f"{value:.4f}" if isinstance(value, float) else str(value)
