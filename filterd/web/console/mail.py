"""Finding a message, seeing what became of it and why, and correcting its verdict."""

from collections.abc import Sequence
from urllib.parse import quote

from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response

from filterd.feedback.from_history import report_from_history
from filterd.feedback.learn import Via, learn
from filterd.mail import parse
from filterd.mail.addresses import domain_of, user_key
from filterd.mail.domains import registered_domain
from filterd.model.known_domains import is_shared
from filterd.quarantine.release import whole_as_released
from filterd.scan.live import LiveScanner
from filterd.store import Database, history, labels, lists, quarantine
from filterd.store.history_entry import Entry, grouped
from filterd.store.quarantine import Held, NotHeld
from filterd.web.console.access import page
from filterd.web.console.values import time_given
from filterd.web.notices import Button, Notice, redirect
from filterd.web.pages import HEADERS, PAGE_ROWS, field, render


def recent(request: Request, live: LiveScanner) -> Response:
    terms = (request.query_params.get("q", ""), request.query_params.get("verdict", ""), time_given(request, "before"))
    entries = history.search(live.database, *terms, PAGE_ROWS)
    older = len({entry.time for entry in entries}) >= PAGE_ROWS and f"@{entries[-1].time}"
    kept = live.config.retention.history
    return render(request, "history.html", groups=grouped(entries), kept=kept, older=older)


def message(request: Request, live: LiveScanner) -> Response:
    entries, held, content = _find(live.database, request.path_params["id"])
    first, parsed = entries[0], parse(content) if held else None
    users = (
        [] if first.account else [*dict.fromkeys(user_key(each.recipient) for each in entries if "@" in each.recipient)]
    )
    scopes, senders = [*users, *dict.fromkeys(map(domain_of, users)), ""], _ways_to_name(first.author or first.sender)
    return render(
        request,
        "message.html",
        first=first,
        groups=grouped(entries),
        verdicts=grouped(entry._replace(reply="", next_hop="") for entry in entries if entry.verdict),
        actions_for=live.config.actions_for,
        held=held,
        message=parsed,
        weighed=parsed and live.model.assess(parsed, explain=True).detail,
        can_report=held or any(entry.learnable for entry in entries),
        reports=labels.of_message(live.database, first.id),
        scopes=scopes,
        senders=[] if first.account else senders,
        listed=lists.find_entries(live.database, scopes, senders),
    )


def source(request: Request, live: LiveScanner) -> Response:
    held, content = quarantine.fetch(live.database, request.path_params["id"])
    disposition = {"Content-Disposition": f'attachment; filename="{quote(held.id)}.eml"'}
    return Response(content, headers=HEADERS | disposition, media_type="application/octet-stream")


def report(request: Request, live: LiveScanner) -> Response:
    database, label = live.database, field(request, "label")
    entries, held, content = _find(database, request.path_params["id"])
    own = [each for each in labels.of_message(database, entries[0].id) if not each.reporter]
    if label == "none":
        labels.forget(database, [each.id for each in own], "")
    elif label not in ("spam", "ham"):
        raise HTTPException(400, "Choose spam or not spam.")
    elif held:
        learn(database, live.config, [(whole_as_released(held, content), label == "spam")], Via.CONSOLE, held=True)
    elif any(entry.learnable for entry in entries):
        report_from_history(database, entries, label == "spam")
    else:
        raise HTTPException(400, "This message was never judged, so there is nothing to learn from.")
    before, here = ("spam" if own[0].spam else "ham") if own else "none", f"/message/{quote(entries[0].id)}"
    text = {"spam": "Reported as spam.", "ham": "Reported as not spam.", "none": "Your report is withdrawn."}[label]
    undo = Button("Undo", f"{here}/report", {"label": before}) if before != label else None
    return redirect(request, here, Notice(text, button=undo))


def _find(database: Database, id: str) -> tuple[Sequence[Entry], Held | None, bytes]:
    entries = history.find(database, id)
    try:
        held, content = quarantine.fetch(database, id)
    except NotHeld:
        if not entries:
            raise HTTPException(404, "No message with that id is in the history or the quarantine.") from None
        return entries, None, b""
    # The quarantine is kept for longer, and is written first.
    is_recorded = any(entry.verdict for entry in entries)
    return entries if is_recorded else [*map(held.holding, held.copies), *entries], held, content


def _ways_to_name(address: str) -> list[str]:
    """The address and, unless anyone can send from it, the domain."""
    if not (domain := domain_of(address)):
        return []
    return [user_key(address)] if is_shared(registered_domain(domain)) else [user_key(address), domain]


ROUTES = [
    page("/mail", recent),
    page("/message/{id}", message),
    page("/message/{id}/source", source),
    page("/message/{id}/report", report, "POST"),
]
