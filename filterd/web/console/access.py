"""Signing in and out, and the guard before every page of the console."""

import inspect
import re
from collections.abc import Awaitable, Callable

from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import RedirectResponse, Response
from starlette.routing import Route

from filterd.scan.live import LiveScanner
from filterd.web.pages import SMALL_FORM_BYTES, field, here, read_form, render
from filterd.web.session import csrf_token, end_session, start_session
from filterd.web.tokens import opens, same

Handler = Callable[[Request, LiveScanner], Response | Awaitable[Response]]

_LOCAL_PATH = re.compile(r"/(?![/\\])[!-~]*")


def page(path: str, handler: Handler, method: str = "GET", *, takes_mail: bool = False) -> Route:
    """For those who have signed in. A POST finds its checked form in `request.state.form`."""

    async def guarded(request: Request) -> Response:
        live = request.app.state.live
        request.state.secret = await run_in_threadpool(csrf_token, request, live.config, live.database)
        if not request.state.secret:
            return render(request, "login.html", 401, back=here(request) if method == "GET" else "/")
        if method == "POST":
            limit = SMALL_FORM_BYTES + takes_mail * live.config.max_message_size
            request.state.form = await read_form(request, limit, files=takes_mail)
            if not same(field(request, "csrf"), request.state.secret):
                raise HTTPException(403, "This form is out of date, or came from another site. Reload the page.")
        response = await run_in_threadpool(handler, request, live)
        return await response if inspect.isawaitable(response) else response

    return Route(path, guarded, methods=[method])


def way_back(request: Request, otherwise: str) -> str:
    """The page that the form names, if it is one of ours."""
    return back if _LOCAL_PATH.fullmatch(back := field(request, "back")) else otherwise


async def _log_in(request: Request) -> Response:
    if request.method != "POST":
        return render(request, "login.html", back="/")
    config, request.state.form = request.app.state.live.config, await read_form(request)
    if not opens(config, field(request, "token").strip(), "admin"):
        return render(request, "login.html", 401, refused=True, back=way_back(request, "/"))
    response = RedirectResponse(way_back(request, "/"), 303)
    start_session(request, response, config)
    return response


def _log_out(request: Request, live: LiveScanner) -> Response:
    end_session(request, response := RedirectResponse("/login", 303), live.database)
    return response


ROUTES = [Route("/login", _log_in, methods=["GET", "POST"]), page("/logout", _log_out, "POST")]
