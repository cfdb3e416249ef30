"""Diverted mail. It is kept in the database, so that any node can release it."""

import contextlib
import random
import time
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, Connection, bindparam, delete, exists, func, insert, select, update

from filterd.mail.addresses import user_key
from filterd.store import history
from filterd.store.database import Database, StoreError, batches
from filterd.store.history_entry import Entry
from filterd.store.search import searchable
from filterd.store.tables import as_key, quarantine, quarantine_chunks, quarantine_copies
from filterd.store.trusted_time import clock_lag

_CLAIM_SECONDS = 900  # a release may wait over ten minutes for the next hop's answer
CLAIM_WAIT_SECONDS = 20


class NotHeld(StoreError):
    def __init__(self, id: str) -> None:
        super().__init__(f"no message {id!r} in the quarantine; see `filterd quarantine list`")


class Busy(StoreError):
    def __init__(self, id: str) -> None:
        super().__init__(f"{id} is being released elsewhere; if it is still listed in 15 minutes, try again")


class HeldCopy(NamedTuple):
    recipient: str
    score: float
    reasons: Sequence[Sequence[Any]]  # name, points, detail
    owner: str = ""  # the user who may see and release it. Outgoing mail has none


class Held(NamedTuple):
    id: str
    time: float
    sender: str
    author: str
    subject: str
    size: int
    route: dict[str, Any]  # what a release needs to deliver it
    copies: list[HeldCopy]
    author_name: str = ""

    @property
    def recipients(self) -> list[str]:
        return [copy.recipient for copy in self.copies]

    @property
    def mildest(self) -> HeldCopy:
        return min(self.copies, key=lambda copy: copy.score)

    def entry(self, **fields: Any) -> Entry:
        """For the history."""
        known = {"sender": self.sender, "author": self.author, "author_name": self.author_name, "subject": self.subject}
        return Entry(self.id, **{"time": self.time, **known, **fields})

    def holding(self, copy: HeldCopy) -> Entry:
        """The history's entry for a copy, which may outlast that."""
        decision = {"verdict": "spam", "score": copy.score, "reasons": copy.reasons}
        return self.entry(recipient=copy.recipient, action="divert", diverted_to="quarantine", **decision)


_MESSAGE_FIELDS = [name for name in Held._fields if name != "copies"]
_HELD = select(*(quarantine.c[name] for name in _MESSAGE_FIELDS))
_COPIES = select(quarantine_copies.c.id, *(quarantine_copies.c[name] for name in HeldCopy._fields))


def owner_of(recipient: str) -> str:
    """Nobody, if the domain cannot be read: the name alone would be another user's."""
    return "" if (user := user_key(recipient)).endswith("@") else user


def hold(database: Database, held: Held, chunks: Iterable[bytes], message_id: str = "") -> None:
    """The message comes in chunks, so that a large one is never whole in a worker's memory."""
    message = {name: getattr(held, name) for name in _MESSAGE_FIELDS}
    message |= {"sender_search": searchable([held.sender, held.author]), "claimed_until": 0}
    with database.transaction() as connection:
        now = held.time + clock_lag(connection)
        copies = [
            {"id": held.id, "position": position, "search": searchable([copy.recipient]), **copy._asdict()}
            | {"words": held.holding(copy)._replace(message_id=message_id).search_text}
            | {"unannounced_since": now if _is_worth_announcing(copy) else None}
            for position, copy in enumerate(held.copies)
        ]
        connection.execute(insert(quarantine), message | {"time": now})
        connection.execute(insert(quarantine_copies), copies)
        for position, chunk in enumerate(chunks):
            connection.execute(insert(quarantine_chunks), {"id": held.id, "position": position, "data": chunk})


def _is_worth_announcing(copy: HeldCopy) -> bool:
    """Whoever blocks a sender wants to hear no more of them."""
    return bool(copy.owner) and all(reason[0] != "BLOCKED_SENDER" for reason in copy.reasons)


def read_held(connection: Connection, ids: Sequence[str], *chosen: ColumnElement[bool]) -> list[Held]:
    """In the order given, each with its chosen copies. Those that have none are left out."""
    messages = {}
    for batch in batches(map(as_key, ids)):
        for row in connection.execute(_HELD.where(quarantine.c.id.in_(batch))).mappings():
            messages[row["id"]] = Held(**row, copies=[])
        copies = _COPIES.join(quarantine, quarantine.c.id == quarantine_copies.c.id)
        copies = copies.where(quarantine_copies.c.id.in_(batch), *chosen).order_by(quarantine_copies.c.position)
        for id, *copy in connection.execute(copies):
            messages[id].copies.append(HeldCopy(*copy))
    return [messages[id] for id in ids if id in messages and messages[id].copies]


def fetch(database: Database, id: str, *chosen: ColumnElement[bool]) -> tuple[Held, bytes]:
    chunks = select(quarantine_chunks.c.data).where(quarantine_chunks.c.id == id)
    with database.snapshot() as connection:
        if not (found := read_held(connection, [id], *chosen)):
            raise NotHeld(id)
        return found[0], b"".join(connection.scalars(chunks.order_by(quarantine_chunks.c.position)))


@contextlib.contextmanager
def claim(database: Database, ids: Collection[str]) -> Iterator[set[str]]:
    """Keep anyone else, on any node, from acting on these too. Yields those that others have and do not let go of."""
    deadline, until = time.monotonic() + CLAIM_WAIT_SECONDS, time.time() + _CLAIM_SECONDS + random.random()
    wanted, is_ours = quarantine.c.id.in_(ids), quarantine.c.claimed_until == until
    try:
        while True:
            # A claim that would last longer than any can was made by a wrong clock.
            is_free = ~quarantine.c.claimed_until.between(now := time.time(), now + 2 * _CLAIM_SECONDS)
            with database.transaction() as connection:
                connection.execute(update(quarantine).where(wanted, is_free).values(claimed_until=until))
                busy = set(connection.scalars(select(quarantine.c.id).where(wanted, ~is_ours)))
            if not busy or time.monotonic() > deadline:
                break
            time.sleep(0.05)
        yield busy
    finally:
        with database.transaction() as connection:
            connection.execute(update(quarantine).where(wanted, is_ours).values(claimed_until=0))


def remove_copies(database: Database, entries: Sequence[Entry]) -> None:
    """Record what became of these copies, at the moment at which they go. With its last copy, a message goes."""
    leaving, copies = {(entry.id, entry.recipient) for entry in entries}, quarantine_copies.c
    own = copies.id.in_({entry.id for entry in entries})
    with database.transaction() as connection:
        history.append_within(connection, entries)
        rows = connection.execute(select(copies.id, copies.position, copies.recipient).where(own)).all()
        gone: list[Mapping[str, Any]] = [{"at": id, "place": place} for id, place, to in rows if (id, to) in leaving]
        if gone:
            connection.execute(
                delete(quarantine_copies).filter_by(id=bindparam("at"), position=bindparam("place")), gone
            )
        is_empty = ~exists().where(copies.id == quarantine.c.id)
        emptied = select(quarantine.c.id).where(quarantine.c.id.in_({row.id for row in rows}), is_empty)
        _remove(connection, connection.scalars(emptied).all())


def expire_quarantine(database: Database, before: float) -> int:
    with database.transaction() as connection:
        ids = connection.scalars(select(quarantine.c.id).where(quarantine.c.time < before)).all()
    for batch in batches(ids, 100):
        with database.transaction() as connection:
            _remove(connection, batch)
    return len(ids)


def measure(database: Database) -> tuple[int, int]:
    """How many messages and bytes are held."""
    size: ColumnElement[int] = func.coalesce(func.sum(quarantine.c.size), 0)
    with database.transaction() as connection:
        count, total = connection.execute(select(func.count(), size)).one()
    return count, int(total)


def _remove(connection: Connection, ids: Sequence[str]) -> None:
    for table in (quarantine_chunks, quarantine_copies, quarantine):
        connection.execute(delete(table).where(table.c.id.in_(ids)))
