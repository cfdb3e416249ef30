"""What the next page says of an action. Every action ends in a redirect, so that a reload repeats nothing."""

import json
from base64 import b16decode, b16encode
from collections.abc import Mapping
from typing import NamedTuple

from starlette.requests import Request
from starlette.responses import RedirectResponse, Response

from filterd.web.session import set_cookie
from filterd.web.tokens import same, sign

COOKIE = "filterd_notice"
_LONGEST_TEXT = 700  # bytes; a cookie holds 4,096, in hex here


class Button(NamedTuple):
    label: str
    target: str
    fields: Mapping[str, str]


class Notice(NamedTuple):
    text: str
    is_problem: bool = False
    button: Button | None = None


def redirect(request: Request, target: str, notice: Notice) -> Response:
    response = RedirectResponse(target, 303)
    text = notice.text.encode(errors="replace")[:_LONGEST_TEXT].decode(errors="ignore")
    value = b16encode(json.dumps(notice._replace(text=text), ensure_ascii=False).encode(errors="replace")).decode()
    set_cookie(request, response, COOKIE, f"{value}.{sign(request.state.secret, value)}", 60)
    return response


def read_notice(request: Request, secret: str) -> Notice | None:
    """Only for the session or the link that it was made for."""
    value, _, signature = request.cookies.get(COOKIE, "").partition(".")
    if not same(signature, sign(secret, value)):
        return None
    text, is_problem, button = json.loads(b16decode(value))
    return Notice(text, is_problem, button and Button(*button))
