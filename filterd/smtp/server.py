"""All listeners of one worker."""

import asyncio
import functools
import resource
import socket
import time
from collections.abc import Mapping

from filterd.config import Config
from filterd.config.transport import Endpoint
from filterd.smtp.census import Seat
from filterd.smtp.connection import Connection
from filterd.smtp.hops import SWEEP_INTERVAL, Hops
from filterd.smtp.incoming import Handler
from filterd.smtp.ledger import Ledger
from filterd.smtp.observer import Observer
from filterd.smtp.route import Route
from filterd.smtp.session import SHUTTING_DOWN, Session
from filterd.smtp.sockets import BACKLOG
from filterd.smtp.tls import check_tls

_DRAIN_INTERVAL = 0.02
_DRAIN_GRACE = 0.5  # a client that has only just connected gets to send its message
_MOST_OPEN_FILES = 1 << 20


class Server:
    def __init__(self, config: Config, handler: Handler, ledger: Ledger, observer: Observer, seat: Seat) -> None:
        self.handler, self.ledger, self.observer, self.seat = handler, ledger, observer, seat
        self.sessions: set[Connection] = set()
        self.draining = False
        self._hops = Hops()
        self._routes: dict[Endpoint, Route] = {}
        self._listening: list[asyncio.Server] = []
        self._clocks: list[asyncio.Task[None]] = []
        self.reload(config)

    async def start(self, sockets: Mapping[Endpoint, socket.socket]) -> None:
        """Serve each listener's socket, which is closed by `drain`."""
        self.loop = asyncio.get_running_loop()
        # The usual soft limit of 1,024 open files is below limits.connections.
        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, min(hard, _MOST_OPEN_FILES)), hard))
        self._clocks = [asyncio.create_task(self._hops.keep_time()), asyncio.create_task(self._keep_time())]
        for url, listening in sockets.items():
            factory = functools.partial(self._session, url)
            self._listening.append(await self.loop.create_server(factory, sock=listening, backlog=BACKLOG))

    def reload(self, config: Config) -> None:
        """Open sessions follow the new settings from their next MAIL. After a ConfigError, nothing has changed."""
        check_tls(config)
        connections = self.seat.share_of(config.limits.next_hop_connections)
        routes = {
            listener.url: Route(config, listener, self._hops.configure(config, listener, connections))
            for listener in config.listeners
        }
        for url, old in self._routes.items():
            old.successor = routes.get(url)
        self._routes |= routes
        self._drain_time = config.limits.drain_time.total_seconds()

    async def drain(self) -> None:
        """Stop listening, and let transactions finish. A delivery that is under way is never cut short."""
        self.draining = True
        for listening in self._listening:
            listening.close()
        deadline = time.monotonic() + self._drain_time
        while True:
            await asyncio.sleep(_DRAIN_INTERVAL)  # first, since a connection may be accepted but not yet a session
            if not self.sessions:
                break
            now = time.monotonic()
            for session in list(self.sessions):
                waited = now - session.waiting_since
                if (
                    session.transport
                    and waited >= 0
                    and (now > deadline or (waited > _DRAIN_GRACE and not session.draft))
                ):
                    session.refuse(SHUTTING_DOWN)
        for clock in self._clocks:
            clock.cancel()
        self._hops.close_spare()

    def _session(self, url: Endpoint) -> Session:
        return Session(self, self._routes[url])

    async def _keep_time(self) -> None:
        while True:
            await asyncio.sleep(SWEEP_INTERVAL)
            now = time.monotonic()
            for session in list(self.sessions):
                session.check_time(now)
