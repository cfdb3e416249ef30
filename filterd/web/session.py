"""Console sessions: a cookie signed with the admin token, and a CSRF token bound to that cookie."""

import hmac
import secrets
import time

from starlette.requests import Request
from starlette.responses import Response

from filterd.config import Config
from filterd.web.tokens import read_token, same

COOKIE = "filterd_session"
_SESSION_SECONDS = 12 * 3600


def start_session(request: Request, response: Response, config: Config) -> None:
    session = f"{int(time.time()) + _SESSION_SECONDS}.{secrets.token_hex(16)}"
    cookie = f"{session}.{_sign(config, 'session', session)}"
    response.set_cookie(COOKIE, cookie, httponly=True, samesite="strict", secure=request.url.scheme == "https")


def csrf_token(request: Request, config: Config) -> str:
    """Empty unless the request belongs to a session."""
    session, _, signature = request.cookies.get(COOKIE, "").rpartition(".")
    if same(signature, _sign(config, "session", session)) and int(session.partition(".")[0]) > time.time():
        return _sign(config, "csrf", session)
    return ""


def _sign(config: Config, purpose: str, session: str) -> str:
    key = read_token(config, "admin")
    return key and hmac.new(key.encode(), f"{purpose} {session}".encode(), "sha256").hexdigest()
