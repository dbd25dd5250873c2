"""The `lesionfast` command. Each command imports its work when it runs, so help is instant."""

import sys
import warnings
from typing import Any

import click

import lesionfast
from lesionfast.cli import compare, demo, embed, evaluate, export, review, segment, train, verify
from lesionfast.core.errors import LesionfastError
from lesionfast.core.extras import advice


class _Commands(click.Group):
    def main(self, *args: Any, **options: Any) -> Any:
        # On Windows, Click would expand even quoted globs, and so name each mask as an input.
        return super().main(*args, **{"windows_expand_args": False, **options})

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except BrokenPipeError:
            raise  # Click ends quietly when the reader of a pipe has left.
        except (LesionfastError, OSError, ModuleNotFoundError) as error:
            cause = advice(str(error.name)) if isinstance(error, ModuleNotFoundError) else error
            click.echo(f"Error: {cause}", err=True)
            sys.exit(2)


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(lesionfast.__version__, prog_name="lesionfast")
def main() -> None:
    """Outline skin lesions in photographs. For research, not diagnosis."""
    warnings.filterwarnings("ignore", module="PIL")  # Damaged files are reported by name instead.


for module in (segment, export, evaluate, compare, review, verify, train, demo):
    main.add_command(module.command)
for command in (embed.freeze, embed.onnx, embed.warmup, embed.info):
    main.add_command(command)
