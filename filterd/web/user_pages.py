"""Each user's own held mail, behind the key in their digest.

The pages answer at any path and link only by query, so a proxy may put them under any prefix. The key is also the
defence against forged forms. Only a POST changes anything, since mail scanners open links.
"""

import logging
import time

from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from filterd.feedback.list_edits import read_entry, read_owner
from filterd.mail import parse
from filterd.quarantine.digest_message import whom_to_ask
from filterd.quarantine.links import read_key
from filterd.quarantine.release import ReleaseError, release
from filterd.rules.list_entries import is_network
from filterd.scan.live import LiveScanner
from filterd.store import StoreError, held_search, history, lists, quarantine
from filterd.store.held_search import owned_by
from filterd.store.quarantine import NotHeld
from filterd.web.list_changes import LIST_ACTIONS, change_list
from filterd.web.notices import Notice, redirect
from filterd.web.pages import PAGE_ROWS, changed_query, field, page_number, read_form, render

_GONE = "This message is no longer held."

_log = logging.getLogger(__name__)


def create_user_app(live: LiveScanner) -> Starlette:
    async def serve(request: Request) -> Response:
        user = await run_in_threadpool(_admit, request, live)
        if request.method == "POST":
            request.state.form = await read_form(request)
            return await run_in_threadpool(_act, request, live, user)
        return await run_in_threadpool(_message if "id" in request.query_params else _listing, request, live, user)

    routes = [Route("/{path:path}", serve, methods=["GET", "POST"])]
    return Starlette(routes=routes, exception_handlers={HTTPException: _explain, StoreError: _explain})


def _admit(request: Request, live: LiveScanner) -> str:
    if not (holder := read_key(live.database, key := request.query_params.get("key", ""))):
        raise HTTPException(403, "This link is not valid. Open the whole link from your latest digest.")
    if holder.until <= time.time():
        contact = whom_to_ask(live.config, holder.user)
        raise HTTPException(403, f"This link has expired. Open one from a later digest, or ask {contact} for one.")
    request.state.secret = key
    return holder.user


async def _explain(request: Request, error: Exception) -> Response:
    if not isinstance(error, HTTPException):  # its text is for the postmaster
        _log.warning("a user's page failed: %s", error)
        error = HTTPException(503, "Your held mail cannot be reached just now. Try again later.")
    return render(request, "user_error.html", error.status_code, problem=error.detail)


def _listing(request: Request, live: LiveScanner, user: str) -> Response:
    database, own, number = live.database, owned_by(user), page_number(request)
    ids = held_search.find_ids(database, own, "lowest", PAGE_ROWS + 1, (number - 1) * PAGE_ROWS)
    return render(
        request,
        "user_list.html",
        user=user,
        messages=held_search.read(database, ids[:PAGE_ROWS], own),
        total=held_search.count(database, own),
        number=number,
        has_more=len(ids) > PAGE_ROWS,
        kept=live.config.retention.quarantine,
        entries=lists.read_entries(database, scope=user) if _has_lists(user) else None,
    )


def _message(request: Request, live: LiveScanner, user: str) -> Response:
    id, own = request.query_params["id"], owned_by(user)
    try:
        held, content = quarantine.fetch(live.database, id, *own.conditions)
    except NotHeld:
        if any(each.action == "release" and own.covers(each.recipient) for each in history.find(live.database, id)):
            return render(request, "user_error.html", done="This message has been released to your mailbox.")
        raise HTTPException(404, _GONE) from None
    sender = _has_lists(user) and (held.author or held.sender)
    return render(request, "user_message.html", user=user, held=held, message=parse(content), sender=sender)


def _act(request: Request, live: LiveScanner, user: str) -> Response:
    action, back = field(request, "action"), changed_query(request, id="")
    if action not in ("release", "release and allow", *LIST_ACTIONS):
        raise HTTPException(400, "Choose release, allow, block or remove.")
    notice = _release(live, user, field(request, "id")) if action.startswith("release") else Notice("")
    if action != "release" and not notice.is_problem:
        try:
            if not _has_lists(user) or is_network(read_entry(text := field(request, "entry"))):
                raise ValueError("only the postmaster can do that")
            listed = change_list(live.database, user, text, action.split()[-1], back, {})
        except ValueError as error:
            listed = Notice(f"Your lists are as they were: {error}.", is_problem=True)
        if notice.text and listed.button:  # the release cannot be undone
            listed = listed._replace(button=listed.button._replace(label="Undo the allowing"))
        notice = listed._replace(text=f"{notice.text} {listed.text}".strip())
    return redirect(request, back, notice)


def _release(live: LiveScanner, user: str, id: str) -> Notice:
    try:
        release(live.database, live.config, id, owned_by(user))
    except NotHeld:
        return Notice(_GONE, is_problem=True)
    except ReleaseError as error:
        _log.warning("a user's release failed: %s", error)
        contact = whom_to_ask(live.config, user)
        return Notice(f"That did not work. Try again later, or ask {contact} about {id}.", is_problem=True)
    return Notice("The message has been released to your mailbox.")


def _has_lists(user: str) -> bool:
    """An odd recipient, such as a bare name, must not pass for a domain."""
    try:
        return "@" in user and read_owner(user) == user
    except ValueError:
        return False
