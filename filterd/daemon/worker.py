"""A mail worker: one process that serves every listener."""

import asyncio
import contextlib
import logging
import socket
from collections.abc import Mapping, Sequence
from pathlib import Path

from filterd.config import Config
from filterd.config.transport import Endpoint
from filterd.daemon.children import ControlPipe
from filterd.daemon.inbound import Inbound
from filterd.daemon.metrics import Metrics
from filterd.daemon.outbound import Outbound
from filterd.daemon.outcome import STORE_FAILED, Outcome
from filterd.daemon.recorder import OutcomeRecorder
from filterd.daemon.writers import BlockingWriter, BufferedWriter, StoredPartialDeliveries
from filterd.delivery.content import Content
from filterd.delivery.replies import Cause, Refusal, Reply
from filterd.feedback.learn import Via, forget, learn
from filterd.frontends.counts import WorkerCounts
from filterd.frontends.incoming import Incoming
from filterd.frontends.server import Server
from filterd.frontends.state import ServerState
from filterd.mail.edits import HeaderTooLarge, check_head_size
from filterd.rules import RuleSet
from filterd.scan.live import LiveScanner
from filterd.store import Database, StoreError

_LAST_FLUSH_SECONDS = 5
_log = logging.getLogger(__name__)


class Worker:
    def __init__(self, config: Config, rules: RuleSet, metrics_folder: Path, slot: int) -> None:
        self._metrics = Metrics(metrics_folder, slot)
        self._metrics.declare(rules)
        self._live = live = LiveScanner(config, rules, Database.of(config), dns=self._metrics)
        self._buffered, self._blocking = BufferedWriter(live.database, self._metrics), BlockingWriter()
        self._recorder = OutcomeRecorder(live, self._metrics, self._buffered)
        self._inbound = Inbound(live, self._blocking, self._metrics)
        self._outbound = Outbound(live, self._blocking, self._buffered, self._metrics)

    async def run(self, sockets: Mapping[Endpoint, socket.socket], counts: WorkerCounts, control: ControlPipe) -> None:
        await self._live.start()
        partial_deliveries = StoredPartialDeliveries(self._live, self._blocking)
        state = ServerState(self, partial_deliveries, self._metrics, counts, self._recorder.record_unhandled)
        server = Server(self._live.config, state)
        await server.start(sockets)
        writing = asyncio.create_task(self._buffered.keep_writing())

        async def reload(config: Config) -> None:
            await self._live.reconfigure(config)
            server.reload(config)
            self._metrics.declare(self._live.rules)

        await control.run(reload)
        await server.drain()
        writing.cancel()
        with contextlib.suppress(TimeoutError):
            await asyncio.wait_for(self._buffered.flush(), _LAST_FLUSH_SECONDS)

    async def handle(self, mail: Incoming) -> Sequence[Reply]:
        mail.untouched = self._live.config.compare
        try:
            if not mail.untouched:
                check_head_size(mail.content)  # first: one whose headers cannot be edited could never be released
            outcome = await (self._outbound if mail.outgoing else self._inbound).handle(mail)
        except HeaderTooLarge as error:
            refusal = Reply(552, f"5.3.4 Refused: {error}", Cause.SIZE)
            outcome = Outcome([refusal] * (len(mail.recipients) + len(mail.reported_to)), unjudged_action="refuse")
        try:
            self._recorder.record(mail, outcome)
        except Exception:  # it has gone on: a 4xx now would send it twice
            _log.exception("id=%s could not be recorded", mail.id)
        return outcome.replies

    async def learn(self, content: Content, spam: bool | None, user: str) -> bool:
        database, config, data = self._live.database, self._live.config, content[:]
        try:
            if spam is None:
                return bool(await self._blocking.write(lambda: forget(database, config, [data], user)))
            tally = await self._blocking.write(lambda: learn(database, config, [(data, spam)], Via.SPAMD, user))
        except StoreError as error:
            _log.error("a report could not be learned: %s", error)
            raise Refusal(*STORE_FAILED) from None
        return not tally.known
