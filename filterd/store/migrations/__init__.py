"""Schema migrations. Each file in versions/ is frozen once released."""

import fcntl
import os
from pathlib import Path

from alembic import command
from alembic.config import Config
from sqlalchemy import Connection

_ADVISORY_LOCK = 0x66696C74


def upgrade(connection: Connection) -> None:
    """Migrate in one transaction, under a lock, since several processes may start at once."""
    if connection.dialect.name == "sqlite":
        _use_write_ahead_log(connection)
        connection.exec_driver_sql("BEGIN IMMEDIATE")
    else:
        connection.exec_driver_sql(f"SELECT pg_advisory_xact_lock({_ADVISORY_LOCK})")
    settings = Config(attributes={"connection": connection})
    settings.set_main_option("script_location", str(Path(__file__).parent).replace("%", "%%"))
    command.upgrade(settings, "head")
    connection.commit()


def _use_write_ahead_log(connection: Connection) -> None:
    # Two processes that switch at once fail instead of waiting for each other.
    folder = os.open(Path(str(connection.engine.url.database)).parent, os.O_RDONLY)
    try:
        fcntl.flock(folder, fcntl.LOCK_EX)
        connection.exec_driver_sql("PRAGMA journal_mode = WAL")
    finally:
        os.close(folder)
