"""What a worker's sessions share."""

import asyncio
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Protocol

from filterd.delivery.content import Content
from filterd.delivery.partial import PartialDeliveries
from filterd.delivery.replies import Reply
from filterd.frontends.counts import WorkerCounts
from filterd.frontends.incoming import Incoming
from filterd.frontends.observer import Observer
from filterd.frontends.refusals import Unhandled


class Handler(Protocol):
    async def handle(self, mail: Incoming, /) -> Sequence[Reply]:
        """A reply for each recipient, and then for each report address."""

    async def learn(self, content: Content, spam: bool | None, user: str, /) -> bool:
        """Record a report or, for None, withdraw one. Returns whether that changed anything."""


class Session(Protocol):
    waiting_since: float  # infinite while the client is the one who waits

    @property
    def in_transaction(self) -> bool: ...

    def check_time(self, now: float) -> None: ...

    def dismiss(self, reply: Reply) -> None:
        """End the session, while it waits for its client."""


@dataclass(slots=True)
class ServerState:
    handler: Handler
    partial_deliveries: PartialDeliveries
    observer: Observer
    counts: WorkerCounts
    record: Callable[[Unhandled], None] = lambda _: None  # in the history
    sessions: set[Session] = field(default_factory=set)
    late_answers: set[asyncio.Task[None]] = field(default_factory=set)  # each waits for one, and records it
    draining: bool = False
