import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from lesionfast.cli import options

if TYPE_CHECKING:
    from lesionfast.datasets.problems import Problem


@click.command("train")
@click.argument("images")
@click.argument("masks")
@click.option("-o", "--output", required=True, type=options.NEW_FOLDER, help="The model's folder.")
@click.option("--start", type=options.EXISTING, help="Weights to fine-tune.  [default: shipped]")
@click.option("--from-scratch", is_flag=True, help="Start from random weights instead.")
@click.option("--device", default="cpu", show_default=True, help="A PyTorch device, such as cuda.")
@options.truth
@options.tables
@options.settings
def command(
    images: str,
    masks: str,
    output: Path,
    start: Path | None,
    from_scratch: bool,
    settings: tuple[str, ...],
    **choices: Any,
) -> None:
    """Train the network of `auto` on those IMAGES that have MASKS, which pair by name.

    A fine-tuning keeps only what helps on unseen images, be it a margin or nothing.

    Both may be one folder. The same command again resumes after the last finished epoch. --set
    takes epochs, batch_size, learning_rate, weight_decay, holdout, seed, augment and bfloat16. The
    exit status is 1 if an image was left out because its mask is in doubt.
    """
    from lesionfast.datasets.problems import HARMLESS
    from lesionfast.network.weights import SHIPPED
    from lesionfast.training import Recipe, train

    if start and from_scratch:
        raise click.UsageError("give --start or --from-scratch, not both")
    recipe = Recipe().with_settings(options.parse_settings(settings))
    kinds = set[str]()

    def report_pairs(count: int, problems: list["Problem"]) -> None:
        kinds.update(problem.kind for problem in problems)
        options.warn_of(problems, f"{output / 'summary.json'} will name every file")
        without_masks = sum(problem.kind == "no_truth" for problem in problems)
        click.echo(f"Using {count} photographs with masks; {without_masks} have none")

    weights = train(
        images,
        masks,
        output,
        recipe,
        start=None if from_scratch else start or SHIPPED,
        on_pairs=report_pairs,
        on_epoch=lambda epoch: click.echo(
            f"epoch {epoch.number}/{recipe.epochs}: loss {epoch.loss:.4f}, "
            f"holdout Jaccard {epoch.holdout_jaccard:.4f}"
        ),
        on_choice=lambda choice: click.echo(choice.describe()),
        on_holdout=lambda scores: click.echo(scores.describe()),
        **choices,
    )
    click.echo(f"Use it with: lesionfast segment ... --set weights={weights}")
    if kinds - HARMLESS - {"no_truth", "no_mask"}:
        sys.exit(1)
