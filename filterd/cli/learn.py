from collections.abc import Iterable, Iterator
from pathlib import Path

import click

from filterd.cli.common import address, config_option, configured
from filterd.cli.reading import read_sources, source_arguments
from filterd.sources import Item


@click.command("learn")
@source_arguments
@click.option("--spam", is_flag=True, help="It is all spam.")
@click.option("--ham", is_flag=True, help="It is all legitimate.")
@click.option("--forget", "forgetting", is_flag=True, help="Undo the reports of these messages.")
@click.option(
    "--user", type=address, metavar="ADDRESS", help="Whose report it is. Default: the operator's, for the whole site."
)
@config_option
def command(
    sources: tuple[str, ...],
    source_format: str | None,
    spam: bool,
    ham: bool,
    forgetting: bool,
    user: str | None,
    config_file: Path | None,
) -> None:
    """Record feedback. Without --spam, --ham or --forget, the source's own labels are used."""
    if spam + ham + forgetting > 1:
        raise click.UsageError("give only one of --spam, --ham and --forget")
    if user is not None and not user:
        raise click.UsageError("--user takes the address at which that user gets mail, such as user@example.org")
    from filterd.feedback.learn import Via, forget, learn
    from filterd.store import Database

    config = configured(config_file)
    database, items = Database.of(config), read_sources(sources, source_format, "Learning")
    if forgetting:
        click.echo(f"Forgot {forget(database, config, (item.data for item in items), user or '')} messages.")
        return
    skipped: list[str] = []
    labelled = _labelled(items, spam if spam or ham else None, skipped)
    tally = learn(database, config, labelled, Via.COMMAND if spam or ham else Via.IMPORT, user or "")
    why, remedy = ("in other folders", "name its folder") if spam or ham else ("without a label", "say --spam or --ham")
    if skipped and not (tally.spam or tally.ham or tally.known):
        raise click.UsageError(f"found only mail {why}, such as {skipped[0]}; {remedy}")
    click.echo(tally.describe(config) + (f" Skipped {len(skipped)} {why}." if skipped else ""))


def _labelled(items: Iterable[Item], flag: bool | None, skipped: list[str]) -> Iterator[tuple[bytes, bool]]:
    for item in items:
        # A flag speaks for the folder that was named: --ham on a Maildir must not reach its .Junk.
        spam = item.spam if flag is None else None if item.in_subfolder and item.spam != flag else flag
        if spam is None:
            skipped.append(item.name)
        else:
            yield item.data, spam
