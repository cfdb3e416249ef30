"""Work on a schedule: expiry, digests, IMAP accounts and retraining. Nodes share each schedule through the store."""

import asyncio
import contextlib
import json
import logging
import time
from collections.abc import Awaitable, Callable, Iterator
from datetime import timedelta
from functools import partial

from filterd.config.feedback import ImapAccount
from filterd.daemon.expiry import expire
from filterd.daemon.logs import describe_fault
from filterd.daemon.retraining import RetrainError, retrain_in_child
from filterd.feedback.learn import weigh_old_reports
from filterd.quarantine.digest import digest_period, last_due, send_digests
from filterd.scan.live import LiveScanner
from filterd.sources import SourceError
from filterd.store import StoreError, history_index
from filterd.store.changes import changing
from filterd.store.job_outcomes import RETRAINING, note_outcome
from filterd.store.notes import read_note, write_note
from filterd.training.schedule import CHECK_SECONDS, has_passed, is_due

_INDEX_SECONDS, _DIGEST_SECONDS = 60, 300
_EXPIRY_SECONDS = 3600
_REBUILD_SECONDS = 6 * 3600
_LEASE_SECONDS = 600  # a turn that a shutdown cut short comes round again after this long

_log = logging.getLogger(__name__)

# A job returns what there is to say of it, or None if it had no cause to run.
Job = Callable[[], Awaitable[str | None]]


class DigestError(Exception):
    pass


class Scheduler:
    def __init__(self, live: LiveScanner) -> None:
        self._live = live
        self._last_run: dict[str, float] = {}
        self._running: dict[str, asyncio.Task[None]] = {}
        self._asked_to_retrain = False
        self.is_retraining = False

    def retrain_now(self) -> None:
        if not self.is_retraining:
            self._asked_to_retrain = self.is_retraining = True

    async def run(self) -> None:
        async with asyncio.TaskGroup() as tasks:
            while True:
                if self._asked_to_retrain and self._is_idle(RETRAINING):
                    self._running[RETRAINING] = tasks.create_task(self._attempt(RETRAINING, self._retrain))
                for name, period, job in self._wanted():
                    if (
                        self._is_idle(name)
                        and self._live.store_is_up
                        and has_passed(self._last_run.get(name, 0), period)
                    ):
                        turn = partial(self._take_turn, name, period, job)
                        self._running[name] = tasks.create_task(self._attempt(name, turn))
                await asyncio.sleep(1)

    def _is_idle(self, name: str) -> bool:
        return name not in self._running or self._running[name].done()

    def _wanted(self) -> Iterator[tuple[str, float, Job]]:
        live, config = self._live, self._live.config
        yield f"expiry on {config.hostname}", _EXPIRY_SECONDS, partial(_in_thread, expire, live.database, config)
        yield "weighing old reports", _REBUILD_SECONDS, partial(_in_thread, weigh_old_reports, live.database, config)
        if live.database.path:
            yield "indexing the history", _INDEX_SECONDS, self._index_history
        if every := digest_period(config):
            yield "sending digests", min(every.total_seconds(), _DIGEST_SECONDS), partial(self._send_digests, every)
        for account in config.feedback.imap:
            yield f"reading {account.url}", account.every.total_seconds(), partial(self._read_account, account)
        if live.needs_rebuild:
            yield f"rebuilding {live.snapshot.model_version}", _REBUILD_SECONDS, self._retrain
        elif config.retrain_every:
            period = min(config.retrain_every.total_seconds(), CHECK_SECONDS)
            yield RETRAINING, period, partial(self._retrain_if_due, config.retrain_every)

    async def _attempt(self, name: str, job: Job) -> None:
        failed = True
        try:
            text, failed = await job(), False
        except (StoreError, SourceError, OSError, DigestError, RetrainError) as error:
            _log.warning("%s failed: %s", name, text := str(error))
        except Exception as error:
            _log.exception("%s failed", name)
            text = describe_fault(error)
        if text is not None:
            with contextlib.suppress(StoreError):
                await asyncio.to_thread(note_outcome, self._live.database, name, text, failed=failed)

    async def _take_turn(self, name: str, period: float, job: Job) -> str | None:
        started = time.time()
        self._last_run[name] = started - max(period - _LEASE_SECONDS, 0)
        if not await asyncio.to_thread(self._claim, name, period):
            return None
        text = await job()
        await asyncio.to_thread(self._finish, name, started)
        return text

    def _claim(self, name: str, period: float) -> bool:
        with changing(self._live.database) as log:
            last = read_note(log.connection, f"last {name}") or 0
            if not has_passed(last, period):
                self._last_run[name] = last
                return False
            write_note(log.connection, f"last {name}", self._last_run[name])
        return True

    def _finish(self, name: str, started: float) -> None:
        self._last_run[name] = started
        with self._live.database.transaction() as connection:
            write_note(connection, f"last {name}", started)

    async def _index_history(self) -> str:
        while await asyncio.to_thread(history_index.index_batch, self._live.database):
            await asyncio.sleep(0.2)  # so that held mail gets its turn to be written
        return ""

    async def _send_digests(self, every: timedelta) -> str:
        config, failure = self._live.config, ""
        digests = send_digests(config, last_due(config, every, time.time()))
        while sent := await asyncio.to_thread(next, digests, None):
            _log.info("digest of %d for %s: %s", sent.messages, json.dumps(sent.user), sent.reply)
            if sent.reply.temporary:
                failure = f"the one for {sent.user} got {sent.reply}"
        if failure:
            raise DigestError(failure)
        return ""

    async def _read_account(self, account: ImapAccount) -> str:
        from filterd.feedback.imap_sync import sync_account

        tally = await asyncio.to_thread(sync_account, self._live.database, self._live.config, account)
        if tally.spam or tally.ham:
            _log.info("%s: %s", account.url, tally.describe(self._live.config))
        return ""

    async def _retrain_if_due(self, every: timedelta) -> str | None:
        return await self._retrain() if await asyncio.to_thread(is_due, self._live.database, every) else None

    async def _retrain(self) -> str:
        self._asked_to_retrain, self.is_retraining = False, True
        try:
            return await retrain_in_child(self._live.config)
        finally:
            self.is_retraining = False


async def _in_thread(work: Callable[..., None], *arguments: object) -> str:
    await asyncio.to_thread(work, *arguments)
    return ""
