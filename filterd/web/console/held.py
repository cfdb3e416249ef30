"""The quarantine, and acting on much of it at once."""

import math
import time
from typing import cast, get_args

from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response

from filterd.config.values import pasted_address
from filterd.quarantine.bulk import Action, Result, act_on
from filterd.scan.live import LiveScanner
from filterd.store import held_search
from filterd.store.held_search import Filter, Order
from filterd.web.console.access import page, way_back
from filterd.web.console.values import score_given, time_given
from filterd.web.notices import Notice, redirect
from filterd.web.pages import PAGE_ROWS, changed_query, field, here, page_number, render

WORK_SECONDS = 20.0  # and then it answers, since proxies wait only a minute
_DONE = {"release": "Released", "report": "Reported as spam and deleted", "delete": "Deleted"}


def _filter(request: Request) -> Filter:
    query = request.query_params
    try:
        recipient, sender = (pasted_address(query.get(name, "")[:1000]) for name in ("recipient", "sender"))
    except ValueError as error:
        raise HTTPException(400, str(error)) from None
    times = (time_given(request, name) for name in ("since", "before"))
    return Filter._make(
        [query.get("q", ""), recipient, sender, *times, *(score_given(request, name) for name in ("min", "max"))]
    )


def held_mail(request: Request, live: LiveScanner) -> Response:
    database, now, order = live.database, time.time(), request.query_params.get("sort", "")
    choice = held_search.choose(given := _filter(request))
    total = held_search.count(database, choice)
    pages = max(math.ceil(total / PAGE_ROWS), 1)
    number, sort = min(page_number(request), pages), cast(Order, order if order in get_args(Order) else "newest")
    ids = held_search.find_ids(database, choice, sort, PAGE_ROWS, (number - 1) * PAGE_ROWS) if total else []
    return render(
        request,
        "quarantine.html",
        messages=held_search.read(database, ids, choice),
        total=total,
        is_filtered=given != Filter(),
        number=number,
        has_more=number < pages,
        seen_at=now,
        kept=live.config.retention.quarantine,
    )


def act(request: Request, live: LiveScanner) -> Response:
    """On the ticked messages, those of a page, or all that match. In each, only on the copies that match."""
    database, form, action, which = live.database, request.state.form, field(request, "action"), field(request, "which")
    if action not in _DONE:
        raise HTTPException(400, "Choose release, report or delete.")
    given, back = _filter(request), way_back(request, f"/quarantine{changed_query(request)}")
    if which == "all":  # but none that came after the page was drawn
        given = given._replace(before=min(given.before or math.inf, _seen_at(request)))
    choice = held_search.choose(given)
    ids = (
        held_search.find_ids(database, choice)
        if which == "all"
        else form.getlist("listed" if which == "page" else "id")
    )
    if not ids:
        return redirect(
            request, back, Notice("No such mail is held any more." if which == "all" else "Tick a message first.")
        )

    def ask(count: int, progress: str = "") -> Response:
        fields = [(name, value) for name, value in form.multi_items() if name not in ("csrf", "sure", "id", "listed")]
        fields += [] if which == "all" else [("listed" if which == "page" else "id", id) for id in ids[-count:]]
        values = {"action": action, "count": count, "user": choice.user, "progress": progress}
        return render(request, "confirm_held.html", 200, target=here(request), fields=fields, back=back, **values)

    if not field(request, "sure") and (action != "release" or which == "all"):
        return ask(len(ids))
    results: list[Result] = []
    deadline = time.monotonic() + WORK_SECONDS
    for batch in act_on(database, live.config, cast(Action, action), ids, choice):
        results += batch
        if time.monotonic() > deadline and len(results) < len(ids):
            return ask(len(ids) - len(results), _summary(action, results).text)
    return redirect(request, back, _summary(action, results))


def _seen_at(request: Request) -> float:
    try:
        return float(field(request, "seen_at"))
    except ValueError:
        raise HTTPException(400, "This form is out of date. Reload the page.") from None


def _summary(action: str, results: list[Result]) -> Notice:
    if len(results) == 1:
        return Notice(results[0].text, not results[0].done)
    failures = [result.text for result in results if not result.done]
    text = f"{_DONE[action]} {len(results) - len(failures):,} of {len(results):,} messages."
    return Notice(f"{text} The first failure: {failures[0]}" if failures else text, bool(failures))


ROUTES = [page("/quarantine", held_mail), page("/quarantine", act, "POST")]
