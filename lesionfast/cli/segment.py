import sys
import time
from pathlib import Path

import click

from lesionfast.cli import options


@click.command("segment")
@click.argument("inputs", nargs=-1, required=True, type=options.EXISTING)
@click.option("-o", "--output", required=True, type=options.NEW_FOLDER, help="The output folder.")
@click.option("-m", "--method", help=f"One of {options.METHOD_NAMES}; the first is the default.")
@options.settings
@options.workers
@click.option("--overlays", is_flag=True, help="Also draw each outline on its photograph.")
@click.option("--overwrite", is_flag=True, help="Discard the folder's earlier results first.")
def command(
    inputs: tuple[Path, ...],
    output: Path,
    method: str | None,
    settings: tuple[str, ...],
    workers: int | None,
    overlays: bool,
    overwrite: bool,
) -> None:
    """Write a mask for each photograph in INPUTS, which are files and folders.

    Masks go to OUTPUT/masks, and a row per image to OUTPUT/manifest.csv. If an image fails, the
    rest go on and the exit status is 1.
    """
    from lesionfast.batch.folder import RunFolder
    from lesionfast.batch.inputs import find_inputs
    from lesionfast.batch.run import Run

    began = time.perf_counter()
    run = Run(RunFolder(output), options.configure(method, settings), overlays)
    jobs = find_inputs(inputs, run.folder.own_folders)
    run.folder.claim(run.method, overwrite)
    failed = flagged = 0
    for record in options.progress(run.process_all(jobs, workers), len(jobs)):
        flagged += bool(record.flags)
        if record.error:
            failed += 1
            options.warn(f"{record.image}: {record.error}")
    click.echo(
        f"{len(jobs) - failed} segmented ({flagged} flagged), {failed} failed, "
        f"in {time.perf_counter() - began:.1f} s. See {output / 'manifest.csv'}"
    )
    if failed:
        sys.exit(1)
