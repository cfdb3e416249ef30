"""SOURCE arguments."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import click

from filterd.cli.common import with_progress
from filterd.sources import FORMATS, Item, read_source


def source_arguments(command: Callable[..., Any]) -> Callable[..., Any]:
    formats = click.Choice(FORMATS, case_sensitive=False)
    command = click.option("--format", "source_format", type=formats, help="Settles an ambiguous source.")(command)
    return click.argument("sources", metavar="SOURCE...", nargs=-1, required=True)(command)


def read_sources(sources: Sequence[str], source_format: str | None, progress: str = "") -> Iterator[Item]:
    items = (item for source in sources for item in read_source(source, source_format))
    return with_progress(items, progress) if progress else items
