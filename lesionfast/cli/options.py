"""What several commands share."""

from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from lesionfast.errors import ParameterError
from lesionfast.methods.catalogue import resolve

if TYPE_CHECKING:
    from lesionfast.methods.base import Method


EXISTING = click.Path(exists=True, path_type=Path)
EXISTING_FOLDER = click.Path(exists=True, file_okay=False, path_type=Path)
NEW_FOLDER = click.Path(file_okay=False, path_type=Path)

settings = click.option(
    "--set",
    "settings",
    multiple=True,
    metavar="NAME=VALUE",
    help="Change a parameter. May be repeated.",
)
workers = click.option(
    "-j", "--workers", type=click.IntRange(1, 1024), help="Threads.  [default: the usable CPUs]"
)


def configure(name: str | None, assignments: Iterable[str]) -> "Method":
    """The named method with the values of `--set`."""
    return resolve(name).with_settings(parse_settings(assignments))


def parse_settings(assignments: Iterable[str]) -> dict[str, str]:
    values = {}
    for assignment in assignments:
        parameter, equals, value = assignment.partition("=")
        if not equals:
            raise ParameterError(f"--set takes NAME=VALUE, not {assignment!r}")
        values[parameter.strip().replace("-", "_")] = value
    return values


def progress(items: Iterable[Any] | None, total: int | None) -> Any:
    """A bar on standard error, if that is a terminal."""
    from tqdm import tqdm

    return tqdm(items, total=total, unit="image", leave=False, disable=None)


def warn(message: str) -> None:
    """A line on standard error that does not tear the progress bar."""
    from tqdm import tqdm

    with tqdm.external_write_mode():
        click.echo(printable(message), err=True)


def printable(text: str) -> str:
    """File names may hold anything, but a terminal must not obey them."""
    return "".join(letter if letter.isprintable() else ascii(letter)[1:-1] for letter in text)
