"""The `filterd` command. Each subcommand's module is imported only when it runs, to keep start-up short."""

import atexit
import contextlib
import errno
import gc
import importlib
import os
import sys
from typing import NoReturn

import click

_COMMANDS = {
    "serve": "Run the filter in the foreground.",
    "doctor": "Test the running set-up, and name each remedy.",
    "check": "Judge mail offline and explain why.",
    "learn": "Record feedback: this is spam, or this is not.",
    "feedback": "List who reported what, or withdraw reports.",
    "retrain": "Train on the feedback, and promote the result if it is no worse.",
    "compare": "Show where filterd and the filter before it disagree.",
    "evaluate": "Compare models on labelled data.",
    "model": "List, show or roll back model versions.",
    "senders": "Allow or block senders, and manage the replied-sender whitelist.",
    "quarantine": "List, show, release or delete diverted mail.",
    "config": "Write, validate or print the configuration.",
    "database": "Back up the store, or copy it to PostgreSQL.",
    "token": "Print a token for the console or the API.",
}
_REMEDIES = {
    **dict.fromkeys((errno.EACCES, errno.EPERM), "run this as the user who owns that folder"),
    **dict.fromkeys((errno.ENOSPC, errno.EDQUOT), "free some space"),
    errno.EROFS: "name a folder that can be written",
}


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _COMMANDS:
            return None
        command: click.Command = importlib.import_module(f"filterd.cli.{cmd_name}").command
        command.help = command.help or _COMMANDS[cmd_name]
        return command

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl(list(_COMMANDS.items()))


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="filterd")
def filterd() -> None:
    """A streaming mail filter: an SMTP proxy with a rule layer and a trained ensemble."""


def _fail(message: str, status: int) -> NoReturn:
    line = "".join(filter(str.isprintable, " ".join(message.split())))
    click.echo(f"filterd: {line}", err=True)
    with contextlib.suppress(OSError):
        sys.stdout.close()  # output that cannot be written would be reported again on the way out
    sys.exit(status)


def main() -> None:
    # The matrices are small: BLAS threads would only cost start-up time, memory and spinning.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Imports make many objects and no garbage; nor is any worth collecting on the way out.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    try:
        sys.exit(filterd.main(standalone_mode=False))
    except click.exceptions.NoArgsIsHelpError as error:
        error.show()
        sys.exit(2)
    except click.UsageError as error:
        usage = f" (see `{error.ctx.command_path} --help`)" if error.ctx else ""
        _fail(error.format_message() + usage, 2)
    except click.Abort:
        _fail("interrupted", 1)
    except Exception as error:
        from filterd.config import ConfigError

        if os.environ.get("FILTERD_DEBUG"):
            raise
        if isinstance(error, MemoryError):
            _fail("out of memory; free some or raise the limit (a retrain needs up to 1 GB), and try again", 1)
        if isinstance(error, OSError) and error.strerror:
            remedy = _REMEDIES.get(error.errno or 0, "correct that and try again")
            _fail(f"{error.filename or 'system error'}: {error.strerror}; {remedy}", 1)
        if isinstance(error, click.ClickException) or type(error).__module__.startswith("filterd."):
            _fail(str(error), 2 if isinstance(error, ConfigError) else 1)
        _fail(f"unexpected {type(error).__name__}: {error}; run with FILTERD_DEBUG=1 and report the traceback", 1)
