import time
from collections.abc import Callable, Iterable, Sequence
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Any, get_args

import click

from filterd.cli.common import address, config_option, configured, json_option, print_json, print_listing, printable
from filterd.config.times import local_time, read_time
from filterd.mail.addresses import user_key
from filterd.store import Database, held_search, quarantine
from filterd.store.held_search import Filter, Order

if TYPE_CHECKING:
    from filterd.quarantine.bulk import Action

command = click.Group("quarantine")

_FILTERS = (
    click.option(
        "--search", "words", default="", metavar="TEXT", help="An address, a name, a subject, a rule or an id."
    ),
    click.option("--recipient", "--to", default="", type=address, metavar="TEXT", help="An address, or part of it."),
    click.option(
        "--sender", "--from", default="", type=address, metavar="TEXT", help="The envelope's or From's, or part."
    ),
    click.option("--since", type=read_time, metavar="DATE", help="Such as 2027-01-31 or 2027-01-31T09:00."),
    click.option("--before", type=read_time, metavar="DATE"),
    click.option("--min-score", type=float, metavar="SCORE"),
    click.option("--max-score", type=float, metavar="SCORE"),
)
_TARGETS = (
    click.argument("ids", metavar="[ID]...", nargs=-1),
    click.option("--all", "all_matching", is_flag=True, help="In place of ids: all that match the other options."),
    click.option("--yes", is_flag=True, help="Do not ask before acting on --all."),
    *_FILTERS,
)


def _taking(parameters: Iterable[Callable[..., Any]]) -> Callable[..., Any]:
    def decorate(function: Callable[..., Any]) -> Callable[..., Any]:
        for parameter in reversed([*parameters, config_option]):
            function = parameter(function)
        return function

    return decorate


@command.command("list")
@click.option("--sort", type=click.Choice(get_args(Order)), default="newest", help="The last two go by score.")
@click.option("--count", is_flag=True, help="Print only how many messages match.")
@json_option
@_taking(_FILTERS)
def list_held(sort: Order, count: bool, as_json: bool, config_file: Path | None, **terms: Any) -> None:
    """List held mail."""
    database = Database.of(configured(config_file))
    choice = held_search.choose(Filter(**terms))
    if count:
        click.echo(held_search.count(database, choice))
        return
    messages = held_search.read(database, held_search.find_ids(database, choice, sort))
    print_listing(map(_record, messages), ("id", "time", "score", "sender", "recipients", "subject"), as_json)


@command.command()
@click.argument("id")
@click.option("--raw", is_flag=True, help="Print the message's own bytes, for a file or a pipe.")
@json_option
@config_option
def show(id: str, raw: bool, as_json: bool, config_file: Path | None) -> None:
    """Show a held message as text, with its envelope and why it was held."""
    from filterd.mail import parse

    held, content = quarantine.fetch(Database.of(configured(config_file)), id)
    if raw:
        click.echo(content, nl=False)
    elif as_json:
        print_json(_record(held) | {"text": parse(content).text})
    else:
        record = _record(held) | {"recipients": ", ".join(held.recipients), "score": f"{held.mildest.score:.1f}"}
        lines = [f"{name + ':':12}{value}" for name, value in record.items() if name not in ("reasons", "copies")]
        lines += [f"  {points:+6.1f}  {name}  {detail}" for name, points, detail in held.mildest.reasons]
        click.echo("\n".join(map(printable, [*lines, "", *parse(content).text.strip().splitlines()])))


@command.command()
@click.option("--learn/--no-learn", default=True, help="Whether the release counts as a ham report. Default: it does.")
@_taking(_TARGETS)
def release(learn: bool, **given: Any) -> None:
    """Deliver held mail, unflagged. With --recipient, only that user's copy, as their report."""
    _act("release", teach=learn, **given)


@command.command()
@click.option("--spam", is_flag=True, help="Also report it as spam.")
@_taking(_TARGETS)
def delete(spam: bool, **given: Any) -> None:
    """Delete held mail for good. With --recipient, only that user's copy."""
    _act("report" if spam else "delete", **given)


def _act(
    action: "Action",
    ids: Sequence[str],
    all_matching: bool,
    yes: bool,
    config_file: Path | None,
    teach: bool = True,
    **terms: Any,
) -> None:
    from filterd.quarantine.bulk import act_on

    if bool(ids) == all_matching:
        raise click.UsageError("give either ids or --all")
    database = Database.of(config := configured(config_file))
    choice = held_search.choose(Filter(**terms))
    if all_matching:
        if not (ids := held_search.find_ids(database, choice)):
            click.echo("No held mail matches.")
        elif not yes:
            click.confirm(f"{'Release' if action == 'release' else 'Delete'} the {len(ids)} that match?", abort=True)
    failures: dict[str, None] = {}
    for done, text in chain.from_iterable(act_on(database, config, action, ids, choice, teach=teach)):
        if done:
            click.echo(printable(text))
        else:
            failures[text] = None
    if failures:
        raise click.ClickException("; ".join(failures))


@command.command()
@click.option(
    "--recipient", "--to", type=address, metavar="ADDRESS", help="Send this user a list of all their held mail."
)
@config_option
def digest(recipient: str | None, config_file: Path | None) -> None:
    """Send each user a digest of what is new, without waiting for its time."""
    from filterd.quarantine.digest import send_digest, send_digests

    database = Database.of(config := configured(config_file))
    if recipient:
        ids = held_search.find_ids(database, held_search.owned_by(user := user_key(recipient)))
        sent = list(filter(None, [send_digest(database, config, user, ids)]))
    else:
        sent = list(send_digests(config, time.time()))
    click.echo(f"Digests sent: {sum(each.reply.ok for each in sent)}.")
    if failures := [f"{each.user} ({each.reply})" for each in sent if not each.reply.ok]:
        raise click.ClickException(f"the next hop did not take the digest for {'; '.join(failures)}")


@command.command("end-links")
@config_option
def end_links(config_file: Path | None) -> None:
    """Make the links in every digest so far stop working."""
    from filterd.quarantine.links import renew_secret

    renew_secret(Database.of(configured(config_file)))
    click.echo("The links in earlier digests no longer work.")


def _record(held: quarantine.Held) -> dict[str, Any]:
    return {
        "id": held.id,
        "time": local_time(held.time),
        "sender": held.sender,
        "recipients": held.recipients,
        "author": held.author,
        "subject": held.subject,
        **_verdict(held.mildest),
        "size": held.size,
        "copies": [{"recipient": copy.recipient, **_verdict(copy)} for copy in held.copies],
    }


def _verdict(copy: quarantine.HeldCopy) -> dict[str, Any]:
    reasons = [dict(zip(("name", "points", "detail"), reason, strict=True)) for reason in copy.reasons]
    return {"score": copy.score, "reasons": reasons}
