"""Reports that say that a verdict was wrong."""

from collections import Counter
from typing import NamedTuple

from sqlalchemy import ColumnElement, func, select

from filterd.store.database import Database
from filterd.store.tables import labels

_SENDERS = 8


class Corrections(NamedTuple):
    """Of one direction. Each recipient's report counts."""

    total: int
    by_reason: Counter[str]
    by_domain: Counter[str]
    top_senders: list[tuple[str, int]]


def correcting(since: float, domain: str, spam: bool, reason: str = "", sender: str = "") -> list[ColumnElement[bool]]:
    chosen = [labels.c.labelled_at >= since, labels.c.blamed.is_not(None), labels.c.spam == spam]
    chosen += [labels.c.domain == domain] if domain else []
    chosen += [labels.c.author == sender] if sender else []
    return chosen + ([("," + labels.c.blamed + ",").contains(f",{reason},", autoescape=True)] if reason else [])


def count_corrections(database: Database, since: float, domain: str, spam: bool) -> Corrections:
    chosen, by_reason, by_domain = correcting(since, domain, spam), Counter[str](), Counter[str]()
    kinds = select(labels.c.blamed, labels.c.domain, func.count()).group_by(labels.c.blamed, labels.c.domain)
    senders = select(labels.c.author, func.count()).where(labels.c.author != "").group_by(labels.c.author)
    with database.transaction() as connection:
        for blamed, whose, count in connection.execute(kinds.where(*chosen)):
            by_domain[whose] += count
            by_reason.update(dict.fromkeys(filter(None, blamed.split(",")), count))
        top = connection.execute(senders.where(*chosen).order_by(func.count().desc(), labels.c.author).limit(_SENDERS))
        return Corrections(by_domain.total(), by_reason, by_domain, list(top.tuples()))
