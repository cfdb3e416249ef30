"""Diverted mail. It is kept in the database, so that any node can release it."""

import contextlib
import time
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, Connection, delete, func, insert, select, update

from filterd.store.database import Database, StoreError, batches
from filterd.store.tables import quarantine, quarantine_chunks

_CLAIM_SECONDS = 600


class NotHeld(StoreError):
    def __init__(self, id: str) -> None:
        super().__init__(f"no message {id!r} in the quarantine; see `filterd quarantine list`")


class Held(NamedTuple):
    id: str
    time: float
    sender: str
    recipients: list[str]
    author: str
    subject: str
    score: float
    reasons: Sequence[Sequence[Any]]  # name, points, detail
    size: int
    route: dict[str, Any]  # what a release needs to deliver it


_HELD = select(*(quarantine.c[name] for name in Held._fields))


def hold(database: Database, held: Held, chunks: Iterable[bytes]) -> None:
    """The message comes in chunks, so that a large one is never whole in a worker's memory."""
    searchable = {"sender_search": f"{held.sender}\n{held.author}".lower(), **_addressed_to(held.recipients)}
    with database.transaction() as connection:
        connection.execute(insert(quarantine), held._asdict() | searchable | {"claimed_until": 0})
        for position, chunk in enumerate(chunks):
            connection.execute(insert(quarantine_chunks), {"id": held.id, "position": position, "data": chunk})


def search(
    database: Database,
    *,
    recipient: str | None = None,
    sender: str | None = None,
    since: float | None = None,
    before: float | None = None,
    limit: int | None = None,
) -> list[Held]:
    """Newest first. Addresses match in part, whatever their case."""
    query = _HELD.order_by(quarantine.c.time.desc()).limit(limit)
    for column, part in ((quarantine.c.recipient_search, recipient), (quarantine.c.sender_search, sender)):
        if part:
            query = query.where(column.contains(part.strip().lower(), autoescape=True))
    if since is not None:
        query = query.where(quarantine.c.time >= since)
    if before is not None:
        query = query.where(quarantine.c.time < before)
    with database.transaction() as connection:
        return list(map(Held._make, connection.execute(query)))


def is_held(database: Database, id: str) -> bool:
    with database.transaction() as connection:
        return bool(connection.scalar(select(1).where(quarantine.c.id == id)))


def fetch(database: Database, id: str) -> tuple[Held, bytes]:
    chunks = select(quarantine_chunks.c.data).where(quarantine_chunks.c.id == id)
    with database.snapshot() as connection:
        if not (row := connection.execute(_HELD.where(quarantine.c.id == id)).first()):
            raise NotHeld(id)
        return Held._make(row), b"".join(connection.scalars(chunks.order_by(quarantine_chunks.c.position)))


@contextlib.contextmanager
def claim(database: Database, id: str) -> Iterator[tuple[Held, bytes]]:
    """Keep a second release, on any node, from delivering the message too."""
    row, now = update(quarantine).where(quarantine.c.id == id), time.time()
    with database.transaction() as connection:
        unclaimed = row.where(quarantine.c.claimed_until < now)
        claimed = connection.execute(unclaimed.values(claimed_until=now + _CLAIM_SECONDS)).rowcount
    message = fetch(database, id)
    if not claimed:
        raise StoreError(f"{id} is being released elsewhere; if it is still listed in ten minutes, try again")
    try:
        yield message
    finally:
        with database.transaction() as connection:
            connection.execute(row.values(claimed_until=0))


def keep_for(database: Database, id: str, recipients: list[str]) -> None:
    """Hold the message for these recipients only; with none left, it goes."""
    with database.transaction() as connection:
        if recipients:
            connection.execute(update(quarantine).where(quarantine.c.id == id).values(_addressed_to(recipients)))
        elif not _remove(connection, [id]):
            raise NotHeld(id)


def expire_quarantine(database: Database, before: float) -> None:
    with database.transaction() as connection:
        ids = connection.scalars(select(quarantine.c.id).where(quarantine.c.time < before)).all()
    for batch in batches(ids, 100):
        with database.transaction() as connection:
            _remove(connection, batch)


def measure(database: Database) -> tuple[int, int]:
    """How many messages and bytes are held."""
    size: ColumnElement[int] = func.coalesce(func.sum(quarantine.c.size), 0)
    with database.transaction() as connection:
        count, total = connection.execute(select(func.count(), size)).one()
    return count, int(total)


def _addressed_to(recipients: list[str]) -> dict[str, Any]:
    return {"recipients": recipients, "recipient_search": "\n".join(recipients).lower()}


def _remove(connection: Connection, ids: list[str]) -> int:
    connection.execute(delete(quarantine_chunks).where(quarantine_chunks.c.id.in_(ids)))
    return connection.execute(delete(quarantine).where(quarantine.c.id.in_(ids))).rowcount
