"""The connections that one worker keeps to one next hop.

A link is busy (a client is waiting for the next hop), parked (its transaction is open, and the next hop is waiting for
a client) or spare. A parked link is taken from its owner as soon as anyone else needs it, and after a short while
regardless; the owner notices, and replays its envelope when it next needs one.
"""

import asyncio
import math
import time
from collections import deque

from filterd.smtp.link import Address, Link

_GRACE = 0.01  # a prompt client keeps its link even when others wait, which spares the next hop a replay
_CROWD = 5  # with more waiters than this for each link, granting that grace would keep the last waiting too long
_LONGEST_STALL = 2.0
_LONGEST_IDLE = 10.0
_LONGEST_LIFE = 300.0  # lets the next hop retire its processes after a reload
# Postfix slows a client down from its tenth error since the last delivery, and a link gathers many clients' errors.
_MOST_STRIKES = 9


class Pool:
    def __init__(self, address: Address, size: int) -> None:
        self._links: set[Link] = set()
        self._spare: list[Link] = []
        self._parked: dict[Link, None] = {}  # longest parked first
        self._waiting: deque[tuple[float, asyncio.Future[Link | None]]] = deque()
        self._retry: asyncio.TimerHandle | None = None
        self.configure(address, size)

    def configure(self, address: Address, size: int) -> None:
        """Links opened under the old settings are not used again."""
        self.address, self._size = address, size
        self.large_transfers = asyncio.Semaphore(max(1, size // 2))  # the other half stays free for ordinary mail
        for link in self._links:
            link.opened = -math.inf
        self.close_spare()
        self._serve_waiting()

    def take(self) -> Link | None:
        """A link, if one can be had without waiting. A new one has yet to be opened."""
        return None if self._waiting else self._available()

    def wait(self, deadline: float) -> asyncio.Future[Link | None]:
        turn: asyncio.Future[Link | None] = asyncio.get_running_loop().create_future()
        self._waiting.append((deadline, turn))
        self._serve_waiting()
        return turn

    def replace(self, link: Link) -> Link:
        """A new link in the place of one that failed."""
        self._discard(link)
        return self._new()

    def park(self, link: Link, owner: object) -> None:
        link.owner, link.rested, link.deadline = owner, time.monotonic(), math.inf
        self._parked[link] = None
        if self._waiting:
            self._serve_waiting()

    def unpark(self, link: Link, owner: object) -> bool:
        """Whether the owner still has the link."""
        if link.owner is not owner:
            return False
        del self._parked[link]
        link.owner = None
        return True

    def release(self, link: Link, *, reset: bool) -> None:
        if self._fit_for_reuse(link, reset):
            self._spare.append(link)
        if self._waiting:
            self._serve_waiting()

    def sweep(self, now: float) -> None:
        """Enforce every time limit. One periodic call costs far less than a timer for each command."""
        for link in list(self._links):
            if now > link.deadline:
                link.fail("did not answer in time")
            elif link in self._parked and now - link.rested > _LONGEST_STALL:
                self.unpark(link, link.owner)
                self.release(link, reset=True)
        while self._spare and now - self._spare[0].rested > _LONGEST_IDLE:
            self._discard(self._spare.pop(0))
        while self._waiting and now > self._waiting[0][0]:
            self._waiting.popleft()[1].set_result(None)

    def close_spare(self) -> None:
        while self._spare:
            self._discard(self._spare.pop())

    def _available(self) -> Link | None:
        while self._spare:
            link = self._spare.pop()
            if not link.failure:
                return link
            self._discard(link)
        if len(self._links) < self._size:
            return self._new()
        stalled = next(iter(self._parked), None)
        if not stalled or (time.monotonic() - stalled.rested < _GRACE and not self._crowded()):
            return None
        self.unpark(stalled, stalled.owner)
        return stalled if self._fit_for_reuse(stalled, reset=True) else self._available()

    def _crowded(self) -> bool:
        return len(self._waiting) > _CROWD * self._size

    def _serve_waiting(self) -> None:
        while self._waiting and (link := self._available()):
            self._waiting.popleft()[1].set_result(link)
        if self._waiting and self._parked and not self._retry:
            self._retry = asyncio.get_running_loop().call_later(_GRACE / 2, self._try_again)

    def _try_again(self) -> None:
        self._retry = None
        self._serve_waiting()

    def _fit_for_reuse(self, link: Link, reset: bool) -> bool:
        link.rested, link.deadline = time.monotonic(), math.inf
        link.strikes += reset
        if link.failure or link.strikes >= _MOST_STRIKES or link.rested - link.opened > _LONGEST_LIFE:
            self._discard(link)
            return False
        if reset:
            link.ask(b"RSET\r\n")  # the next user waits for the answer
        return True

    def _new(self) -> Link:
        link = Link()
        self._links.add(link)
        return link

    def _discard(self, link: Link) -> None:
        link.quit()
        self._links.remove(link)
