"""The kept messages as a whole: reading them for training, and holding them to their limits."""

import time
import zlib
from array import array
from collections.abc import Generator, Iterable, Iterator, Sequence
from itertools import zip_longest
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, func, select

from filterd.store import labels, senders
from filterd.store.changes import changing
from filterd.store.database import Database, batches
from filterd.store.reach import Reach
from filterd.store.sample_data import DEFLATED, read_sample
from filterd.store.tables import sample_data, samples
from filterd.store.trusted_time import check_clock


class SampleCounts(NamedTuple):
    ham: int
    spam: int
    size: int


def count_samples(database: Database) -> SampleCounts:
    spam = func.count().filter(samples.c.spam)
    query = select(func.count() - spam, spam, func.coalesce(func.sum(samples.c.size), 0))
    with database.transaction() as connection:
        return SampleCounts._make(map(int, connection.execute(query).one()))


def count_trainable(database: Database, everything: bool, after: int = 0) -> tuple[int, int]:
    """The ham and spam that training may use, past that sequence number."""
    spam = func.count().filter(samples.c.spam)
    query = select(func.count() - spam, spam).where(_trainable(everything), samples.c.sequence > after)
    with database.transaction() as connection:
        ham_count, spam_count = connection.execute(query).one()
    return ham_count, spam_count


def read_samples(
    database: Database, everything: bool = False, most: int = 30_000
) -> Generator[tuple[bytes, bool, int, str]]:
    """(message, spam, sequence, backer), in such an order that however many are taken, they are a good sample.

    Spam and ham take turns. Within each, so do the newest corrections, the newest labels, and a random choice.
    With `everything`, all reports count as the operator's. Damaged samples are left out.
    """
    rows = (
        select(samples.c.id, samples.c.spam, samples.c.sequence, samples.c.backer)
        .where(_trainable(everything))
        .limit(most)
    )
    newest = samples.c.sequence.desc()
    orders = (rows.where(samples.c.corrected).order_by(newest), rows.order_by(newest), rows.order_by(samples.c.id))
    with database.snapshot() as connection:
        classes = [
            dict.fromkeys(
                _by_turns([connection.execute(order.where(samples.c.spam == spam)).all() for order in orders])
            )
            for spam in (False, True)
        ]
    # No transaction stays open while the caller works, since servers end those that idle.
    contents = select(samples.c.id, DEFLATED).outerjoin(sample_data, sample_data.c.id == samples.c.id)
    for batch in batches(_by_turns(classes), 200):
        with database.transaction() as connection:
            kept = dict(connection.execute(contents.where(samples.c.id.in_([row.id for row in batch]))).all())
        for id, spam, sequence, backer in batch:
            if id in kept and (data := read_sample(id, kept[id])) is not None:
                yield data, spam, sequence, "" if everything else backer


def _trainable(everything: bool) -> ColumnElement[bool]:
    return (samples.c.reach >= (Reach.REPORTER if everything else Reach.TRAINING)) & (samples.c.size > 0)


def _by_turns(sources: Sequence[Iterable[Any]]) -> Iterator[Any]:
    return (row for turn in zip_longest(*sources) for row in turn if row is not None)


def digest_between(database: Database, everything: bool, after: int, through: int) -> int:
    """It changes once a sample in that range of sequence numbers is relabelled or forgotten."""
    query = select(samples.c.sequence).where(
        _trainable(everything), samples.c.sequence > after, samples.c.sequence <= through
    )
    with database.transaction() as connection:
        return zlib.crc32(array("q", connection.scalars(query.order_by(samples.c.sequence))))


def expire_samples(database: Database, before: float) -> int:
    """`before` is by the system's clock, which may be wrong."""
    with changing(database) as log:
        lead = check_clock(log.connection, time.time()).lead
    return drop_older(database, before - lead)


def drop_older(database: Database, before: float) -> int:
    with database.transaction() as connection:
        ids = list(connection.scalars(select(samples.c.id).where(samples.c.labelled_at < before)))
    return _drop(database, ids)


def shrink_samples(database: Database, max_size: int) -> int:
    """Drop the oldest samples until the rest fit."""
    excess, ids = count_samples(database).size - max_size, []
    if excess <= 0:
        return 0
    with database.transaction() as connection:
        for id, size in connection.execute(select(samples.c.id, samples.c.size).order_by(samples.c.sequence)).all():
            if excess <= 0:
                break
            ids.append(id)
            excess -= size
    return _drop(database, ids)


def _drop(database: Database, ids: list[str]) -> int:
    count = 0
    for batch in batches(ids):
        with changing(database) as log:
            senders.drop_ended(log, batch)
        count += labels.forget(database, batch)
    return count
