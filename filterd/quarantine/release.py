"""Let a message out of the quarantine. Asking twice delivers it once."""

import asyncio
import time

from filterd.config import Config
from filterd.config.transport import Listener
from filterd.delivery.next_hops import send
from filterd.feedback.learn import Via, learn
from filterd.mail.edits import AddHeader, RemoveResults, RemoveVerdicts, apply_edits
from filterd.store import Database, StoreError, held_search, history, quarantine
from filterd.store.held_search import EVERYTHING, Choice
from filterd.store.quarantine import Busy, Held, NotHeld


class ReleaseError(Exception):
    """The release is incomplete. The text says who has the message."""


def release(database: Database, config: Config, id: str, choice: Choice = EVERYTHING, *, teach: bool = True) -> str:
    """Deliver the chosen copies without judging them again. Returns what happened, for people."""
    delivered: list[str] = []
    try:
        if not held_search.read(database, [id], choice):  # before the claim, which would hold up its owner
            raise NotHeld(id)
        with quarantine.claim(database, [id]) as busy:
            if busy:
                raise Busy(id)
            held, content = quarantine.fetch(database, id, *choice.conditions)
            if len(content) != held.size:
                raise ReleaseError(f"{id} is damaged: {len(content)} of its {held.size} bytes are left; see a backup")
            listener, (head, offset) = listener_of(held, config), as_released(held, content)
            commands = held.route["commands"].encode("latin-1")
            replies = asyncio.run(send(config, listener, commands, head, content, offset, only=held.recipients))
            delivered = [address for address, reply in replies.items() if reply.ok]
            released = held.entry(time=time.time(), action="release")
            entries = [
                released._replace(
                    recipient=to, reply=str(replies[to]), next_hop=str(config.next_hop_of(listener, to).endpoint)
                )
                for to in delivered
            ]
            quarantine.remove_copies(database, entries)
        if delivered and teach:
            learn(database, config, [(head + content[offset:], False)], Via.RELEASE, choice.user, held=True)
    except NotHeld:
        releases = (entry for entry in history.find(database, id) if entry.action == "release")
        if earlier := [entry.recipient for entry in releases if choice.covers(entry.recipient)]:
            return f"{id} has already been released to {', '.join(earlier)}."
        raise
    except StoreError as error:
        if not delivered:
            raise
        done = f"{id} went to {', '.join(delivered)}, so do not release it to them again"
        raise ReleaseError(f"{done}, but that could not be recorded: {error}") from error
    if refused := [f"{address} ({reply})" for address, reply in replies.items() if not reply.ok]:
        raise ReleaseError(
            f"{id} stays in the quarantine: the next hop refused {'; '.join(refused)}; mend that and retry"
        )
    return f"Released {id} to {', '.join(delivered)}."


def listener_of(held: Held, config: Config) -> Listener | None:
    return next((each for each in config.listeners if str(each.url) == held.route["listener"]), None)


def as_released(held: Held, content: bytes) -> tuple[bytes, int]:
    """The new head, and where the rest starts."""
    headers = [AddHeader(*header) for header in (*held.route["trace"], ("X-Filterd-Id", held.id))]
    return apply_edits(content, [*headers, RemoveVerdicts(), RemoveResults(tuple(held.route["forged"]))])


def whole_as_released(held: Held, content: bytes) -> bytes:
    head, offset = as_released(held, content)
    return head + content[offset:]
