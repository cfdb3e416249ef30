"""Who reported what, and withdrawing reports."""

from itertools import islice

from sqlalchemy import ColumnElement
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response

from filterd.scan.live import LiveScanner
from filterd.store import labels
from filterd.store.corrections import correcting
from filterd.web.console.access import page, way_back
from filterd.web.console.periods import chosen_period
from filterd.web.notices import Notice, redirect
from filterd.web.pages import PAGE_ROWS, field, page_number, render


def reporters(request: Request, live: LiveScanner) -> Response:
    number, typed = page_number(request), request.query_params.get("q", "").strip().lower()
    found = [row for row in labels.count_by_reporter(live.database) if typed in (row[0] or labels.OPERATOR)]
    shown = list(islice(found, (number - 1) * PAGE_ROWS, number * PAGE_ROWS))
    return render(request, "reporters.html", reporters=shown, number=number, has_more=len(found) > number * PAGE_ROWS)


def of_user(request: Request, live: LiveScanner) -> Response:
    reporter = _reporter(request.query_params.get("user", ""))
    return _listing(request, live, labels.chosen_by(reporter), f"Reports by {reporter or 'the operator'}", reporter)


def corrections(request: Request, live: LiveScanner) -> Response:
    domain, label, reason, sender = (
        request.query_params.get(name, "") for name in ("domain", "label", "reason", "sender")
    )
    chosen = correcting(chosen_period(request).since, domain, label == "spam", reason, sender)
    title = "Spam that was missed" if label == "spam" else "Good mail that was flagged"
    return _listing(
        request, live, chosen, title + f" because of {reason}" * bool(reason) + f" from {sender}" * bool(sender)
    )


def _listing(
    request: Request, live: LiveScanner, chosen: list[ColumnElement[bool]], title: str, reporter: str | None = None
) -> Response:
    number = page_number(request)
    found = list(labels.read_labels(live.database, chosen, PAGE_ROWS, (number - 1) * PAGE_ROWS))
    values = {"reports": found, "title": title, "reporter": reporter}
    return render(request, "reports.html", 200, number=number, has_more=len(found) == PAGE_ROWS, **values)


def withdraw(request: Request, live: LiveScanner) -> Response:
    """One report or all of a user's. The message goes with its last report, so this cannot be undone."""
    user, id, back = field(request, "user"), field(request, "id"), way_back(request, "/reports")
    chosen = labels.chosen_by(_reporter(user), id=id or None)
    if not field(request, "sure"):
        return render(request, "confirm_withdrawal.html", user=user, id=id, back=back)
    labels.forget_chosen(live.database, chosen)
    return redirect(
        request, back, Notice("The report is withdrawn." if id else f"All reports by {user} are withdrawn.")
    )


def _reporter(text: str) -> str:
    try:
        return labels.read_reporter(text)
    except ValueError as error:
        raise HTTPException(400, f"user: {error}") from None


ROUTES = [
    page("/reports", reporters),
    page("/reports/user", of_user),
    page("/reports/corrections", corrections),
    page("/reports/withdraw", withdraw, "POST"),
]
