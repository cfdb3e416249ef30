"""Allow and block lists. Nothing is derived from an entry, so it is kept as the fact itself."""

import time
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from sqlalchemy import select

from filterd.store.changes import Kind, changing, look_up
from filterd.store.database import Database
from filterd.store.tables import facts


class Listed(NamedTuple):
    scope: str  # whose list it is: a user, a domain, or "" for the site
    entry: str  # an address, a domain or a network
    action: str  # allow or block
    added_at: float


def split_key(key: str) -> tuple[str, str]:
    """The scope and the entry. Neither can hold a space."""
    scope, _, entry = key.partition(" ")
    return scope, entry


def add_entries(database: Database, entries: list[Listed]) -> None:
    with changing(database) as log:
        for scope, entry, *value in entries:
            log.publish(Kind.LISTED, f"{scope} {entry}", value)


def remove_entries(database: Database, scope: str, entries: list[str]) -> list[str]:
    """Returns those that were on the list."""
    with changing(database) as log:
        found = look_up(log.connection, Kind.LISTED, [f"{scope} {entry}" for entry in entries])
        for key in found:
            log.retract(Kind.LISTED, key)
    return [split_key(key)[1] for key in found]


def set_entry(database: Database, scope: str, entry: str, action: str) -> str:
    """`action` is allow, block or remove. Returns the one that would undo it."""
    with changing(database) as log:
        before = look_up(log.connection, Kind.LISTED, [key := f"{scope} {entry}"]).get(key)
        if action != "remove":
            log.publish(Kind.LISTED, key, [action, time.time()])
        elif before:
            log.retract(Kind.LISTED, key)
    return before[0] if before else "remove"


def read_entries(
    database: Database, *, scope: str | None = None, containing: str = "", limit: int | None = None, skip: int = 0
) -> list[Listed]:
    query = select(facts.c.key, facts.c.value).where(facts.c.kind == Kind.LISTED, facts.c.value.is_not(None))
    query = query.where(facts.c.key.contains(containing, autoescape=True))
    if scope is not None:
        query = query.where(facts.c.key.startswith(f"{scope} ", autoescape=True))
    with database.transaction() as connection:
        rows = connection.execute(query.order_by(facts.c.key).limit(limit).offset(skip))
        return sorted(Listed(*split_key(key), *value) for key, value in rows)


def find_entries(database: Database, scopes: Iterable[str], entries: Sequence[str]) -> list[Listed]:
    with database.transaction() as connection:
        found = look_up(connection, Kind.LISTED, [f"{scope} {entry}" for scope in scopes for entry in entries])
    return sorted(Listed(*split_key(key), *value) for key, value in found.items())
