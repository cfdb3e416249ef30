"""Whether users' reports and outgoing mail reach filterd. Silence is an alarm only beside plenty of other mail."""

from collections import Counter
from collections.abc import Iterator

from sqlalchemy import func, select

from filterd.config import Config
from filterd.doctor.result import CheckResult, Status
from filterd.doctor.store import days_ago, days_since
from filterd.feedback.learn import Via
from filterd.store import Database
from filterd.store.tables import labels, senders

_PLENTY = 1000  # messages since the daemon started
_SILENT_DAYS_OF_FEEDBACK, _SILENT_DAYS_OF_OUTGOING = 30, 7
_FROM_USERS = (Via.API, Via.IMAP, Via.ADDRESS, Via.SPAMD)


def check_feedback(database: Database, metrics: Counter[str]) -> Iterator[CheckResult]:
    with database.transaction() as connection:
        latest = connection.scalar(select(func.max(labels.c.labelled_at)).where(labels.c.via.in_(_FROM_USERS)))
    if latest is None:
        remedy = "move a message to Junk and run this again; docs/feedback.md lists the ways to report"
        yield CheckResult("feedback", "note", "no user's report has arrived yet", remedy)
        return
    detail = f"the last user's report arrived {days_ago(days := days_since(latest))}"
    if days > _SILENT_DAYS_OF_FEEDBACK and metrics["filterd_messages_total"] >= _PLENTY:
        remedy = "move a message to Junk, and look for an error in the logs of Dovecot and filterd"
        yield CheckResult("feedback", "warning", detail, remedy)
    else:
        yield CheckResult("feedback", "ok", detail)


def check_outgoing(config: Config, database: Database, metrics: Counter[str]) -> Iterator[CheckResult]:
    if recipients := metrics["filterd_outgoing_recipients_total"]:
        yield CheckResult("outgoing", "ok", f"users' mail is arriving (recipients since the start: {recipients:,})")
        return
    # The count starts anew with the daemon, and another node may be the one that gets this mail.
    with database.transaction() as connection:
        latest = connection.scalar(select(func.max(senders.c.written_at)))
    if latest and (days := days_since(latest)) <= _SILENT_DAYS_OF_OUTGOING:
        yield CheckResult("outgoing", "ok", f"the whitelist last learned from sent mail {days_ago(days)}")
        return
    status: Status = "note"
    if outbound := [str(listener.url) for listener in config.listeners if listener.role == "outbound"]:
        remedy = f"have the mail server pass what users send to {outbound[0]}"
        status = "warning" if metrics["filterd_messages_total"] >= _PLENTY else "note"
    elif any(listener.url.protocol == "milter" for listener in config.listeners):
        remedy = "send a message as a user; if it does not show, give the submission service the milter too"
    else:
        remedy = "to fill the whitelist, add a listener with `role: outbound`, or run `filterd senders import`"
    yield CheckResult("outgoing", status, "filterd has seen no mail from users lately", remedy)
