import json
import sys
from pathlib import Path

import click

import lesionfast
from lesionfast.cli import options


@click.command("evaluate")
@click.argument("masks", type=options.EXISTING_FOLDER)
@click.argument("truth", type=options.EXISTING_FOLDER)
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
@options.workers
def command(
    masks: Path, truth: Path, as_json: bool, table: Path | None, borders: bool, workers: int | None
) -> None:
    """Score MASKS, the output of `segment` or any folder of masks, against TRUTH.

    Truth files pair by name: NAME_segmentation, NAME_lesion or NAME. Whatever cannot be scored is
    named, and then the exit status is 1.
    """
    if table and (table.suffix.lower() != ".csv" or table.name == "manifest.csv"):
        raise click.BadParameter("give a .csv file other than a manifest", param_hint="--csv")
    evaluation = lesionfast.evaluate(masks, truth, borders=borders, workers=workers)
    for problem in evaluation.problems:
        options.warn(f"{problem.name} {problem.detail}")
    if table:
        evaluation.to_csv(table)
    summary = evaluation.summary()
    if as_json:
        problems = [problem._asdict() for problem in evaluation.problems]
        click.echo(json.dumps(summary | {"problems": problems}, indent=2))
    else:
        for name, value in summary.items():
            text = "-" if value is None else f"{value:.4f}" if isinstance(value, float) else value
            click.echo(f"{name:<24}{text:>10}")
    if any(problem.kind not in ("failed", "grey") for problem in evaluation.problems):
        sys.exit(1)
