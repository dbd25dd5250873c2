"""What several commands share."""

import contextlib
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import click

from lesionfast.core.errors import ParameterError
from lesionfast.methods.catalogue import resolve

if TYPE_CHECKING:
    from lesionfast.datasets.problems import Problem
    from lesionfast.methods.base import Method

_Item = TypeVar("_Item")
_Command = TypeVar("_Command", bound=Callable[..., Any])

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
    "-j",
    "--workers",
    type=click.IntRange(1, 1024),
    help="Images at once.  [default: the usable CPUs]",
)

_TRUTH_OPTIONS = (
    click.option(
        "--truth-pattern",
        metavar="PATTERN",
        help="How the truth is named, such as 'expert/{id}_drawn' or 'img{id}=gt{id}'.",
    ),
    click.option(
        "--lesion-value",
        metavar="VALUE",
        help="The lesion's label or colour in the truth, such as 2, black or nevus.",
    ),
    click.option(
        "--truth-orientation",
        type=click.Choice(["stored", "upright"]),
        help="On which view of a turned photograph its truth was drawn.",
    ),
)


def tables(command: _Command) -> _Command:
    """Add the options that find the photographs of a list or a table."""
    column = click.option(
        "--column", help="The column of a table that lists or holds the images, if several do."
    )
    root = click.option("--root", help="The folder that a list's ids or paths are below.")
    return column(root(command))


def truth(command: _Command) -> _Command:
    """Add the options that settle what truth files leave unclear."""
    for option in reversed(_TRUTH_OPTIONS):
        command = option(command)
    return command


def predictions(command: _Command) -> _Command:
    """Add the options that make masks of other people's predictions."""
    resize = click.option(
        "--resize", is_flag=True, help="Score predictions of another size at the truth's size."
    )
    threshold = click.option(
        "--threshold",
        default=0.5,
        show_default=True,
        help="In probability maps, the lesion is above this.",
    )
    return resize(threshold(command))


def configure(name: str | None, assignments: Iterable[str]) -> "Method":
    """The named method with the values of `--set`."""
    return resolve(name).with_settings(parse_settings(assignments))


def parse_settings(assignments: Iterable[str]) -> dict[str, str]:
    values = {}
    for assignment in assignments:
        parameter, equals, value = assignment.partition("=")
        if not equals:
            raise ParameterError(f"write a parameter as NAME=VALUE, not {assignment!r}")
        values[parameter.strip().replace("-", "_")] = value
    return values


def progress(items: Sequence[_Item]) -> Iterator[_Item]:
    with progress_bar() as advance:
        for item in items:
            yield item
            advance("", len(items))


@contextlib.contextmanager
def progress_bar() -> Iterator[Callable[[str, int], object]]:
    """A function that counts one of a task's images, on standard error if that is a terminal."""
    if not sys.stderr.isatty():
        yield lambda task, total: None
        return
    from tqdm import tqdm

    def advance(task: str, total: int) -> None:
        if (bar.desc, bar.total) != (printable(task), total):
            bar.desc = printable(task)
            bar.reset(total)
        bar.update()

    with tqdm(unit="image", leave=False) as bar:
        yield advance


def warn(message: str) -> None:
    """A line on standard error that does not tear the progress bar."""
    from tqdm import tqdm

    with tqdm.external_write_mode():
        click.echo(printable(message), err=True)


def warn_of(problems: Sequence["Problem"], full_list: str) -> None:
    """Sum up the problems, and say where all of them are if some go unnamed."""
    from lesionfast.datasets.problems import summarise

    for line in summarise(problems, full_list):
        warn(line)


def printable(text: str) -> str:
    """File names may hold anything, but a terminal must not obey them."""
    return "".join(letter if letter.isprintable() else ascii(letter)[1:-1] for letter in text)
