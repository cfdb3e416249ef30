"""Telling each user what has been held for them."""

import asyncio
import contextlib
from collections.abc import Iterator, Sequence
from datetime import datetime, timedelta
from typing import NamedTuple

from filterd.config import Config
from filterd.delivery.envelope import EnvelopeAddress, divert_address, dump_envelope
from filterd.delivery.next_hops import send
from filterd.delivery.replies import Refusal, Reply
from filterd.quarantine.digest_message import LISTED, addressed, write_digest
from filterd.quarantine.links import make_key
from filterd.quarantine.release import listener_of
from filterd.store import Database, held_search
from filterd.store.held_search import owned_by

_A_MONDAY = datetime(2024, 1, 1)


class Sent(NamedTuple):
    user: str
    messages: int
    reply: Reply


def digest_period(config: Config) -> timedelta | None:
    """Users must hear of mail well before it is deleted."""
    return config.digest.every and min(config.digest.every, config.retention.quarantine / 2)


def last_due(config: Config, period: timedelta, now: float) -> float:
    """By the clock on the wall, so that a daily digest keeps its hour when summer time begins."""
    local = datetime.fromtimestamp(now)
    return (local - (local - _A_MONDAY.replace(hour=config.digest.hour)) % period).timestamp()


def send_digests(config: Config, held_before: float) -> Iterator[Sent]:
    """Each copy is listed once, so this may run as often and on as many nodes as it likes."""
    with contextlib.closing(Database.of(config)) as database, database.exclusive("digest") as alone:
        for user, ids in held_search.unannounced(database, held_before).items() if alone else ():
            if sent := send_digest(database, config, user, ids):
                yield sent


def send_digest(database: Database, config: Config, user: str, ids: Sequence[str]) -> Sent | None:
    """None if all of these have gone from the quarantine."""
    own, wanted = owned_by(user), set(ids)
    ranked = [id for id in held_search.find_ids(database, own, "lowest") if id in wanted]
    if not (listed := held_search.read(database, ranked[:LISTED], own)):
        return None
    key = make_key(database, config, user) if config.digest.url else ""
    # With no sender and no notices, nothing bounces and nobody answers.
    sender = EnvelopeAddress("", {} if user.isascii() else {"SMTPUTF8": "SMTPUTF8"})
    commands = dump_envelope(sender, [divert_address(addressed(user))])
    try:
        content = write_digest(config, user, listed, len(ranked), key)
        (reply,) = asyncio.run(send(config, listener_of(listed[0], config), commands, b"", content)).values()
    except Refusal as refusal:  # the address cannot be written in a command
        reply = refusal.reply
    if not reply.temporary:
        held_search.mark_announced(database, user, ranked)
    return Sent(user, len(ranked), reply)
