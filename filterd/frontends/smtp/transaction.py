"""One transaction between MAIL and its last reply, and the onward transactions that carry it."""

import asyncio
import logging
import time
from collections.abc import Awaitable, Callable, Sequence
from functools import partial

from filterd.delivery.content import Content
from filterd.delivery.envelope import EnvelopeAddress, divert_address
from filterd.delivery.partial import LateAnswer
from filterd.delivery.replies import Reply
from filterd.delivery.transaction import NextHop, OutgoingMessage, Transaction
from filterd.delivery.xforward import Origin
from filterd.frontends.incoming import Copy
from filterd.frontends.listener import ListenerContext
from filterd.frontends.observer import Observer
from filterd.mail.edits import apply_edits

log = logging.getLogger(__name__)


class OpenTransaction:
    def __init__(self, context: ListenerContext, observer: Observer, sender: EnvelopeAddress, origin: Origin) -> None:
        self._context, self._observer, self.sender, self._origin = context, observer, sender, origin
        self.recipients: list[EnvelopeAddress] = []
        self.reports: dict[int, str] = {}  # report addresses, by position among the accepted RCPTs
        self.late: list[LateAnswer] = []
        self._onward: dict[NextHop, Transaction] = {}

    @property
    def client(self) -> str:
        """Where the message came from: the forwarded origin, if there is one."""
        return dict(self._origin).get("ADDR", "")

    @property
    def accepted(self) -> int:
        return len(self.recipients) + len(self.reports)

    async def add(self, recipient: EnvelopeAddress) -> Reply | None:
        """Returns the refusal, if the recipient's next hop does not take it."""
        hop = self._context.next_hop(recipient.address)
        if hop not in self._onward:
            self._onward[hop] = hop.begin(self.sender, self._origin)
        if not (refusal := await self._onward[hop].check(recipient)):
            self.recipients.append(recipient)
        return refusal

    def abandon(self) -> None:
        while self._onward:
            self._onward.popitem()[1].abandon()

    async def forward(
        self,
        recipients: Sequence[EnvelopeAddress],
        content: Content,
        wanted: Callable[[], bool],
        copies: Sequence[Copy],
    ) -> dict[int, Reply]:
        """One onward transaction for each copy and next hop, all at once, so that the client waits only once."""
        groups: list[tuple[list[int], str, OutgoingMessage]] = []
        for copy in copies:
            head, offset = apply_edits(content, copy.edits) if copy.edits else (b"", 0)
            outgoing = OutgoingMessage(head, content, offset, bool(copy.decision and copy.decision.spam), wanted)
            by_hop: dict[NextHop, list[int]] = {}
            for position in copy.positions:
                hop = self._context.next_hop(copy.divert_to or recipients[position].address)
                by_hop.setdefault(hop, []).append(position)
            for positions in by_hop.values():
                on_late = partial(self._note_late, [recipients[position].address for position in positions])
                groups.append((positions, copy.divert_to, outgoing._replace(on_late=on_late)))
        deliveries = [
            self._divert(address, len(positions), outgoing)
            if address
            else self._deliver([recipients[position] for position in positions], outgoing)
            for positions, address, outgoing in groups
        ]
        results = [await deliveries[0]] if len(deliveries) == 1 else await asyncio.gather(*deliveries)
        return {
            position: reply
            for (positions, _, _), replies in zip(groups, results, strict=True)
            for position, reply in zip(positions, replies, strict=True)
        }

    def _note_late(self, recipients: list[str], replies: Awaitable[Sequence[Reply]]) -> None:
        self.late.append(LateAnswer(recipients, replies))

    async def _deliver(self, recipients: list[EnvelopeAddress], outgoing: OutgoingMessage) -> Sequence[Reply]:
        hop, started = self._context.next_hop(recipients[0].address), time.monotonic()
        onward = self._onward.pop(hop, None) or hop.begin(self.sender, self._origin)
        replies = await onward.deliver(recipients, outgoing)
        self._observer.next_hop_took(time.monotonic() - started)
        return replies

    async def _divert(self, address: str, count: int, outgoing: OutgoingMessage) -> Sequence[Reply]:
        """A refusal would make the client bounce spam, so it becomes a deferral."""
        (reply,) = await self._deliver([divert_address(address)], outgoing)
        if not reply.ok:
            log.warning("cannot divert to %s: %s", address, reply)
            reply = Reply(451, "4.3.0 The message cannot be stored; try again later", reply.cause)
        return [reply] * count
