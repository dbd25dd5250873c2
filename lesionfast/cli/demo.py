import io
from pathlib import Path

import click

import lesionfast
from lesionfast.cli import options, segment
from lesionfast.core.errors import FolderError


@click.command("demo")
@click.option(
    "-o", "--output", default="lesionfast-demo", show_default=True, type=options.NEW_FOLDER
)
@click.pass_context
def command(context: click.Context, output: Path) -> None:
    """Draw sample lesions, segment them, and show where the overlays are."""
    from PIL import Image

    from lesionfast.core.atomic import write_atomic
    from lesionfast.core.outline import Outline
    from lesionfast.files.masks import encode_mask
    from lesionfast.samples import SAMPLES, draw_lesion

    marker = output / ".lesionfast-demo"
    if output.exists() and any(output.iterdir()) and not marker.exists():
        raise FolderError(f"{output} is not empty; choose another folder with -o")
    write_atomic(marker, b"")
    for seed, (name, traits) in enumerate(SAMPLES.items()):
        image, mask = draw_lesion(seed, **traits)
        Image.fromarray(image).save(file := io.BytesIO(), "JPEG", quality=92)
        write_atomic(output / "images" / f"{name}.jpg", file.getvalue())
        truth = encode_mask(Outline.from_mask(mask))
        write_atomic(output / "truth" / f"{name}_segmentation.png", truth)
    context.invoke(
        segment.command,
        inputs=(output / "images",),
        output=str(output),
        shard=(1, 1),
        overlays=True,
        overwrite=True,
    )
    for name, scores in lesionfast.evaluate(output, output / "truth", borders=False).scores.items():
        click.echo(options.printable(f"  {name:<18} Jaccard {scores.jaccard:.2f}"))
    click.echo(f"The overlays are in {output / 'overlays'}")
