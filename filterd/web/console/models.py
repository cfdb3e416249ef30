"""The kept models: their figures, retraining and rolling back."""

from string import ascii_uppercase
from typing import Protocol

from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response

from filterd.scan.live import LiveScanner
from filterd.store import models
from filterd.store.job_outcomes import RETRAINING, read_outcomes
from filterd.training.rollback_hold import held_since, lift_hold
from filterd.training.versions import describe_versions, roll_back
from filterd.web.console.access import page
from filterd.web.notices import Button, Notice, redirect
from filterd.web.pages import field, render


class Retrainer(Protocol):
    is_retraining: bool

    def retrain_now(self) -> None: ...


def show(request: Request, live: LiveScanner) -> Response:
    is_retraining = request.app.state.retrainer.is_retraining  # first, so that a result is never missed
    *own, starter = describe_versions(live.database)
    # Two models were measured on the same mail if they were trained on the same, which their digest tells.
    sets = dict.fromkeys(version.get("digest", version["id"]) for version in reversed(own))
    letters = dict(zip(sets, ascii_uppercase, strict=False))
    return render(
        request,
        "models.html",
        versions=[version | {"set": letters[version.get("digest", version["id"])]} for version in own],
        starter=starter,
        is_retraining=is_retraining,
        last=read_outcomes(live.database).get(RETRAINING),
        rolled_back=held_since(live.database),
    )


def act(request: Request, live: LiveScanner) -> Response:
    match field(request, "action"):
        case "retrain":
            request.app.state.retrainer.retrain_now()
            notice = Notice("Retraining has started.")
        case "resume":
            lift_hold(live.database)
            notice = Notice("The next retrain may replace the live model.")
        case "use":
            before, version = models.live_version(live.database), field(request, "version")
            roll_back(live.database, live.config, version)
            undo = Button("Undo", "/models", {"action": "use", "version": before}) if before != version else None
            notice = Notice(f"Model {version} is live.", button=undo)
        case _:
            raise HTTPException(400, "Choose retrain, resume or use.")
    return redirect(request, "/models", notice)


ROUTES = [page("/models", show), page("/models", act, "POST")]
