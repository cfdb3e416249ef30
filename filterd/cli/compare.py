from pathlib import Path

import click

from filterd.cli.common import config_option, configured, json_option, print_json, print_listing
from filterd.config.times import local_time
from filterd.store import Database, history, mail_counts
from filterd.store.history_entry import AGREEMENTS, grouped

_COLUMNS = ("id", "time", "score", "reasons", "author", "subject")


@click.command("compare")
@click.option("--limit", type=click.IntRange(1, 10_000), default=20, help="Messages of each kind to list. Default: 20.")
@json_option
@config_option
def command(limit: int, as_json: bool, config_file: Path | None) -> None:
    database = Database.of(configured(config_file))
    if not (counts := mail_counts.totals(database, "day", "", 0)["agreement"]):
        raise click.ClickException(
            "no mail has been compared; set `compare: true`, and run filterd after the other filter"
        )
    disputed = {
        kind: [
            {"id": entry.id, "time": local_time(entry.time), "score": entry.score, "recipients": recipients}
            | {"reasons": [reason[0] for reason in entry.reasons], "author": entry.author, "subject": entry.subject}
            for entry, recipients in grouped(history.search(database, "", kind, None, limit))
        ]
        for kind in AGREEMENTS[2:]
    }
    if as_json:
        print_json({"counts": {kind: counts[kind] for kind in AGREEMENTS}, "messages": disputed})
        return
    for kind in AGREEMENTS:
        click.echo(f"{kind.capitalize():24}{counts[kind]:9,}{counts[kind] / counts.total():8.1%}")
    for kind, records in disputed.items():
        if records:
            click.echo(f"\nThe latest that {kind}:")
            print_listing(records, _COLUMNS, as_json=False)
