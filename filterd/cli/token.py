from pathlib import Path

import click

from filterd.cli.common import config_option, configured
from filterd.web.tokens import SCOPES, create_token, read_token


@click.command("token")
@click.argument("scope", type=click.Choice(SCOPES), default="admin")
@click.option("--new", is_flag=True, help="Replace the token. The old one stops working at once.")
@config_option
def command(scope: str, new: bool, config_file: Path | None) -> None:
    """Print a token. `admin`, the default, opens everything; `learn` and `check` open one API call each."""
    config = configured(config_file)
    create_token(config, scope, replace=new)
    click.echo(read_token(config, scope))
