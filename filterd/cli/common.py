"""What the subcommands share: options and output."""

import contextlib
import json
import sys
from collections.abc import Callable, Generator, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, TypeVar

import click

from filterd.config import Config, find_config, load_config
from filterd.config.values import pasted_address

T = TypeVar("T")

address = pasted_address  # an option's type
config_option = click.option(
    "-c", "--config", "config_file", type=click.Path(path_type=Path), metavar="FILE", help="The configuration file."
)
json_option = click.option("--json", "as_json", is_flag=True, help="Print one JSON object a line.")


def configured(path: Path | None) -> Config:
    return load_config(find_config(path))


def printable(text: object) -> str:
    """Text from mail, with everything that could steer a terminal replaced."""
    return "".join(character if character.isprintable() else " " for character in str(text))


def print_json(record: Mapping[str, Any]) -> None:
    click.echo(json.dumps(record))


def print_listing(records: Iterable[Mapping[str, Any]], columns: Sequence[str], as_json: bool) -> None:
    if as_json:
        for record in records:
            print_json(record)
        return
    rows = [[column.upper() for column in columns]]
    rows += [[_cell(record[column]) for column in columns] for record in records]
    widths = [max(len(row[n]) for row in rows) for n in range(len(columns))]
    for row in rows:
        click.echo("  ".join(cell.ljust(width) for cell, width in zip(row, widths, strict=True)).rstrip())


def _cell(value: object) -> str:
    if isinstance(value, float):
        return f"{value:.1f}"
    return printable(", ".join(value) if isinstance(value, list) else value)


def with_progress(items: Iterable[T], description: str, total: int | None = None) -> Iterator[T]:
    """Pass `items` through, with a progress bar if standard error is a terminal."""
    if not sys.stderr.isatty():
        return iter(items)
    # The bar must be gone before an error is printed, even one raised by whoever takes the items.
    return click.get_current_context().with_resource(contextlib.closing(_with_bar(items, description, total)))


def _with_bar(items: Iterable[T], description: str, total: int | None) -> Generator[T]:
    from rich.console import Console
    from rich.progress import MofNCompleteColumn, Progress

    columns = (*Progress.get_default_columns()[:2], MofNCompleteColumn())
    with Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False) as progress:
        yield from progress.track(items, total=total, description=description)


@contextlib.contextmanager
def with_status(first: str) -> Iterator[Callable[[str], None]]:
    """Yield a function that names the step under way, shown if standard error is a terminal."""
    if not sys.stderr.isatty():
        yield lambda _: None
        return
    from rich.console import Console

    with Console(stderr=True).status(first) as status:
        yield status.update
