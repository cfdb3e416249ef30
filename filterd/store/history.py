"""The record of what became of each message, for each recipient."""

import heapq
import json
from collections import defaultdict
from collections.abc import Collection, Sequence
from typing import Any

from sqlalchemy import Connection, Select, delete, func, insert, or_, select

from filterd.store import mail_counts
from filterd.store.database import Database
from filterd.store.history_entry import Entry
from filterd.store.history_index import newest_first
from filterd.store.pasted import readings
from filterd.store.search import marked
from filterd.store.tables import history
from filterd.store.trusted_time import clock_lag

__all__ = ["Entry"]

_EXPIRY_BATCH = 5000  # short transactions, so that the quarantine never waits long
_NO_NUMBER = 2**63 - 1
_ENTRIES = select(history.c.entry, history.c.time)
_encode = json.JSONEncoder(check_circular=False, separators=(",", ":")).encode


def append(database: Database, entries: Sequence[Entry]) -> None:
    with database.transaction() as connection:
        append_within(connection, entries)


def append_within(connection: Connection, entries: Sequence[Entry]) -> None:
    if lag := clock_lag(connection):
        entries = [entry._replace(time=entry.time + lag) for entry in entries]
    rows = [
        {
            "time": entry.time,
            "id": entry.id,
            "verdict": entry.filed_verdict,
            "search": entry.search_text,
            "entry": _encode(entry),
        }
        for entry in entries
    ]
    # First, since its locks make writers take turns, so that one message's rows get neighbouring numbers.
    mail_counts.add(connection, entries)
    if rows:
        connection.execute(insert(history), rows)


def search(database: Database, typed: str, kind: str, before: float | None, limit: int) -> list[Entry]:
    """Newest first: the entries of up to `limit` messages. `kind` is a verdict, an outcome or a refusal's cause."""
    with database.snapshot() as connection:
        since = select(history.c.number).where(history.c.time >= (before or 0)).order_by(history.c.time, "number")
        below = (before is not None and connection.scalar(since.limit(1))) or _NO_NUMBER
        kinds = [marked(kind)] * bool(kind)
        meanings = [reading._replace(patterns=(*reading.patterns, *kinds)) for reading in readings(typed)]
        # A message's entries share their time, and stay on one page.
        times = set[float]()
        for _, time in heapq.merge(*(newest_first(connection, each, below) for each in meanings), reverse=True):
            times.add(time)
            if len(times) == limit:
                break
        fits = or_(*(each.condition(history.c.id, history.c.search) for each in meanings))
        return _read(connection, _ENTRIES.where(history.c.time.in_(times), fits).order_by(history.c.number.desc()))


def find(database: Database, id: str) -> list[Entry]:
    """All that happened to one message, oldest first."""
    return find_each(database, [id])[id]


def find_each(database: Database, ids: Collection[str]) -> defaultdict[str, list[Entry]]:
    found = defaultdict[str, list[Entry]](list)
    query = _ENTRIES.where(history.c.id.in_([id for id in ids if id.isascii() and id.isprintable()]))
    with database.transaction() as connection:
        for entry in _read(connection, query.order_by(history.c.time, history.c.number)):
            found[entry.id].append(entry)
    return found


def count_verdicts(database: Database) -> tuple[int, int]:
    """For how many recipients incoming mail was ham, and spam."""
    with database.transaction() as connection:
        counts = dict(connection.execute(select(history.c.verdict, func.count()).group_by(history.c.verdict)).all())
    return counts.get("ham", 0), counts.get("spam", 0)


def _read(connection: Connection, query: Select[Any, Any]) -> list[Entry]:
    """The row's time counts, since that is the one that is corrected for a wrong clock."""
    return [Entry(*json.loads(entry))._replace(time=time) for entry, time in connection.execute(query)]


def expire_history(database: Database, before: float) -> None:
    oldest = select(history.c.number).where(history.c.time < before).limit(_EXPIRY_BATCH)
    deleted = True
    while deleted:
        with database.transaction() as connection:
            deleted = connection.execute(delete(history).where(history.c.number.in_(oldest))).rowcount > 0
