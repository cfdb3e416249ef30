"""Small values that workers need not follow: IMAP cursors, running totals, when a job last ran."""

from typing import Any

from sqlalchemy import Connection, select

from filterd.store.database import upsert
from filterd.store.tables import notes


def read_note(connection: Connection, key: str) -> Any:
    return connection.scalar(select(notes.c.value).where(notes.c.key == key))


def write_note(connection: Connection, key: str, value: Any) -> None:
    upsert(connection, notes, [{"key": key, "value": value}])
