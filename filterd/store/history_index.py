"""Finding the history's rows by any part of their text, without reading them all.

PostgreSQL keeps its own trigram index. SQLite's is filled in large batches, which cost a fraction of what a row
at a time would, and the newest rows are read without it. Neither decides anything: each row that it offers is checked.
"""

from collections.abc import Iterator
from typing import Any

from sqlalchemy import BigInteger, Connection, Select, column, func, insert, literal, select, table, update

from filterd.store.database import Database
from filterd.store.pasted import Reading
from filterd.store.tables import as_text, history

BATCH = 5000
_LONG, _MOST_TRIGRAMS = 12, 30
_trigrams = table("history_trigrams", column("rowid"), column("search"), column("history_trigrams"))
_progress = table("history_trigrams_progress", column("through"))


def newest_first(connection: Connection, reading: Reading, below: int) -> Iterator[tuple[int, float]]:
    """The number and the time of each row under that number that fits. Take only as many as are needed."""
    query = select(history.c.number, history.c.time).where(reading.condition(history.c.id, history.c.search))
    trigrams = sorted({trigram for each in reading.patterns for trigram in _covering(as_text(each))})
    if reading.id or not trigrams or connection.dialect.name != "sqlite":
        yield from _stream(connection, query, history.c.number, below)
        return
    through = _indexed_through(connection)
    yield from _stream(connection, query.where(history.c.number > through), history.c.number, below)
    wanted = " ".join('"' + each.replace('"', '""') + '"' for each in trigrams[:: len(trigrams) // _MOST_TRIGRAMS + 1])
    older = query.join_from(_trigrams, history, history.c.number == _trigrams.c.rowid)
    yield from _stream(
        connection, older.where(_trigrams.c.history_trigrams.match(wanted)), _trigrams.c.rowid, min(below, through + 1)
    )


def _covering(pattern: str) -> list[str]:
    """Each trigram costs time, and in a long pattern those that overlap narrow the search little."""
    starts = range(len(pattern) - 2)
    return [pattern[at : at + 3] for at in ([*starts[::3], starts[-1]] if len(pattern) > _LONG else starts)]


def _stream(connection: Connection, query: Select[int, float], number: Any, below: int) -> Iterator[tuple[int, float]]:
    """In growing steps, since one message may have a thousand rows."""
    step = 64
    while True:
        rows = connection.execute(
            query.where(number < literal(below, BigInteger)).order_by(number.desc()).limit(step)
        ).all()
        yield from map(tuple, rows)
        if len(rows) < step:
            return
        step, below = 4 * step, rows[-1][0]


def _indexed_through(connection: Connection) -> int:
    return int(connection.execute(select(_progress.c.through)).scalar_one())


def index_batch(database: Database) -> bool:
    """Returns whether a whole batch was waiting."""
    if not database.path:
        return False
    is_whole = _progress.c.through + BATCH <= select(func.max(history.c.number)).scalar_subquery()
    with database.transaction() as connection:
        if not connection.execute(
            update(_progress).where(is_whole).values(through=_progress.c.through + BATCH)
        ).rowcount:
            return False
        through = _indexed_through(connection)
        rows = select(history.c.number, history.c.search).where(history.c.number.between(through - BATCH + 1, through))
        connection.execute(insert(_trigrams).from_select(["rowid", "search"], rows))
    return True
