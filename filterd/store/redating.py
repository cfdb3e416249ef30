"""Mend the dates that a clock wrote while it was ahead. Such records would not expire, and would outrank newer ones."""

from sqlalchemy import select, update

from filterd.store import junked, tables
from filterd.store.changes import Kind, Log
from filterd.store.senders import review as review_senders
from filterd.store.tables import facts, labels, senders

_DATES = (
    tables.delivered.c.time,
    tables.history.c.time,
    tables.quarantine.c.time,
    tables.quarantine_copies.c.unannounced_since,
    tables.samples.c.labelled_at,
    tables.sender_domains.c.first_seen,
    tables.sender_domains.c.last_seen,
    labels.c.labelled_at,
    senders.c.written_at,
)


def redate(log: Log, later_than: float, to: float) -> None:
    connection = log.connection
    reported = select(labels.c.reporter, labels.c.author).where(labels.c.labelled_at > later_than)
    written = select(senders.c.local_user, senders.c.correspondent).where(senders.c.written_at > later_than)
    pairs = {(user, other) for query in (reported, written) for user, other in connection.execute(query)}
    for date in _DATES:
        connection.execute(update(date.table).where(date > later_than).values({date: to}))
    if pairs:
        reports = select(facts.c.key, facts.c.value, facts.c.blob).where(facts.c.kind == Kind.REPORT)
        for key, value, blob in connection.execute(reports).all():
            if value and value[2] > later_than:
                log.publish(Kind.REPORT, key, [*value[:2], to, *value[3:]], blob)
        review_senders(log, {other for _, other in pairs})
        junked.review(log, pairs)
