"""One incoming message: scan it, decide for each recipient, and carry that out."""

import logging
import time
from collections.abc import Sequence

from filterd.auth.results import forged_ids
from filterd.daemon.logs import describe_fault
from filterd.daemon.metrics import Metrics
from filterd.daemon.outcome import STORE_FAILED, Outcome
from filterd.daemon.writers import BlockingWriter
from filterd.delivery.replies import ACCEPTED, Cause, Reply
from filterd.frontends.incoming import Copy, Incoming
from filterd.mail.edits import AddHeader, Edit, RemoveResults
from filterd.policy.decision import Decision, decide
from filterd.policy.findings import Findings
from filterd.policy.headers import verdict_edits
from filterd.policy.protocols import fit_to_listener
from filterd.quarantine.hold import hold
from filterd.scan.live import LiveScanner
from filterd.store import StoreError

_REFUSED = Reply(550, "5.7.1 Refused as spam", Cause.SPAM)
_log = logging.getLogger(__name__)


class Inbound:
    def __init__(self, live: LiveScanner, blocking: BlockingWriter, metrics: Metrics) -> None:
        self._live, self._blocking, self._metrics = live, blocking, metrics

    async def handle(self, mail: Incoming) -> Outcome:
        scanner, envelope, started = self._live.scanner, mail.envelope, time.perf_counter()
        config, recipients = scanner.config, envelope.recipients
        forged = RemoveResults(forged_ids(config, mail.trust))
        try:
            findings = await scanner.scan(mail.content, envelope, mail.trust)
            decisions = [decide(findings, recipient, config) for recipient in recipients]
        except Exception as error:
            return await self._pass_unjudged(mail, forged, error)
        seconds = time.perf_counter() - started
        if mail.untouched:
            decisions = [decision._replace(action="tag") if decision.spam else decision for decision in decisions]
            replies = await mail.forward_to_all([])
        else:
            decisions = fit_to_listener(decisions, recipients, config, mail.listener, may_refuse=mail.may_refuse)
            replies = await self._carry_out(mail, findings, decisions, forged)
        return Outcome(replies, findings, decisions, scan_seconds=seconds)

    async def _carry_out(
        self, mail: Incoming, findings: Findings, decisions: Sequence[Decision], forged: RemoveResults
    ) -> list[Reply]:
        replies: dict[int, Reply] = {}
        held: dict[int, Decision] = {}
        groups: dict[tuple[str, tuple[Edit, ...]], list[int]] = {}
        for position, decision in enumerate(decisions):
            if decision.action == "reject":
                replies[position] = _REFUSED
            elif decision.divert_to == "quarantine":
                held[position] = decision
            else:
                groups.setdefault((decision.divert_to, tuple(verdict_edits(decision))), []).append(position)
        if held:
            try:
                await self._blocking.write(lambda: hold(self._live.database, mail, findings, held, forged.authserv_ids))
                replies |= dict.fromkeys(held, ACCEPTED)
            except StoreError as error:
                _log.error("id=%s could not be quarantined: %s", mail.id, error)
                # The retry comes for all, and without the store there is no record of who has the message.
                if mail.listener.url.protocol != "lmtp":
                    return [STORE_FAILED] * len(decisions)
                replies |= dict.fromkeys(held, STORE_FAILED)
        own_results = [AddHeader("Authentication-Results", findings.auth_header)] if findings.auth_header else []
        copies = [
            Copy(positions, [*own_results, *mail.trace_edits(edits), forged], decisions[positions[0]])
            for (_, edits), positions in groups.items()
        ]
        replies |= await mail.forward(copies)
        return [replies[position] for position in range(len(decisions))]

    async def _pass_unjudged(self, mail: Incoming, forged: RemoveResults, error: Exception) -> Outcome:
        self._metrics.errors.inc()
        _log.error("id=%s could not be judged: %s", mail.id, describe_fault(error))
        marked = AddHeader("X-Filterd-Error", f"not judged ({type(error).__name__})")
        return Outcome(await mail.forward_to_all([*mail.trace_edits([marked]), forged]))
