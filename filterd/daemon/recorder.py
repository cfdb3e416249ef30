"""Counting, logging and recording what became of each message."""

import time

from filterd.daemon.history_entries import handled_entries, unhandled_entries
from filterd.daemon.logs import log_message
from filterd.daemon.metrics import Metrics
from filterd.daemon.outcome import Outcome
from filterd.daemon.writers import BufferedWriter
from filterd.frontends.incoming import Incoming
from filterd.frontends.refusals import Unhandled
from filterd.scan.live import LiveScanner
from filterd.store.history_entry import Entry, grouped

_REFUSALS_A_MINUTE = 300  # they cost a stranger nothing, and must not fill the disk


class OutcomeRecorder:
    def __init__(self, live: LiveScanner, metrics: Metrics, writer: BufferedWriter) -> None:
        self._live, self._metrics, self._writer = live, metrics, writer
        self._minute, self._refusals = 0.0, 0

    def record_unhandled(self, event: Unhandled) -> None:
        if (minute := time.monotonic() // 60) != self._minute:
            self._minute, self._refusals = minute, 0
        if event.reply.ok or self._refusals < _REFUSALS_A_MINUTE:
            self._writer.add_history(entries := unhandled_entries(event))
            self._refusals += 0 if event.reply.ok else len(entries)

    def record(self, mail: Incoming, outcome: Outcome) -> None:
        entries = handled_entries(mail, outcome, self._live.config)
        for entry, recipients in grouped(entries):
            log_message(entry, recipients)
        self._writer.add_history(entries)
        # A deferred message comes again, and counts then.
        final = [
            entry for entry, reply in zip(entries, outcome.replies, strict=True) if reply.ok or entry.action == "reject"
        ]
        if outcome.account:
            self._count_outgoing(final)
            return
        self._metrics.count_message({(entry.verdict, entry.action) for entry in final})
        if not outcome.findings:
            return
        self._metrics.count_scan(outcome.decisions, outcome.scan_seconds)
        as_ham, context = [entry.recipient for entry in final if entry.verdict == "ham"], outcome.findings.context
        proven_domain = context.author_domain if context.proven else ""
        if final and proven_domain:
            self._writer.add_proven_domain(proven_domain, flagged=not as_ham)
        if as_ham and self._live.config.retention.delivered:
            self._writer.offer_delivered(mail.content, context.message, as_ham, proven_domain, self._live.model)

    def _count_outgoing(self, entries: list[Entry]) -> None:
        """Apart from incoming mail, whose shares of spam and scores it would blur."""
        self._metrics.count_message({("unjudged", "relay") for entry in entries if entry.action == "relay"})
        self._metrics.count_outgoing((entry.verdict, entry.action) for entry in entries if entry.verdict != "unjudged")
