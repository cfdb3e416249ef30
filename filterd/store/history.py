"""What became of each message: envelope, subject and reasons, never the body."""

import json
from collections.abc import Sequence
from typing import Any, NamedTuple

from sqlalchemy import delete, insert, select

from filterd.store.database import Database
from filterd.store.tables import history

_EXPIRY_BATCH = 20_000  # short transactions, so that the quarantine never waits long
_encode = json.JSONEncoder(check_circular=False, separators=(",", ":")).encode


class Entry(NamedTuple):
    """Stored as a JSON array: add new fields at the end, with a default."""

    id: str
    time: float
    client: str
    sender: str
    recipients: Sequence[str]
    author: str
    subject: str
    verdict: str  # ham, spam or unjudged
    score: float | None
    action: str
    model: str
    reasons: Sequence[Sequence[Any]]  # name, points, detail
    reply: str  # what the client was told


def append(database: Database, entries: Sequence[Entry]) -> None:
    rows = [
        {
            "time": entry.time,
            "id": entry.id,
            "verdict": entry.verdict,
            "search": " ".join((entry.id, entry.sender, *entry.recipients, entry.author, entry.subject)).lower(),
            "entry": _encode(entry),
        }
        for entry in entries
    ]
    with database.transaction() as connection:
        connection.execute(insert(history), rows)


def search(database: Database, words: str, verdict: str, before: float | None, limit: int) -> list[Entry]:
    """Newest first: the entries whose id, addresses and subject hold every word."""
    query = select(history.c.entry).order_by(history.c.time.desc()).limit(limit)
    for word in words.lower().split():
        query = query.where(history.c.search.contains(word, autoescape=True))
    if verdict:
        query = query.where(history.c.verdict == verdict)
    if before is not None:
        query = query.where(history.c.time < before)
    with database.transaction() as connection:
        return [Entry(*json.loads(entry)) for entry in connection.scalars(query)]


def find(database: Database, id: str) -> list[Entry]:
    """All that happened to one message, oldest first."""
    with database.transaction() as connection:
        entries = connection.scalars(select(history.c.entry).where(history.c.id == id).order_by(history.c.time))
        return [Entry(*json.loads(entry)) for entry in entries]


def expire_history(database: Database, before: float) -> None:
    oldest = select(history.c.time).where(history.c.time < before).order_by(history.c.time).limit(_EXPIRY_BATCH)
    deleted = True
    while deleted:
        with database.transaction() as connection:
            deleted = connection.execute(delete(history).where(history.c.time.in_(oldest))).rowcount > 0
