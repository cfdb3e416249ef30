"""A scanner for a long-running process. It follows the store and the rule files, and outlasts their failures."""

import asyncio
import contextlib
import logging
from concurrent.futures import ThreadPoolExecutor
from typing import TYPE_CHECKING

from filterd.auth.health import DnsCounter
from filterd.config import Config, ConfigError
from filterd.rules import RuleSet, load_rules
from filterd.rules.ruleset import file_versions
from filterd.scan import model_files
from filterd.scan.scanner import Scanner
from filterd.scan.snapshot import Snapshot
from filterd.store import Database, StoreError
from filterd.store.changes import Position, Update, changes_since
from filterd.store.database import batches

if TYPE_CHECKING:
    from filterd.auth.verifier import Verifier

POLL_SECONDS = 0.4
_START_WAIT_SECONDS = 5
_SILENCE_SECONDS = 10

_log = logging.getLogger(__name__)


class LiveScanner:
    """Loading happens in threads; what the scanner reads changes only on the event loop."""

    def __init__(self, config: Config, rules: RuleSet, database: Database, *, dns: DnsCounter | None = None) -> None:
        """Only a scanner that is given `dns`, to count its look-ups, makes any."""
        self.config, self.rules, self.database = config, rules, database
        self.snapshot, self.model = Snapshot(), model_files.newest_local_model(config)
        self.store_is_up = self.needs_rebuild = False
        self._position, self._opened = Position(), ("", 0)
        self._threads, self._polled = ThreadPoolExecutor(2), asyncio.Event()
        self.complaints: dict[str, str] = {}
        self._dns = dns
        self._verifier = self._new_verifier()
        self._assemble()

    async def start(self) -> None:
        """Returns once the store was read, or has proved slow or down: mail does not wait for it."""
        self._tasks = [asyncio.create_task(job) for job in (self._follow_store(), self._follow_rules())]
        with contextlib.suppress(TimeoutError):
            await asyncio.wait_for(self._polled.wait(), _START_WAIT_SECONDS)

    async def reconfigure(self, config: Config) -> None:
        self.rules = await asyncio.get_running_loop().run_in_executor(self._threads, load_rules, config)
        self.config = config
        self._verifier = self._new_verifier()
        self._assemble()

    def _assemble(self) -> None:
        self.scanner = Scanner(self.config, self.rules, self.model, self.snapshot.facts, self._verifier)

    def _new_verifier(self) -> "Verifier | None":
        if not (self._dns and self.config.dns.resolver):
            return None
        from filterd.auth.verifier import Verifier

        return Verifier(self.config, self._dns)

    async def _follow_store(self) -> None:
        while True:
            try:
                await self._catch_up()
                self.store_is_up = True
                await self._follow_model()
                self._complain("store", "")
            except Exception as error:
                self.store_is_up = not isinstance(error, StoreError)
                self._complain("store", f"judging by what is already known: {error}")
            self._polled.set()
            await asyncio.sleep(POLL_SECONDS)

    async def _catch_up(self) -> None:
        """A whole load is made beside the facts in use, and takes their place when it is complete."""
        snapshot, position = self.snapshot, self._position
        while update := await self._next_update(position):
            snapshot, position = Snapshot() if update.whole else snapshot, update.position
            for batch in batches(update.changes, 1000):
                snapshot.apply(batch)
                if snapshot is self.snapshot:
                    await self._index_reports(snapshot)
                await asyncio.sleep(0)
            if update.complete:
                await self._index_reports(snapshot)
                self.snapshot, self._position = snapshot, position
                self._assemble()
                return

    async def _next_update(self, position: Position) -> Update | None:
        asking = asyncio.get_running_loop().run_in_executor(self._threads, changes_since, self.database, position)
        await asyncio.wait([asking], timeout=_SILENCE_SECONDS)
        if not asking.done():  # a server that hangs raises no error
            self.store_is_up = False
            self._complain("store", f"judging by what is already known: database {self.database.name} does not answer")
        return await asking

    async def _index_reports(self, snapshot: Snapshot) -> None:
        """Nothing changes the reports meanwhile, since only this task does."""
        if (reports := snapshot.facts.reports).needs_indexing:
            reports.use_index(await asyncio.get_running_loop().run_in_executor(self._threads, reports.build_index))

    async def _follow_model(self) -> None:
        wanted = self.snapshot.model_version
        if (wanted, self._file_time()) != self._opened:
            opening = self._threads.submit(model_files.open_model, self.config, self.database, wanted)
            self.model, self.needs_rebuild = await asyncio.wrap_future(opening)
            self._opened = wanted, self._file_time()
            self._assemble()
            self._threads.submit(model_files.note_served, self.config, self.model.version)

    def _file_time(self) -> int:
        """The file is mapped, so writing to it would change verdicts: it is then checked and fetched again."""
        try:
            return model_files.model_path(self.config, self.model.version).stat().st_mtime_ns
        except OSError:
            return 0

    async def _follow_rules(self) -> None:
        tried = None
        while True:
            await asyncio.sleep(2 * POLL_SECONDS)
            try:
                config = self.config
                if (versions := file_versions(config)) not in (self.rules.versions, tried):
                    tried = versions
                    rules = await asyncio.get_running_loop().run_in_executor(self._threads, load_rules, config)
                    if config is self.config:
                        self.rules = rules
                        self._assemble()
                    self._complain("rules", "")
            except (ConfigError, OSError) as error:
                self._complain("rules", f"keeping the rules in force: {error}")

    def _complain(self, subject: str, complaint: str) -> None:
        """Log a lasting trouble once, and its end."""
        if complaint != self.complaints.get(subject, ""):
            _log.warning("%s", complaint or f"the {subject} can be read again")
        self.complaints[subject] = complaint
