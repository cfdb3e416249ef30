"""The first process. It has no threads, so it can fork safely at any time."""

import contextlib
import gc
import itertools
import logging
import mmap
import shutil
import signal
import socket
import time
from multiprocessing.connection import wait
from pathlib import Path
from typing import NamedTuple

from filterd.config import Config, ConfigError
from filterd.daemon.children import Child, Closable, ControlPipe
from filterd.daemon.logs import start_logging
from filterd.daemon.metrics import make_metrics_folder
from filterd.daemon.preflight import preflight, worker_count
from filterd.daemon.reloading import check_reload, reroutings
from filterd.daemon.sockets import Sockets
from filterd.daemon.systemd import notify
from filterd.daemon.worker import Worker
from filterd.frontends.counts import ConnectionCounts, WorkerCounts
from filterd.frontends.sockets import ListenError
from filterd.mail.domains import registered_domain
from filterd.rules import load_rules
from filterd.store import Database, StoreError, models
from filterd.web.tokens import create_tokens

_RESTART_PAUSE_SECONDS = 1
_MIGRATION_SECONDS = 3 * 3600
_SERVICE = -1  # the place of the HTTP process, beside the workers' 0, 1, ...

_log = logging.getLogger(__name__)


class ChildInfo(NamedTuple):
    place: int
    slot: int
    counts: WorkerCounts | None


class Supervisor:
    def __init__(self, path: Path | None) -> None:
        self._path = path
        self._config, self._rules = preflight(path)
        self._sockets, self._connection_counts = Sockets(), ConnectionCounts()
        self._children: dict[Child, ChildInfo] = {}
        self._not_before: dict[int, float] = {}
        self._ready = mmap.mmap(-1, 1)  # what /readyz says
        self._signals, self._alarm = socket.socketpair()

    def run(self) -> None:
        start_logging()
        self._alarm.setblocking(False)
        signal.set_wakeup_fd(self._alarm.fileno())
        for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
            signal.signal(number, lambda *_: None)
        with contextlib.closing(self._sockets):
            self._prepare()
            try:
                while not {signal.SIGTERM, signal.SIGINT} & set(received := self._tend()):
                    if signal.SIGHUP in received:
                        self._reload()
            finally:
                self._stop()

    def _prepare(self) -> None:
        config, database = self._config, Database.of(self._config)
        try:
            if database.exists() and database.is_outdated():
                _log.info("bringing the store up to date, which can take minutes")
                notify(f"EXTEND_TIMEOUT_USEC={_MIGRATION_SECONDS * 10**6}")  # or systemd would end it half done
            models.live_version(database)
        except StoreError as error:
            _log.warning("starting without the store: %s", error)
        database.close()
        create_tokens(config)
        self._sockets.match(config)
        self._metrics = make_metrics_folder(config)
        registered_domain("example.org")  # loads the suffix list once, for all the workers to share

    def _tend(self) -> bytes:
        """Fill empty places, then wait for something to happen. Returns the signals received."""
        staffed = {info.place for child, info in self._children.items() if not child.dismissed}
        vacant = {_SERVICE, *range(worker_count(self._config))} - staffed
        for place in sorted(vacant, reverse=True):
            if time.monotonic() >= self._not_before.get(place, 0):
                self._start(place)
        if not vacant:
            self._announce()
        return self._wait(_RESTART_PAUSE_SECONDS / 4 if vacant else None)

    def _wait(self, timeout: float | None) -> bytes:
        pipes = [child.pipe for child in self._children if not child.pipe.closed]
        stirring = wait([self._signals, *pipes, *(child.process.sentinel for child in self._children)], timeout)
        for child in list(self._children):
            if child.process.sentinel in stirring:
                self._reap(child)
            elif child.pipe in stirring:
                child.hear()
        return self._signals.recv(64) if self._signals in stirring else b""

    def _announce(self) -> None:
        if not self._ready[0] and all(child.ready or child.dismissed for child in self._children):
            self._ready[0] = 1
            urls = ", ".join(str(listener.url) for listener in self._config.listeners)
            _log.info("listening on %s; console on http://%s (`filterd token`)", urls, self._config.http.address)
            notify("READY=1")

    def _start(self, place: int) -> None:
        if self._rules.is_stale():
            with contextlib.suppress(ConfigError):
                self._rules = load_rules(self._config)
        config, rules = self._config, self._rules
        taken = {info.slot for info in self._children.values()}
        slot = next(slot for slot in itertools.count() if slot not in taken)
        counts = None if place == _SERVICE else self._connection_counts.add_worker(place, worker_count(config))
        urls = [listener.url for listener in config.listeners] if counts else config.web_addresses
        sockets = {url: self._sockets[url] for url in urls}

        async def job(control: ControlPipe) -> None:
            if counts:
                await Worker(config, rules, self._metrics, slot).run(sockets, counts, control)
            else:
                from filterd.daemon.service import run_service

                await run_service(config, rules, [*sockets.values()], self._metrics, self._ready, control)

        others: list[Closable] = [self._signals, self._alarm, *(child.pipe for child in self._children)]
        others += self._sockets.all_but([*sockets.values()])
        gc.freeze()  # the collector would otherwise write to, and so copy, the pages that the children share
        self._children[Child(job, others)] = ChildInfo(place, slot, counts)

    def _reap(self, child: Child) -> None:
        child.process.join()
        child.pipe.close()
        info = self._children.pop(child)
        if info.counts:
            info.counts.clear()
        if not child.dismissed:
            _log.error("process %s ended with status %s; replacing it", child.process.pid, child.process.exitcode)
            self._not_before[info.place] = child.started + _RESTART_PAUSE_SECONDS
        child.process.close()

    def _reload(self) -> None:
        try:
            config, rules = preflight(self._path)
            check_reload(self._config, config)
            self._sockets.match(config)
        except (ConfigError, ListenError, OSError) as error:
            _log.error("keeping the old settings: %s", error)
            return
        except Exception:
            _log.exception("keeping the old settings, since the new ones could not be read")
            return
        for change in reroutings(self._config, config):
            _log.info("sending %s", change)
        replace = _fixed_at_fork(config) != _fixed_at_fork(self._config)
        self._config, self._rules = config, rules
        for child in self._children:
            if replace:
                child.dismiss()
            else:
                child.reload(config)
        _log.info("reloaded")

    def _stop(self) -> None:
        self._ready[0] = 0
        notify("STOPPING=1")
        self._sockets.close(keep=self._config.http)
        limits = self._config.limits
        deadline = time.monotonic() + (limits.drain_time + limits.next_hop_time).total_seconds() + 10
        # The HTTP process goes last, so that the drain can be watched.
        for service in (False, True):
            leaving = [child for child, info in self._children.items() if (info.place == _SERVICE) == service]
            for child in leaving:
                child.dismiss()
            for child in leaving:
                child.process.join(max(deadline - time.monotonic(), 1))
                child.process.kill()
                self._reap(child)
        shutil.rmtree(self._metrics, ignore_errors=True)
        _log.info("stopped")


def _fixed_at_fork(config: Config) -> object:
    return {listener.url for listener in config.listeners}, config.web_addresses, config.database, worker_count(config)
