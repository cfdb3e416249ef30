"""How much mail there was of each kind. The counts outlast the history, and name no sender or user."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from datetime import datetime
from functools import lru_cache

from sqlalchemy import Connection, delete, func, select

from filterd.mail.addresses import domain_of
from filterd.store.database import Database, upsert
from filterd.store.history_entry import Entry
from filterd.store.tables import mail_counts

LOWEST_SCORE, HIGHEST_SCORE = -5, 15  # scores beyond these are counted with them
_KEPT_SECONDS = {"hour": 2 * 86400, "day": 35 * 86400}
_QUARTER_HOUR = 900  # every time zone's hours start at one


@lru_cache(maxsize=64)
def _starts(quarter: float) -> tuple[tuple[str, int], ...]:
    hour = datetime.fromtimestamp(quarter * _QUARTER_HOUR).replace(minute=0)
    return ("hour", int(hour.timestamp())), ("day", int(hour.replace(hour=0, fold=0).timestamp()))


def _counted_as(entry: Entry) -> Iterator[tuple[str, str]]:
    outcome = entry.outcome
    if outcome in ("deferred", "refused") and entry.action != "reject":
        yield outcome, entry.cause
    elif entry.verdict and outcome != "reported":
        yield "verdict", entry.filed_verdict
        if entry.agreement:
            yield "agreement", entry.agreement
        if outcome == "held":
            yield "outcome", outcome
        if entry.score is not None and not entry.account:
            yield "score", str(math.floor(min(max(entry.score, LOWEST_SCORE), HIGHEST_SCORE)))
            yield from (("rule", reason[0]) for reason in entry.reasons)


def add(connection: Connection, entries: Iterable[Entry]) -> None:
    found, counts = Counter[tuple[float, str, str, str]](), Counter[tuple[str, str, int, str, str]]()
    for entry in entries:
        # Strangers may ask to relay to any number of domains.
        domain = "" if entry.cause == "access" else domain_of(entry.account or entry.recipient)
        found.update([(entry.time // _QUARTER_HOUR, domain, *each) for each in _counted_as(entry)])
    for (quarter, domain, kind, name), count in found.items():
        for span, start in _starts(quarter):
            for owner in {"", domain}:
                counts[span, owner, start, kind, name] += count
            if domain and kind == "verdict":
                counts[span, "", start, f"{name} by domain", domain] += count
    # In one order, or two writers could each wait for the other.
    rows = [dict(zip(mail_counts.c.keys(), (*key, counts[key]), strict=True)) for key in sorted(counts)]
    upsert(connection, mail_counts, rows, adding=True)


def totals(database: Database, span: str, domain: str, since: float) -> defaultdict[str, Counter[str]]:
    """By kind, and then by name."""
    named = (mail_counts.c.kind, mail_counts.c.name)
    query = select(*named, func.sum(mail_counts.c["count"])).filter_by(span=span, domain=domain)
    found = defaultdict[str, Counter[str]](Counter)
    with database.transaction() as connection:
        for kind, name, count in connection.execute(query.where(mail_counts.c.start >= since).group_by(*named)):
            found[kind][name] = int(count)
    return found


def verdicts_over_time(database: Database, span: str, domain: str, since: float) -> list[tuple[int, str, int]]:
    """Each hour's or day's start, a verdict, and its count."""
    query = select(mail_counts.c.start, mail_counts.c.name, mail_counts.c["count"])
    query = query.filter_by(span=span, domain=domain, kind="verdict").where(mail_counts.c.start >= since)
    with database.transaction() as connection:
        return list(connection.execute(query).tuples())


def expire_counts(database: Database, now: float) -> None:
    with database.transaction() as connection:
        for span, seconds in _KEPT_SECONDS.items():
            connection.execute(delete(mail_counts).filter_by(span=span).where(mail_counts.c.start < now - seconds))
