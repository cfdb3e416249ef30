"""The process beside the workers: HTTP, and the scheduler."""

import asyncio
import contextlib
import socket
from collections.abc import Iterator, Sequence
from mmap import mmap
from pathlib import Path
from typing import Any

import uvicorn
from starlette.applications import Starlette

from filterd.config import Config
from filterd.daemon.children import ControlPipe
from filterd.daemon.scheduler import Scheduler
from filterd.rules import RuleSet
from filterd.scan.live import LiveScanner
from filterd.store import Database
from filterd.web.app import create_app
from filterd.web.user_pages import create_user_app


class _Server(uvicorn.Server):
    @contextlib.contextmanager
    def capture_signals(self) -> Iterator[None]:
        yield  # the control pipe says when to stop

    async def main_loop(self) -> None:
        # The stock loop wakes ten times a second, only to see whether to stop.
        await self.finished.wait()

    def __init__(self, app: Starlette) -> None:
        quiet: Any = {"log_config": None, "access_log": False, "server_header": False}
        super().__init__(uvicorn.Config(app, lifespan="off", ws="none", timeout_graceful_shutdown=2, **quiet))
        self.finished = asyncio.Event()


async def run_service(
    config: Config, rules: RuleSet, sockets: Sequence[socket.socket], metrics: Path, ready: mmap, control: ControlPipe
) -> None:
    """`sockets` are those of `config.web_addresses`."""
    live = LiveScanner(config, rules, Database.of(config))
    await live.start()
    scheduler = Scheduler(live)
    apps = (create_app(live, metrics, lambda: bool(ready[0]), scheduler), create_user_app(live))
    servers = {_Server(app): listening for app, listening in zip(apps, sockets, strict=False)}
    serving = [asyncio.create_task(server.serve([listening])) for server, listening in servers.items()]
    working = asyncio.create_task(scheduler.run())
    await control.run(live.reconfigure)
    working.cancel()
    for server in servers:
        server.finished.set()
    await asyncio.wait([*serving, working])
