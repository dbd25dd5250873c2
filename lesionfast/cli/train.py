from pathlib import Path

import click

from lesionfast.cli import options


@click.command("train")
@click.argument("images", type=options.EXISTING_FOLDER)
@click.argument("masks", type=options.EXISTING_FOLDER)
@click.option("-o", "--output", required=True, type=options.NEW_FOLDER, help="The model's folder.")
@click.option("--start", type=options.EXISTING, help="Weights to fine-tune.  [default: shipped]")
@click.option("--from-scratch", is_flag=True, help="Start from random weights instead.")
@click.option("--device", default="cpu", show_default=True, help="A PyTorch device, such as cuda.")
@options.settings
def command(
    images: Path,
    masks: Path,
    output: Path,
    start: Path | None,
    from_scratch: bool,
    device: str,
    settings: tuple[str, ...],
) -> None:
    """Train the network of `auto` on IMAGES and their MASKS, which pair by name.

    The same command again resumes after the last finished epoch. --set takes epochs, batch_size,
    learning_rate, weight_decay, holdout, seed, augment and bfloat16.
    """
    from lesionfast.network.weights import SHIPPED
    from lesionfast.training import Recipe, train

    if start and from_scratch:
        raise click.UsageError("give --start or --from-scratch, not both")
    recipe = Recipe().with_settings(options.parse_settings(settings))
    weights = train(
        images,
        masks,
        output,
        recipe,
        start=None if from_scratch else start or SHIPPED,
        device=device,
        on_epoch=lambda epoch: click.echo(
            f"epoch {epoch.number}/{recipe.epochs}: loss {epoch.loss:.4f}, "
            f"holdout Jaccard {epoch.holdout_jaccard:.4f}"
        ),
    )
    click.echo(f"Use it with: lesionfast segment ... --set weights={weights}")
