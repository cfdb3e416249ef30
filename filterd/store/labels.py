"""Who labelled which message how."""

import zlib
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import NamedTuple

from sqlalchemy import ColumnElement, func, select

from filterd.config.values import pasted_address
from filterd.mail.addresses import mailbox, user_key
from filterd.mail.decoding import decode_words
from filterd.mail.headers import head_fields
from filterd.store.changes import Kind, Log, changing
from filterd.store.database import Database, batches
from filterd.store.label_edit import LabelEdit, Labelled
from filterd.store.notes import read_note, write_note
from filterd.store.reach import Reach, Support
from filterd.store.sample_data import DEFLATED, keep_samples, read_sample
from filterd.store.tables import as_key, facts, labels, sample_data, samples
from filterd.store.trusted_time import clock_lag

# For each of spam and ham, so that importing a mailbox does not push out the users' spam reports.
REPORTS_IN_MEMORY = 10_000
TOTALS = "feedback totals"
OPERATOR = "operator"  # how the empty reporter is written


class StoredLabel(NamedTuple):
    id: str
    reporter: str
    spam: bool
    via: str
    labelled_at: float
    author: str
    filterd_id: str
    reach: Reach
    data: bytes  # the sample; empty if it is damaged, or was reported from the history

    @property
    def summary(self) -> tuple[str, str]:
        """The message's author and subject."""
        fields = head_fields(self.data)
        return mailbox(fields.get("from", [self.author])[0]).address, decode_words(fields.get("subject", [""])[0])[:100]


def read_reporter(text: str) -> str:
    if not (user := user_key(pasted_address(text))):
        raise ValueError(f"write an address, or {OPERATOR}")
    return "" if user == OPERATOR else user


def deflate(data: bytes) -> bytes:
    return zlib.compress(data, 1)


def record(database: Database, batch: Sequence[Labelled], now: float) -> list[Labelled]:
    """Store the labels, and return those that changed something."""
    with changing(database) as log:
        edit, changed = LabelEdit(log, {item.id for item in batch}), []
        now += clock_lag(log.connection)
        for item in batch:
            if edit.label(item, now):
                changed.append(item)
        edit.save()
        keep_samples(log.connection, {item.id: item.deflated for item in batch if item.deflated})
        _add_to_totals(log, changed)
    return changed


def forget(database: Database, ids: Collection[str], reporter: str | None = None) -> int:
    """Withdraw one reporter's labels, or everyone's. Returns how many of the messages had one."""
    with changing(database) as log:
        edit = LabelEdit(log, ids)
        count = sum(edit.withdraw(id, reporter) for id in set(ids))
        edit.save()
    return count


def retire_old_reports(database: Database) -> None:
    with changing(database) as log:
        for label in ("spam", "ham"):
            live = select(facts.c.key).where(facts.c.kind == Kind.REPORT, facts.c.value.is_not(None))
            newest_first = live.where(facts.c.key.startswith(label)).order_by(facts.c.sequence.desc())
            for key in log.connection.scalars(newest_first.offset(REPORTS_IN_MEMORY)).all():
                log.retract(Kind.REPORT, key)


def chosen_by(
    reporter: str | None = None, since: float | None = None, before: float | None = None, id: str | None = None
) -> list[ColumnElement[bool]]:
    terms = [] if reporter is None else [labels.c.reporter == reporter]
    terms += [] if id is None else [labels.c.sample_id == as_key(id)]
    terms += [] if since is None else [labels.c.labelled_at >= since]
    return terms + ([] if before is None else [labels.c.labelled_at < before])


def read_labels(
    database: Database, chosen: Sequence[ColumnElement[bool]], newest: int | None = None, skip: int = 0
) -> Iterator[StoredLabel]:
    """Oldest first or, if only so many of the `newest` are wanted, newest first."""
    names = ("sample_id", "reporter", "spam", "via", "labelled_at", "author", "filterd_id")
    found = select(*(labels.c[name] for name in names), labels.c.sequence).where(*chosen)
    if newest:
        found = found.order_by(labels.c.labelled_at.desc(), labels.c.sequence.desc()).limit(newest).offset(skip)
    own = found.subquery()
    query = select(
        *(own.c[name] for name in names), samples.c.spam == own.c.spam, samples.c.reach, samples.c.size, DEFLATED
    )
    query = query.join_from(own, samples, samples.c.id == own.c.sample_id)
    query = query.outerjoin(sample_data, sample_data.c.id == own.c.sample_id)
    with database.transaction() as connection:
        ordered = query.order_by(own.c.sequence.desc() if newest else own.c.sequence)
        for *label, holds, reach, size, deflated in connection.execution_options(yield_per=200).execute(ordered):
            data = read_sample(label[0], deflated) if size else None
            yield StoredLabel._make([*label, Reach(reach if holds else 0), data or b""])


def of_message(database: Database, filterd_id: str) -> list[StoredLabel]:
    return list(read_labels(database, [labels.c.filterd_id == filterd_id], 100))


def count_by_reporter(database: Database) -> list[tuple[str, int, int, float]]:
    """Each one's ham, spam and latest time; those who report most come first."""
    spam = func.count().filter(labels.c.spam)
    query = select(labels.c.reporter, func.count() - spam, spam, func.max(labels.c.labelled_at))
    with database.transaction() as connection:
        ranked = query.group_by(labels.c.reporter).order_by(func.count().desc(), labels.c.reporter)
        return list(connection.execute(ranked).tuples())


def forget_chosen(database: Database, chosen: Sequence[ColumnElement[bool]]) -> int:
    count, query = 0, select(labels.c.sample_id, labels.c.reporter).where(*chosen)
    with database.transaction() as connection:
        found = connection.execute(query).all()
    for batch in batches(found):
        with changing(database) as log:
            edit = LabelEdit(log, {id for id, _ in batch})
            count += sum(edit.withdraw(id, reporter) for id, reporter in batch)
            edit.save()
    return count


def read_unweighed(database: Database) -> list[StoredLabel]:
    """Some of the reports whose support has yet to be found."""
    return list(read_labels(database, [labels.c.reach_alone.is_(None)], 500))[::-1]


def weigh(database: Database, found: Sequence[tuple[StoredLabel, Support]]) -> None:
    with changing(database) as log:
        edit = LabelEdit(log, {label.id for label, _ in found})
        for label, support in found:
            edit.weigh(label.id, label.reporter, support)
        edit.save()


def _add_to_totals(log: Log, changed: Iterable[Labelled]) -> None:
    totals = Counter[str](read_note(log.connection, TOTALS))
    for item in changed:
        totals[f"{'spam' if item.spam else 'ham'} {item.via}"] += 1
        totals["misses" if item.spam else "false positives"] += item.mistake
    write_note(log.connection, TOTALS, totals)
