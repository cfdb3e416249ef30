"""Console sessions: a cookie signed with the admin token, and a CSRF token bound to that cookie."""

import secrets
import time

from starlette.requests import Request
from starlette.responses import Response

from filterd.config import Config
from filterd.store import Database
from filterd.store.changes import changing
from filterd.store.notes import read_note, write_note
from filterd.web.tokens import read_token, same, sign

_COOKIE = "filterd_session"
_SESSION_SECONDS = 12 * 3600
_ENDED = "ended sessions"


def set_cookie(request: Request, response: Response, name: str, value: str, seconds: int | None = None) -> None:
    # Whoever sends this header falsely only keeps the cookie from themselves.
    secure = request.headers.get("x-forwarded-proto", "").lower().startswith("https")
    response.set_cookie(name, value, seconds, httponly=True, samesite="lax", secure=secure)


def start_session(request: Request, response: Response, config: Config) -> None:
    session = f"{int(time.time()) + _SESSION_SECONDS}.{secrets.token_hex(16)}"
    set_cookie(request, response, _COOKIE, f"{session}.{sign(read_token(config, 'admin'), f'session {session}')}")


def end_session(request: Request, response: Response, database: Database) -> None:
    with changing(database) as log:
        ended = [*(read_note(log.connection, _ENDED) or ()), request.cookies[_COOKIE].rpartition(".")[0]]
        write_note(log.connection, _ENDED, [session for session in ended if not _has_expired(session)])
    response.delete_cookie(_COOKIE)


def csrf_token(request: Request, config: Config, database: Database) -> str:
    """Empty unless the request belongs to a session."""
    (session, _, signature), key = request.cookies.get(_COOKIE, "").rpartition("."), read_token(config, "admin")
    if not same(signature, sign(key, f"session {session}")) or _has_expired(session):
        return ""
    with database.transaction() as connection:
        return "" if session in (read_note(connection, _ENDED) or ()) else sign(key, f"csrf {session}")


def _has_expired(session: str) -> bool:
    return int(session.partition(".")[0]) <= time.time()
