"""Everything on the `http` address."""

from collections.abc import Callable
from pathlib import Path

from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4
from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import JSONResponse, PlainTextResponse, Response
from starlette.routing import Route

from filterd.scan.live import LiveScanner
from filterd.store import StoreError
from filterd.store.quarantine import NotHeld
from filterd.web import api, console, pages
from filterd.web.console.models import Retrainer
from filterd.web.metrics import Exporter


def create_app(
    live: LiveScanner, metrics_folder: Path, is_ready: Callable[[], bool], retrainer: Retrainer
) -> Starlette:
    exporter = Exporter(live, metrics_folder)

    async def metrics(request: Request) -> Response:
        return Response(await exporter.scrape(), media_type=CONTENT_TYPE_PLAIN_0_0_4)

    async def healthy(request: Request) -> Response:
        return PlainTextResponse("ok\n")

    async def ready(request: Request) -> Response:
        return PlainTextResponse("ok\n") if is_ready() else PlainTextResponse("starting or stopping\n", 503)

    public = [Route("/metrics", metrics), Route("/healthz", healthy), Route("/readyz", ready)]
    app = Starlette(
        routes=[*public, *api.ROUTES, *console.ROUTES],
        exception_handlers={HTTPException: _explain, StoreError: _explain},
    )
    app.state.live, app.state.retrainer = live, retrainer
    app.router.redirect_slashes = False  # the redirect would name the scheme and the host behind a proxy
    return app


async def _explain(request: Request, error: Exception) -> Response:
    if not isinstance(error, HTTPException):
        error = HTTPException(404 if isinstance(error, NotHeld) else 503, str(error))
    if request.url.path.startswith("/api/"):
        return JSONResponse({"error": error.detail}, error.status_code, error.headers)
    return pages.render(request, "error.html", error.status_code, problem=error.detail)
