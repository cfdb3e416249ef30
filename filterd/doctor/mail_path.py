"""Sending a good and a GTUBE message through, and finding where each went."""

import re
import socket
import time
from collections.abc import Iterator

from filterd.config import Config
from filterd.config.transport import Endpoint, Listener
from filterd.delivery.connection import ServerAddress
from filterd.doctor import milter_client, smtp_client, spamd_client
from filterd.doctor.listeners import is_served
from filterd.doctor.result import CheckResult, cause_of
from filterd.doctor.sample_mail import SampleMail, sample_mail
from filterd.doctor.sockets import ANSWER_SECONDS, UNREACHABLE, connect
from filterd.store import Database, history

HISTORY_SECONDS = 15.0  # for a queue in front, a slow resolver, and the history's own batches
_POLL_SECONDS = 0.25


def check_mail_path(
    config: Config, database: Database, way_in: Listener | Endpoint, recipient: str
) -> Iterator[CheckResult]:
    """`way_in` is one of filterd's listeners, or a mail server that should call filterd."""
    listener, url = (way_in, way_in.url) if isinstance(way_in, Listener) else (None, way_in)
    for is_spam in (False, True):
        mail, check = sample_mail(recipient, is_spam), "gtube mail" if is_spam else "good mail"
        try:
            with connect(url) as connection:
                if listener and not is_served(config, listener, connection):
                    remedy = "send it through your mail server, with --via"
                    yield CheckResult(check, "warning", f"not sent, since {url} does not serve this machine", remedy)
                    return
                connection.settimeout(
                    (config.limits.next_hop_time + config.dns.timeout).total_seconds() + ANSWER_SECONDS
                )
                reply = _send(config, way_in, connection, recipient, mail.content)
        except UNREACHABLE as error:
            remedy = "mend the listener first" if listener else "start that mail server, or correct --via"
            yield CheckResult(check, "failed", f"not sent to {url}: {cause_of(error)}", remedy)
            return
        if entry := _look_up(database, mail, reply, listener):
            result = _judge_outcome(mail, entry, listener, check)
        elif reply.startswith("2"):
            remedy = "name the running daemon's configuration with -c, and stop any other filter on that port"
            if not listener:
                remedy = "read the mail server's log: the message is still queued, or does not pass through filterd"
            result = CheckResult(check, "failed", f"accepted ({reply}), but filterd has no record of it", remedy)
        else:
            remedy = "give an address that has a mailbox here; if it has, that server's log says more"
            result = CheckResult(check, "failed", f"turned away before filterd judged it: {reply}", remedy)
        yield result._replace(detail=f"through {url}: {result.detail}")
        if not entry:
            return  # the second would fare no better, and GTUBE is for the filter alone


def _send(
    config: Config, way_in: Listener | Endpoint, connection: socket.socket, recipient: str, content: bytes
) -> str:
    if isinstance(way_in, Endpoint):
        # Mail servers commonly refuse a client that greets with their own name.
        return smtp_client.converse(
            connection, ServerAddress(way_in, "[127.0.0.1]", None, ""), recipient, content
        ).reply
    if way_in.url.protocol == "milter":
        return milter_client.send(connection, config.hostname, recipient, content)
    if way_in.url.protocol == "spamd":
        return spamd_client.send(connection, recipient, content)
    return smtp_client.converse_with_listener(connection, config, way_in, recipient, content).reply


def _look_up(database: Database, mail: SampleMail, reply: str, listener: Listener | None) -> history.Entry | None:
    named = re.search(r"\(filterd id (\S+)\)$", reply)
    # A mail server may refuse what filterd judged in words of its own, but it has no reason to refuse good mail.
    if not (named or reply.startswith("2") or (mail.is_spam and not listener)):
        return None
    deadline = time.monotonic() + HISTORY_SECONDS
    while time.monotonic() < deadline:
        time.sleep(_POLL_SECONDS)
        if found := history.find(database, named[1]) if named else history.search(database, mail.mark, "", None, 1):
            return found[0]
    return None


def _judge_outcome(mail: SampleMail, entry: history.Entry, listener: Listener | None, check: str) -> CheckResult:
    if entry.score is None or entry.account:
        remedy = "send it to the port for incoming mail" if entry.account else "filterd's log has the cause, by that id"
        detail = "taken for outgoing mail" if entry.account else "not judged"
        return CheckResult(check, "failed", f"{detail} (id {entry.id})", remedy)
    scored = f"scored {entry.score:.1f}"
    if not entry.reply.startswith("2") and entry.action != "reject":
        remedy = "mend what that reply names; the logs of filterd and the next hop say more"
        return CheckResult(check, "failed", f"{scored}, and was not delivered: {entry.reply} (id {entry.id})", remedy)
    detail = f"{scored}, and {_destination(entry, listener)} (id {entry.id})"
    if (entry.verdict == "spam") == mail.is_spam:
        return CheckResult(check, "ok", detail)
    reasons = ", ".join(f"{name} {points:+.1f}" for name, points, *_ in entry.reasons)
    if mail.is_spam:
        return CheckResult(check, "failed", f"{detail}: {reasons}", "lower this recipient's actions.tag")
    remedy = "look at those reasons, and at this recipient's actions.tag; `filterd model rollback` undoes a bad model"
    return CheckResult(check, "warning", f"{detail}: {reasons}", remedy)


def _destination(entry: history.Entry, listener: Listener | None) -> str:
    if entry.action == "reject":
        return "was refused"
    if entry.action == "divert":
        return "is held in the quarantine" if entry.outcome == "held" else f"was diverted to {entry.diverted_to}"
    marked = "unchanged" if entry.other_verdict else "marked as spam" if entry.action == "tag" else "as good mail"
    if not listener:
        return f"went on {marked}"
    if not listener.is_proxy:
        return f"would go on {marked}"
    return f"went to {entry.next_hop} {marked}"
