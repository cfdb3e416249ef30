import logging
from collections import Counter
from collections.abc import Iterable
from pathlib import Path

import click
from pydantic import TypeAdapter, ValidationError

from filterd.cli.common import address, config_option, json_option, print_json, printable
from filterd.config import find_config
from filterd.config.transport import Endpoint, NextHop
from filterd.config.values import Address
from filterd.doctor.result import EXIT_STATUS, CheckResult, exit_status

_COLOURS = {"ok": "green", "note": "cyan", "warning": "yellow", "failed": "red"}
_INDENT = 21


def _recipient(text: str) -> str:
    try:
        return TypeAdapter[str](Address).validate_python(address(text))
    except ValidationError:
        raise ValueError("write the address of one of your mailboxes, such as user@example.org") from None


def _mail_server(text: str) -> Endpoint:
    try:
        return TypeAdapter[Endpoint](NextHop).validate_python(f"smtp://{text.strip().removeprefix('smtp://')}")
    except ValidationError:
        raise ValueError("write your mail server's host and port, such as 127.0.0.1:25") from None


@click.command("doctor")
@click.argument("recipient", type=_recipient, required=False, metavar="[ADDRESS]")
@click.option("--via", type=_mail_server, metavar="HOST:PORT", help="Send the messages to this mail server instead.")
@click.option("-q", "--quiet", is_flag=True, help="Print only warnings and failures, the worst first.")
@json_option
@config_option
def command(recipient: str | None, via: Endpoint | None, quiet: bool, as_json: bool, config_file: Path | None) -> int:
    """Test the running set-up, and name each remedy.

    With an ADDRESS, also send it a good and a GTUBE message through each inbound listener, and say where they went.
    The exit status is 0 if all is well, 1 after a warning and 2 after a failure.
    """
    from filterd.doctor.checks import run_checks

    if via and not recipient:
        raise click.UsageError("--via needs an ADDRESS to send to")
    logging.disable()  # what the daemon's code would log, the results say
    found: Iterable[CheckResult] = run_checks(find_config(config_file), recipient or "", via)
    if quiet:  # a monitor shows the first line
        found = sorted(found, key=lambda result: -EXIT_STATUS[result.status])
    results = []
    for result in found:
        results.append(result)
        if not quiet or EXIT_STATUS[result.status]:
            (_print_record if as_json else _print_lines)(result)
    if not as_json:
        counts = Counter(result.status for result in results)
        troubles = f"Failures: {counts['failed']}. Warnings: {counts['warning']}."
        click.echo(troubles if exit_status(results) else "All is well.")
    return exit_status(results)


def _print_record(result: CheckResult) -> None:
    print_json(result._asdict())


def _print_lines(result: CheckResult) -> None:
    status = click.style(result.status.ljust(7), _COLOURS[result.status])
    click.echo(f"{status} {result.check:12} {printable(result.detail)}")
    if result.remedy:
        click.echo(f"{'':{_INDENT}}-> {printable(result.remedy)}")
