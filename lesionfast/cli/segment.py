import contextlib
import re
import sys
import time
from typing import TYPE_CHECKING, Any

import click

import lesionfast
from lesionfast.cli import options
from lesionfast.core.extras import require
from lesionfast.methods.catalogue import METHOD_NAMES

if TYPE_CHECKING:
    from lesionfast.batch.records import Record
    from lesionfast.batch.run import Summary


def _parse_shard(context: click.Context, option: click.Parameter, text: str) -> tuple[int, int]:
    if not (match := re.fullmatch(r"\s*(\d+)\s*/\s*(\d+)\s*", text)):
        raise click.BadParameter("write it as I/N, with I from 1 to N")
    return int(match[1]), int(match[2])


@click.command("segment")
@click.argument("inputs", nargs=-1, required=True)
@click.option("-o", "--output", required=True, help="The output folder, or its URL.")
@click.option("-m", "--method", help=f"One of {', '.join(METHOD_NAMES)}; first the default.")
@options.settings
@options.workers
@click.option("--device", default="cpu", show_default=True, help="cuda runs auto on a GPU.")
@click.option("--all-lesions", is_flag=True, help="Every lesion, with a row each in lesions.csv.")
@click.option("--overlays", is_flag=True, help="Also draw each outline on its photograph.")
@click.option("--crops", is_flag=True, help="Also cut each lesion out, at full resolution.")
@click.option("--crop-margin", type=float, help="Crops with this margin, a share of the lesion.")
@click.option("--crop-size", type=int, help="Square, upright crops of this side, and their masks.")
@click.option("--crop-format", type=click.Choice(["jpeg", "png"]), help="Crops in this format.")
@click.option("--hair-free", is_flag=True, help="Also write each photograph without its hair.")
@click.option("--coco", is_flag=True, help="Also write coco.json.")
@click.option("--overwrite", is_flag=True, help="Do every image again, even with other parameters.")
@options.tables
@click.option(
    "--shard", default="1/1", callback=_parse_shard, metavar="I/N", help="Do part I of N."
)
@click.option("--scheduler", metavar="ADDRESS", help="Run on this Dask scheduler's workers.")
def command(
    inputs: tuple[str, ...],
    output: str,
    method: str | None,
    settings: tuple[str, ...],
    scheduler: str | None,
    **choices: Any,
) -> None:
    """Write a mask for each photograph in INPUTS: files, folders, globs, lists of paths, URLs, or
    containers (ZIP, tar, HDF5, Parquet).

    Masks go to OUTPUT/masks, and a row per image to OUTPUT/manifest.csv. The same command again
    does only what is missing, failed or changed. If an image fails, the rest go on and the exit
    status is 1.
    """
    for name in ("crop_margin", "crop_size", "crop_format"):
        if choices[name] is None:
            del choices[name]
        else:
            choices["crops"] = True
    began, chosen = time.perf_counter(), options.configure(method, settings)
    with contextlib.ExitStack() as stack:
        client = scheduler and stack.enter_context(require("distributed", "dask").Client(scheduler))
        advance = stack.enter_context(options.progress_bar())

        def report(record: "Record", summary: "Summary") -> None:
            advance("", summary.to_do)
            if record.error:
                options.warn(f"{record.image}: {record.error}")

        summary = lesionfast.segment_files(
            inputs,
            output,
            chosen,
            executor=client,
            on_record=report,
            on_notice=lambda notice: options.warn(str(notice)),
            **choices,
        )
    for reason, count in summary.skipped.items():
        click.echo(f"{count} skipped: {reason}")
    if summary.corrected:
        click.echo(f"{summary.corrected} masks are corrections")
    click.echo(
        f"{summary.segmented} segmented ({summary.flagged} flagged), {summary.failed} failed, "
        f"{summary.already_done} already done, in {time.perf_counter() - began:.1f} s. "
        f"See {output.rstrip('/')}/manifest.csv"
    )
    if summary.failed or any(notice.kind == "not_exported" for notice in summary.notices):
        sys.exit(1)
