from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from filterd.cli.common import config_option, configured, json_option, print_listing
from filterd.config.times import local_time, read_time
from filterd.store import Database, labels

command = click.Group("feedback")


def _choosing(command: Callable[..., Any]) -> Callable[..., Any]:
    user = click.option(
        "--user", "reporter", type=labels.read_reporter, metavar="ADDRESS", help="Whose reports, or `operator`."
    )
    since = click.option("--since", type=read_time, metavar="DATE", help="Such as 2027-01-31 or 2027-01-31T09:00.")
    before = click.option("--before", type=read_time, metavar="DATE", help="Up to that time, and not including it.")
    return user(since(before(command)))


@command.command("list")
@_choosing
@json_option
@config_option
def list_reports(as_json: bool, config_file: Path | None, **terms: Any) -> None:
    """List the reports, oldest first, and how far each reaches."""
    found = labels.read_labels(Database.of(configured(config_file)), labels.chosen_by(**terms))
    print_listing(map(_record, found), ("time", "user", "label", "reach", "via", "author", "subject"), as_json)


@command.command()
@_choosing
@config_option
def forget(config_file: Path | None, **terms: Any) -> None:
    """Withdraw the reports that `filterd feedback list` shows with the same options."""
    if not (chosen := labels.chosen_by(**terms)):
        raise click.UsageError("say which reports, with --user, --since or --before")
    count = labels.forget_chosen(Database.of(configured(config_file)), chosen)
    click.echo(f"Forgot {count} {'report' if count == 1 else 'reports'}.")


def _record(label: labels.StoredLabel) -> dict[str, Any]:
    author, subject = label.summary
    return {
        "id": label.id,
        "time": local_time(label.labelled_at),
        "user": label.reporter or labels.OPERATOR,
        "label": "spam" if label.spam else "ham",
        "reach": label.reach.name.lower(),
        "via": label.via,
        "author": author,
        "subject": subject,
    }
