"""The allow and block lists of the site, its domains and its users."""

from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response

from filterd.feedback.list_edits import allowing_caveat, read_entry, read_owner
from filterd.scan.live import LiveScanner
from filterd.store import lists
from filterd.web.console.access import page, way_back
from filterd.web.list_changes import LIST_ACTIONS, change_list
from filterd.web.notices import Notice, redirect
from filterd.web.pages import PAGE_ROWS, field, page_number, render


def show(request: Request, live: LiveScanner) -> Response:
    number, typed = page_number(request), request.query_params.get("q", "")[:1000]
    try:
        typed = read_owner(typed)
    except ValueError:
        typed = typed.strip().lower()
    found = lists.read_entries(live.database, containing=typed, limit=PAGE_ROWS, skip=(number - 1) * PAGE_ROWS)
    return render(request, "lists.html", entries=found, number=number, has_more=len(found) == PAGE_ROWS)


def change(request: Request, live: LiveScanner) -> Response:
    action, text, back = field(request, "action"), field(request, "entry"), way_back(request, "/lists")
    if action not in LIST_ACTIONS:
        raise HTTPException(400, "Choose allow, block or remove.")
    try:
        scope = field(request, "scope").strip() and read_owner(field(request, "scope"))
        notice = change_list(live.database, scope, text, action, "/lists", {"scope": scope, "back": back})
    except ValueError as error:
        return redirect(request, back, Notice(f"Nothing was changed: {error}.", is_problem=True))
    if action == "allow":
        notice = notice._replace(text=f"{notice.text} {allowing_caveat(live.config, [read_entry(text)])}")
    return redirect(request, back, notice)


ROUTES = [page("/lists", show), page("/lists", change, "POST")]
