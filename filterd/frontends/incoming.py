"""One message as the handler sees it, whichever way it came in."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from filterd.config.transport import Listener
from filterd.delivery.content import Content
from filterd.delivery.envelope import EnvelopeAddress
from filterd.delivery.replies import ACCEPTED, Reply
from filterd.mail import ClientKind, Envelope, Trust
from filterd.mail.edits import AddHeader, Edit, RemoveVerdicts
from filterd.policy.decision import Decision


class Copy(NamedTuple):
    """The message as some of its recipients are to get it."""

    positions: Sequence[int]  # among the recipients
    edits: Sequence[Edit]
    decision: Decision | None = None  # none for mail that was not judged

    @property
    def divert_to(self) -> str:
        return self.decision.divert_to if self.decision else ""


Forward = Callable[[Sequence[Copy]], Awaitable[dict[int, Reply]]]


@dataclass(slots=True)
class Incoming:
    id: str
    listener: Listener
    trust: Trust  # of the peer, never of a forwarded origin
    sender: EnvelopeAddress
    recipients: Sequence[EnvelopeAddress]
    client_address: str  # where the message came from: the forwarded origin, if there is one
    helo: str
    received: str  # the value of our Received header
    content: Content  # every line ends in CRLF; valid until the handler returns
    forward: Forward  # hands the copies on, and returns a reply for each position in them
    outgoing: bool = False  # a user of the site is sending it
    reported_to: Sequence[str] = ()  # report addresses; they are not in `recipients`, and are never relayed
    may_refuse: bool = False
    client_kind: ClientKind = ClientKind.UNSAID
    login: str = ""  # the client's, if the mail server gives it
    untouched: bool = False  # filterd is only being compared with another filter

    @property
    def envelope(self) -> Envelope:
        recipients = tuple([recipient.address for recipient in self.recipients])
        return Envelope(self.sender.address, recipients, self.client_address, self.helo, self.client_kind)

    def trace_edits(self, between: Sequence[Edit] = ()) -> list[Edit]:
        """What every message gets. Behind a milter, the mail server's own Received line stands for ours."""
        received = [AddHeader("Received", self.received)] if self.listener.url.protocol != "milter" else []
        return [*received, *between, AddHeader("X-Filterd-Id", self.id), RemoveVerdicts()]

    async def forward_to_all(self, edits: Sequence[Edit]) -> list[Reply]:
        positions = range(len(self.recipients))
        replies = await self.forward([Copy(positions, () if self.untouched else edits)]) if positions else {}
        return [replies[position] for position in positions]


class Returned(list[Copy]):
    """A `Forward` for a client that keeps the message: it gathers the copies, which go back in the answer."""

    async def __call__(self, copies: Sequence[Copy]) -> dict[int, Reply]:
        self.extend(copies)
        return {position: ACCEPTED for copy in copies for position in copy.positions}
