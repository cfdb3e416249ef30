"""What a mail worker counts. Each worker writes its own mapped files, which the HTTP process sums."""

import contextlib
import os
import shutil
import tempfile
from collections.abc import Iterable, Sequence
from itertools import product
from pathlib import Path

from prometheus_client import Counter, Gauge, Histogram, values

from filterd.auth.health import LIST_OUTCOMES, LOOKUP_OUTCOMES
from filterd.config import Config
from filterd.config.ownership import make_folder
from filterd.delivery.replies import Cause
from filterd.policy.decision import Decision
from filterd.rules import RuleSet

_OUTCOMES = [("ham", "deliver"), *(("spam", action) for action in ("deliver", "tag", "divert", "reject"))]
_OUTCOMES += [("unjudged", "deliver"), ("unjudged", "relay")]
_OUTGOING = [("ham", "relay"), ("spam", "relay"), ("spam", "divert")]
_SCAN_BUCKETS = (0.00025, 0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.1, 0.25, 1, 5)
_HOP_BUCKETS = (0.001, 0.005, 0.025, 0.1, 0.25, 1, 2.5, 10, 30, 90)
_SCORE_BUCKETS = (-5, -2.5, 0, 1, 2, 3, 4, 5, 6, 7, 8, 10, 15, 20)
_ROOM_NEEDED = 4 * 2**20


def make_metrics_folder(config: Config) -> Path:
    """In memory if the disk is full or read-only: writing to a mapped file there would kill each worker."""
    folder = config.state_dir / f"metrics-{config.http.port}"
    shutil.rmtree(folder, ignore_errors=True)
    with contextlib.suppress(OSError):
        if not folder.exists() and shutil.disk_usage(config.state_dir).free > _ROOM_NEEDED:
            make_folder(folder)
            return folder
    return Path(tempfile.mkdtemp(prefix="filterd-metrics-", dir="/dev/shm"))


class Metrics:
    def __init__(self, folder: Path, slot: int) -> None:
        # Files are named by slot, not by process id, so that a replacement worker continues the counts.
        os.environ["PROMETHEUS_MULTIPROC_DIR"] = str(folder)
        values.ValueClass = values.MultiProcessValue(lambda: slot)  # type: ignore[no-untyped-call]
        messages = Counter("filterd_messages", "Messages accepted, or rejected as spam", ["verdict", "action"])
        deferrals = Counter("filterd_deferrals", "Temporary refusals", ["cause"])
        refusals = Counter("filterd_refusals", "Permanent refusals", ["cause"])
        self._messages = {outcome: messages.labels(*outcome) for outcome in _OUTCOMES}
        self._turned_away = {
            (cause, temporary): counter.labels(cause)
            for temporary, counter in ((True, deferrals), (False, refusals))
            for cause in Cause
        }
        self._hits = Counter("filterd_rule_hits", "Messages that a rule hit", ["rule"])
        self._hits_by_rule: dict[str, Counter] = {}
        self._scan = Histogram("filterd_scan_seconds", "Time to read and judge a message", buckets=_SCAN_BUCKETS)
        self._hop = Histogram("filterd_next_hop_seconds", "Time for the next hop to take one", buckets=_HOP_BUCKETS)
        self._score = Histogram("filterd_score", "Scores of judged messages", buckets=_SCORE_BUCKETS)
        self._opened = Counter("filterd_connections", "Connections accepted")
        self._open = Gauge("filterd_open_connections", "Connections open now", multiprocess_mode="sum")
        self._open.set(0)
        outgoing = Counter("filterd_outgoing_recipients", "Recipients of users' mail", ["verdict", "action"])
        self._outgoing = {outcome: outgoing.labels(*outcome) for outcome in _OUTGOING}
        lookups = Counter("filterd_dns_lookups", "Queries sent to the resolver", ["outcome"])
        self._lookups = {outcome: lookups.labels(outcome) for outcome in LOOKUP_OUTCOMES}
        self._list_queries = Counter("filterd_dns_list_queries", "Names looked for in a DNS list", ["list", "outcome"])
        self.errors = Counter("filterd_judging_errors", "Messages passed on unjudged because judging failed")
        self.unwritten = Counter("filterd_history_dropped", "History entries lost while the database was down")

    def declare(self, rules: RuleSet) -> None:
        """The series that depend on the settings."""
        self._hits_by_rule.update({name: self._hits.labels(name) for name in rules.names})
        for dns_list, outcome in product(rules.config.dns.address_lists + rules.config.dns.domain_lists, LIST_OUTCOMES):
            self._list_queries.labels(dns_list.public_name, outcome)

    def count_lookup(self, outcome: str) -> None:
        self._lookups[outcome].inc()

    def count_list_query(self, name: str, outcome: str) -> None:
        self._list_queries.labels(name, outcome).inc()

    def count_message(self, outcomes: Iterable[tuple[str, str]]) -> None:
        """Once for each (verdict, action) that any of its recipients got."""
        for outcome in outcomes:
            self._messages[outcome].inc()

    def count_outgoing(self, outcomes: Iterable[tuple[str, str]]) -> None:
        """A (verdict, action) for each recipient."""
        for outcome in outcomes:
            self._outgoing[outcome].inc()

    def count_scan(self, decisions: Sequence[Decision], seconds: float) -> None:
        self._scan.observe(seconds)
        self._score.observe(min([decision.score for decision in decisions]))
        for name in {reason.name for decision in decisions for reason in decision.reasons}:
            (self._hits_by_rule.get(name) or self._hits.labels(name)).inc()

    def connection_opened(self) -> None:
        self._opened.inc()
        self._open.inc()

    def connection_closed(self) -> None:
        self._open.dec()

    def next_hop_took(self, seconds: float) -> None:
        self._hop.observe(seconds)

    def turned_away(self, cause: Cause, temporary: bool) -> None:
        self._turned_away[cause, temporary].inc()
