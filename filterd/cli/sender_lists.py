"""`filterd senders allow`, `block` and `remove`."""

import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from filterd.cli.common import address, config_option, configured
from filterd.config.values import address_or_domain
from filterd.feedback.list_edits import allowing_caveat, check_blockable, read_entry
from filterd.store import Database, lists


def _user(text: str) -> str:
    if "@" not in (user := address_or_domain(address(text))):
        raise ValueError(f"{text!r} is not an address; write the one at which that user gets mail, or use --domain")
    return user


def _domain(text: str) -> str:
    if "@" in (domain := address_or_domain(text)):
        raise ValueError(f"{text!r} is an address; use --user")
    return domain


def _scope_options(command: Callable[..., Any]) -> Callable[..., Any]:
    command = click.option("--domain", type=_domain, metavar="DOMAIN", help="The list of that domain's users.")(command)
    return click.option("--user", type=_user, metavar="ADDRESS", help="That user's own list.")(command)


_entries_argument = click.argument("entries", metavar="ENTRY...", type=read_entry, nargs=-1, required=True)


def _scope(user: str | None, domain: str | None) -> str:
    if user and domain:
        raise click.UsageError("give only one of --user and --domain")
    return user or domain or ""


def _add(database: Database, action: str, entries: tuple[str, ...], scope: str) -> None:
    lists.add_entries(database, [lists.Listed(scope, entry, action, time.time()) for entry in entries])
    click.echo(f"{action.title()}ed {', '.join(entries)} for {scope or 'the whole site'}.")


@click.command()
@_entries_argument
@_scope_options
@config_option
def allow(entries: tuple[str, ...], user: str | None, domain: str | None, config_file: Path | None) -> None:
    """Let through mail from an address, a domain or a client network. Default: for the whole site."""
    config = configured(config_file)
    _add(Database.of(config), "allow", entries, _scope(user, domain))
    if caveat := allowing_caveat(config, entries):
        click.echo(caveat)


@click.command()
@_entries_argument
@_scope_options
@config_option
def block(entries: tuple[str, ...], user: str | None, domain: str | None, config_file: Path | None) -> None:
    """Treat mail from an address or a domain as spam. Default: for the whole site."""
    try:
        check_blockable(entries)
    except ValueError as error:
        raise click.UsageError(str(error)) from None
    _add(Database.of(configured(config_file)), "block", entries, _scope(user, domain))


@click.command()
@_entries_argument
@_scope_options
@config_option
def remove(entries: tuple[str, ...], user: str | None, domain: str | None, config_file: Path | None) -> None:
    """Take entries off an allow or block list. Default: the site's."""
    scope = _scope(user, domain)
    removed, owner = (
        lists.remove_entries(Database.of(configured(config_file)), scope, list(entries)),
        scope or "the site",
    )
    if removed:
        click.echo(f"Removed {', '.join(removed)} from the lists of {owner}.")
    if missing := [entry for entry in entries if entry not in removed]:
        raise click.ClickException(f"the lists of {owner} do not have {', '.join(missing)}; see `filterd senders list`")


COMMANDS = (allow, block, remove)
