"""Choosing among held mail. What is chosen is copies: a message may match for one of its recipients alone."""

from collections.abc import Sequence
from typing import Any, Literal, NamedTuple

from sqlalchemy import ColumnElement, Select, func, or_, select, update

from filterd.mail.addresses import user_key
from filterd.store.database import Database, batches
from filterd.store.pasted import readings
from filterd.store.quarantine import Held, read_held
from filterd.store.search import pattern
from filterd.store.tables import quarantine, quarantine_copies

Order = Literal["newest", "lowest", "highest"]

_copies = quarantine_copies.c


class Filter(NamedTuple):
    """As the postmaster gives it."""

    words: str = ""  # as in the history's search
    recipient: str = ""
    sender: str = ""
    since: float | None = None
    before: float | None = None
    min_score: float | None = None
    max_score: float | None = None


class Choice(NamedTuple):
    """Which copies of a message are meant."""

    conditions: Sequence[ColumnElement[bool]] = ()
    user: str = ""  # if they are one user's, whose report an action then is

    def covers(self, recipient: str) -> bool:
        return self.user in ("", user_key(recipient))


EVERYTHING = Choice()


def owned_by(user: str) -> Choice:
    """All that this user may see."""
    return Choice([_copies.owner == user, _copies.owner != ""], user)


def choose(given: Filter) -> Choice:
    texts = ((_copies.search, given.recipient), (quarantine.c.sender_search, given.sender))
    found = [column.contains(pattern(text), autoescape=True) for column, text in texts if text]
    found += [] if given.since is None else [quarantine.c.time >= given.since]
    found += [] if given.before is None else [quarantine.c.time < given.before]
    found += [] if given.min_score is None else [_copies.score >= given.min_score]
    found += [] if given.max_score is None else [_copies.score <= given.max_score]
    found.append(or_(*(reading.condition(_copies.id, _copies.words) for reading in readings(given.words))))
    is_one_user = pattern(given.recipient) == f" {given.recipient.strip().lower()} "
    return Choice(found, user_key(given.recipient) if is_one_user else "")


def _chosen(choice: Choice) -> Select[str]:
    query = select(_copies.id).where(*choice.conditions)
    return query.where(quarantine.c.id == _copies.id) if quarantine in query.get_final_froms() else query


def count(database: Database, choice: Choice) -> int:
    """How many messages have a chosen copy."""
    with database.transaction() as connection:
        return connection.execute(select(func.count()).select_from(_chosen(choice).distinct().subquery())).scalar_one()


def find_ids(
    database: Database, choice: Choice, order: Order = "newest", limit: int | None = None, skip: int = 0
) -> list[str]:
    score = func.min(_copies.score)
    ranking: Any = {"newest": [], "lowest": [score], "highest": [score.desc()]}[order]
    query = _chosen(choice).group_by(_copies.id).order_by(*ranking, _copies.id.desc())  # ids sort by time of arrival
    with database.transaction() as connection:
        return list(connection.scalars(query.limit(limit).offset(skip)))


def read(database: Database, ids: Sequence[str], choice: Choice = EVERYTHING) -> list[Held]:
    with database.snapshot() as connection:
        return read_held(connection, ids, *choice.conditions)


def unannounced(database: Database, before: float) -> dict[str, list[str]]:
    """For each user, the messages that were held before that time and that no digest has listed."""
    found: dict[str, list[str]] = {}
    with database.transaction() as connection:
        query = select(_copies.owner, _copies.id).where(_copies.unannounced_since < before).distinct()
        for owner, id in connection.execute(query):
            found.setdefault(owner, []).append(id)
    return found


def mark_announced(database: Database, owner: str, ids: Sequence[str]) -> None:
    with database.transaction() as connection:
        for batch in batches(ids):
            own = update(quarantine_copies).where(_copies.owner == owner, _copies.id.in_(batch))
            connection.execute(own.values(unannounced_since=None))
