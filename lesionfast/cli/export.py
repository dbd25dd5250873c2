import sys
from typing import Any

import click

import lesionfast
from lesionfast.cli import options


@click.command("export")
@click.argument("run")
@click.option(
    "--to", type=click.Choice(["coco", "yolo", "labelme"]), default="coco", show_default=True
)
@click.option("-o", "--output", required=True, help="A JSON file for coco, and else a folder.")
@click.option(
    "--tolerance",
    type=float,
    metavar="PIXELS",
    help="How far a polygon may be from its mask.  [default: 0.3% of the lesion's size]",
)
@click.option("--overwrite", is_flag=True, help="Replace files that someone made or changed.")
@options.workers
def command(run: str, output: str, **choices: Any) -> None:
    """Write the masks of RUN, an output folder of `segment`, as polygons.

    Corrections are included, and rejected masks are left out. So is an image that has no mask, and
    the exit status is then 1.
    """
    written = lesionfast.export(run, output, **choices)
    for image, cause in written.failures.items():
        options.warn(f"{image} is left out: {cause}")
    click.echo(
        f"{written.lesions} lesions in {written.images} images, without "
        f"{written.rejected} rejected and {len(written.failures)} failed. "
        f"See {options.printable(output)}"
    )
    if written.failures:
        sys.exit(1)
