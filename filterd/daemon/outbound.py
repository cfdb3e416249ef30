"""One outgoing message: judge it without marking it, and learn from it whom the user writes to or what they report."""

import logging

from filterd.auth.submission import entry_hop
from filterd.daemon.logs import describe_fault
from filterd.daemon.metrics import Metrics
from filterd.daemon.outcome import STORE_FAILED, Outcome
from filterd.daemon.recipient_limit import RecipientLimit
from filterd.daemon.writers import BlockingWriter, BufferedWriter
from filterd.delivery.replies import ACCEPTED, Cause, Reply
from filterd.feedback.learn import Via, learn
from filterd.frontends.incoming import Incoming
from filterd.mail import attached_messages
from filterd.mail.addresses import user_key
from filterd.mail.headers import head_fields
from filterd.policy.decision import Decision, decide_outgoing
from filterd.policy.findings import Findings
from filterd.quarantine.hold import hold
from filterd.rules.correspondence import Correspondence, correspondence
from filterd.scan.live import LiveScanner
from filterd.store import StoreError

_NO_REPORT = Reply(550, "5.6.0 Forward the message as an attachment, to one report address", Cause.PROTOCOL)
_log = logging.getLogger(__name__)


class Outbound:
    def __init__(self, live: LiveScanner, blocking: BlockingWriter, buffered: BufferedWriter, metrics: Metrics) -> None:
        self._live, self._blocking, self._buffered, self._metrics = live, blocking, buffered, metrics
        self._limit = RecipientLimit(live, blocking)

    async def handle(self, mail: Incoming) -> Outcome:
        account = self._account(mail)
        refusal = await self._learn(mail) if mail.reported_to else None
        if refusal := refusal or await self._limit.reserve(mail, account):
            replies = [refusal] * (len(mail.recipients) + len(mail.reported_to))
            return Outcome(replies, unjudged_action="relay", account=account)
        findings, decision = await self._judge(mail)
        if findings and decision and decision.action == "divert":
            replies = await self._hold(mail, findings, decision)
        else:
            replies = await mail.forward_to_all(mail.trace_edits())
            if findings and decision and any(reply.ok for reply in replies):
                self._remember(mail, findings, decision)
        await self._limit.settle(mail, account, replies)
        decisions = [decision] * len(mail.recipients) if decision else []
        replies += [ACCEPTED] * len(mail.reported_to)
        return Outcome(replies, findings, decisions, unjudged_action="relay", account=account)

    def _account(self, mail: Incoming) -> str:
        """The login if the mail server gives it, since a thief can change the sender."""
        if mail.login:
            return mail.login.lower()
        # A milter sees only the lines that the client wrote.
        entry = mail.listener.is_proxy and entry_hop(head_fields(mail.content).get("received", ()), self._live.config)
        return (entry and entry.account.lower()) or user_key(mail.sender.address) or "<>"

    async def _judge(self, mail: Incoming) -> tuple[Findings | None, Decision | None]:
        scanner = self._live.scanner
        try:
            findings = await scanner.scan_outgoing(mail.content, mail.envelope)
            decision = decide_outgoing(findings.hits[""], findings.model, scanner.config)
            return findings, decision if mail.recipients else None  # a report of spam is no spam
        except Exception as error:
            self._metrics.errors.inc()
            _log.error("id=%s could not be judged: %s", mail.id, describe_fault(error))
            return None, None

    async def _hold(self, mail: Incoming, findings: Findings, decision: Decision) -> list[Reply]:
        held = dict.fromkeys(range(len(mail.recipients)), decision)
        try:
            await self._blocking.write(lambda: hold(self._live.database, mail, findings, held, ()))
        except StoreError as error:
            _log.error("id=%s could not be quarantined: %s", mail.id, error)
            return [STORE_FAILED] * len(held)
        return [ACCEPTED] * len(held)

    def _remember(self, mail: Incoming, findings: Findings, decision: Decision) -> None:
        try:
            written = correspondence(findings.message, mail.envelope, self._live.config)
            self._buffered.add_correspondence(Correspondence(own=written.own) if decision.spam else written)
        except Exception:  # it has been sent: a 4xx now would send it twice
            _log.exception("id=%s taught the whitelist nothing", mail.id)

    async def _learn(self, mail: Incoming) -> Reply | None:
        """Returns the refusal of the whole message, if there is one."""
        try:
            if await self._blocking.write(lambda: self._take_report(mail)):
                return None
        except StoreError as error:
            _log.error("id=%s could not be learned: %s", mail.id, error)
            return STORE_FAILED
        _log.warning("id=%s is no report: it has no attached message, or calls it both spam and ham", mail.id)
        return _NO_REPORT if mail.may_refuse and not mail.recipients else None

    def _take_report(self, mail: Incoming) -> bool:
        config, sender = self._live.config, mail.sender.address
        labels = {address in config.feedback.spam_addresses for address in mail.reported_to}
        originals = attached_messages(mail.content[:])
        # Without a sender it would count as the operator's, for the whole site.
        if len(labels) > 1 or not originals or not sender:
            return False
        spam = labels.pop()
        learn(self._live.database, config, [(data, spam) for data in originals], Via.ADDRESS, sender)
        return True
