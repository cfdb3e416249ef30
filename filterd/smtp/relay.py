"""One message's dialogue with an SMTP or LMTP next hop."""

import time
from collections.abc import Sequence
from typing import NamedTuple

from filterd.smtp.content import PIECE, pieces, stuffed
from filterd.smtp.link import Answer, Link
from filterd.smtp.paths import Path
from filterd.smtp.pool import Pool
from filterd.smtp.replies import Reply, trouble
from filterd.smtp.transaction import CLIENT_GONE, Parcel
from filterd.smtp.xforward import Origin, xforward_commands


class RelayHop(NamedTuple):
    pool: Pool
    patience: float  # seconds that a client may be kept waiting for one reply

    def begin(self, sender: Path, origin: Origin) -> "Relay":
        return Relay(self.pool, self.patience, sender, origin)


class Relay:
    """MAIL goes out with the first RCPT, so a client that names no recipient costs the next hop nothing."""

    __slots__ = ("_accepted", "_origin", "_parked", "_patience", "_pool", "_sender")

    def __init__(self, pool: Pool, patience: float, sender: Path, origin: Origin) -> None:
        self._pool, self._patience, self._sender, self._origin = pool, patience, sender, origin
        self._accepted: list[Path] = []
        self._parked: Link | None = None  # while it is still ours, it has our whole envelope

    async def check(self, recipient: Path) -> Reply | None:
        deadline = time.monotonic() + self._patience
        if link := self._reclaim(deadline):
            (answer,) = await link.ask_each([recipient.command("RCPT TO", link.extensions)])
            link = self._unless_failed(link)
        whole = bool(link) or not self._accepted
        if not link:
            # Replaying the earlier recipients for each new one would let a slow client multiply its load.
            link, (answer,) = await self._open([recipient], deadline)
        if not link:
            return answer.reply
        accepted = answer.code // 100 == 2
        if accepted:
            self._accepted.append(recipient)
        else:
            link.strikes += 1
        if whole and self._accepted:
            self._pool.park(link, self)
            self._parked = link
        else:
            self._pool.release(link, reset=True)
        return None if accepted else answer.reply

    async def deliver(self, recipients: list[Path], parcel: Parcel) -> Sequence[Reply]:
        deadline = time.monotonic() + self._patience
        if len(parcel.content) <= PIECE:
            return await self._deliver(recipients, parcel, deadline)
        async with self._pool.large_transfers:
            return await self._deliver(recipients, parcel, deadline)

    async def _deliver(self, recipients: list[Path], parcel: Parcel, deadline: float) -> Sequence[Reply]:
        if recipients != self._accepted:
            self.abandon()
        if link := self._reclaim(deadline):
            go_ahead = await _announce(link)
            if self._unless_failed(link):
                return await self._transfer(link, go_ahead, parcel, len(recipients))
        link, answers = await self._open(recipients, deadline)
        refusal = next((answer.reply for answer in answers if answer.code // 100 != 2), None)
        if link and not refusal:
            return await self._transfer(link, await _announce(link), parcel, len(recipients))
        if link:
            link.strikes += len(recipients)
            self._pool.release(link, reset=True)
        # The client was told that these recipients are good. On its next attempt it will hear about each one.
        assert refusal
        return [refusal if refusal.temporary else trouble(f"answered {refusal}")] * len(recipients)

    def abandon(self) -> None:
        if self._parked and (link := self._reclaim(0)):
            self._pool.release(link, reset=True)

    def _reclaim(self, deadline: float) -> Link | None:
        link, self._parked = self._parked, None
        if link and self._pool.unpark(link, self):
            link.deadline = deadline
            return link
        return None

    def _unless_failed(self, link: Link) -> Link | None:
        if not link.failure:
            return link
        self._pool.release(link, reset=False)
        return None

    async def _open(self, recipients: list[Path], deadline: float) -> tuple[Link | None, list[Answer]]:
        """Start a transaction on any link. Returns an answer for each recipient."""
        pool = self._pool
        link = (pool.take() or await pool.wait(deadline)) if time.monotonic() < deadline else None
        if not link:
            return None, [Answer(0, "did not answer in time")] * len(recipients)
        while True:
            kept_alive = link.is_open
            link.deadline = deadline
            if not kept_alive:
                await link.open(pool.address, deadline)
            elif not link.pending.done():
                await link.pending
            offers = link.extensions
            commands = [
                *xforward_commands(self._origin, offers.get("XFORWARD", "")),  # a refusal only affects its log
                self._sender.command("MAIL FROM", offers),
                *[recipient.command("RCPT TO", offers) for recipient in recipients],
            ]
            mail, *answers = (await link.ask_each(commands))[-1 - len(recipients) :]
            # Servers drop connections that they think idle, and may have done so just now.
            if not (link.failure and kept_alive and time.monotonic() < deadline):
                return link, answers if mail.code // 100 == 2 else [mail] * len(recipients)
            link = pool.replace(link)

    async def _transfer(self, link: Link, go_ahead: Answer | None, parcel: Parcel, count: int) -> list[Reply]:
        """Send the content after DATA's answer or, without one, by BDAT. From here on nothing is tried twice."""
        delivered = False
        try:
            if go_ahead and go_ahead.code != 354:
                refusal = go_ahead.reply
                return [trouble("did not ask for the data") if refusal.ok else refusal] * count
            last = await _all_but_the_end(link, parcel, chunking=not go_ahead)
            if not parcel.wanted():
                link.fail("was disconnected")  # the only way to abort once the data has begun
                return [CLIENT_GONE] * count
            lmtp = self._pool.address.endpoint.protocol == "lmtp"
            replies = [answer.reply for answer in await link.ask(last, count if lmtp else 1)]
            delivered = replies[0].ok
            if delivered:
                link.strikes = 0
            return replies if lmtp else replies * count
        except BaseException:
            link.fail("was disconnected")
            raise
        finally:
            self._pool.release(link, reset=not delivered)


async def _announce(link: Link) -> Answer | None:
    """BDAT needs no announcement, which saves a round trip."""
    return None if "CHUNKING" in link.extensions else (await link.ask(b"DATA\r\n"))[0]


async def _all_but_the_end(link: Link, parcel: Parcel, chunking: bool) -> bytes:
    """Returns the bytes that commit the message; for most mail, that is all of it."""
    head, content, offset, _, _ = parcel
    unsent = b"BDAT %d LAST\r\n" % (len(head) + len(content) - offset) if chunking else b""
    starts_line = True
    parts = pieces(head, content, offset) if len(content) >= PIECE else (head + content[offset:],)
    for number, piece in enumerate(parts):
        if number:
            await link.stream(unsent)
            unsent = b""
            if link.failure:
                break
        unsent += piece if chunking else stuffed(piece, starts_line)
        starts_line = not piece or piece.endswith(b"\n")
    return unsent if chunking else unsent + (b".\r\n" if starts_line else b"\r\n.\r\n")
