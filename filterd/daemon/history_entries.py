"""What became of a message, as the history's entries."""

import time
from itertools import zip_longest

from filterd.config import Config
from filterd.config.transport import Listener
from filterd.daemon.outcome import Outcome
from filterd.delivery.replies import Reply
from filterd.feedback.from_history import learnable
from filterd.frontends.incoming import Incoming
from filterd.frontends.refusals import Unhandled
from filterd.mail.message import summary
from filterd.policy.decision import Decision
from filterd.policy.other_filter import was_flagged
from filterd.store.history_entry import LONGEST_NAME, Entry

_LONGEST_MESSAGE_ID = 300


def handled_entries(mail: Incoming, outcome: Outcome, config: Config) -> list[Entry]:
    """One for each recipient, and then for each report address."""
    message = outcome.findings.message if outcome.findings else None
    author, subject = summary(message)
    shared = Entry(
        mail.id,
        time.time(),
        mail.client_address,
        mail.sender.address,
        author=author,
        subject=subject,
        account=outcome.account,
        author_name=message.author.name[:LONGEST_NAME] if message else "",
        message_id=message.header("message-id")[:_LONGEST_MESSAGE_ID] if message else "",
    )
    if message and mail.untouched and not mail.outgoing:
        shared = shared._replace(other_verdict="spam" if was_flagged(message) else "ham")
    entries = []
    recipients = [*[recipient.address for recipient in mail.recipients], *mail.reported_to]
    for recipient, reply, decision in zip_longest(recipients, outcome.replies, outcome.decisions):
        diverted_to = "feedback" if recipient in mail.reported_to else decision.divert_to if decision else ""
        is_passed_on = diverted_to not in ("feedback", "quarantine") and not (decision and decision.action == "reject")
        entry = shared._replace(
            recipient=recipient,
            verdict=decision.label if decision else "unjudged",
            action=_action(outcome, None if mail.untouched else decision),
            reply=str(reply),
            cause=_cause(reply),
            diverted_to=diverted_to,
            next_hop=_next_hop(config, mail.listener, diverted_to or recipient) if is_passed_on else "",
        )
        entries.append(_with_decision(entry, decision) if decision else entry)
    if outcome.findings and outcome.decisions:
        entries[0] = entries[0]._replace(learnable=learnable(outcome.findings.context, config))
    return entries


def unhandled_entries(event: Unhandled) -> list[Entry]:
    entry = Entry(event.id, time.time(), event.client, event.sender, reply=str(event.reply), cause=_cause(event.reply))
    return [
        entry._replace(recipient=each, action="accept" if event.reply.ok else "refuse")
        for each in event.recipients or [""]
    ]


def _with_decision(entry: Entry, decision: Decision) -> Entry:
    thresholds = (decision.actions.tag, decision.actions.divert, decision.actions.reject)
    return entry._replace(score=decision.score, model=decision.model, reasons=decision.reasons, thresholds=thresholds)


def _action(outcome: Outcome, decision: Decision | None) -> str:
    if not decision or (outcome.account and decision.action != "divert"):
        return outcome.unjudged_action
    return decision.action


def _cause(reply: Reply) -> str:
    return "" if reply.ok else reply.cause


def _next_hop(config: Config, listener: Listener, recipient: str) -> str:
    return str(config.next_hop_of(listener, recipient).endpoint) if listener.is_proxy else listener.url.protocol
