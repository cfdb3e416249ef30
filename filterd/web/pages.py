"""What every page shares: rendering, reading a form, and errors."""

import hashlib
from base64 import b64encode
from datetime import timedelta
from pathlib import Path
from typing import Any
from urllib.parse import urlencode

import jinja2
from markupsafe import Markup
from starlette.datastructures import FormData
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import HTMLResponse, Response

from filterd.config.times import local_time
from filterd.config.values import duration_text
from filterd.model.explain import split_explanation
from filterd.quarantine.display import shown
from filterd.web import notices

PAGE_ROWS = 50
SMALL_FORM_BYTES = 64 * 1024
_UNITS = {"d": "day", "h": "hour", "m": "minute", "s": "second"}
_FOLDER = Path(__file__).parent / "templates"
_STYLE = (_FOLDER / "style.css").read_text()
_STYLE_HASH = b64encode(hashlib.sha256(_STYLE.encode()).digest()).decode()
# Mail is shown as text; should any ever get through as markup, it can neither run nor load anything.
HEADERS = {
    "Content-Security-Policy": (
        f"default-src 'none'; style-src 'sha256-{_STYLE_HASH}'; img-src data:; "
        "form-action 'self'; frame-ancestors 'none'; base-uri 'none'"
    ),
    "X-Content-Type-Options": "nosniff",
    "X-Robots-Tag": "noindex",
    "Referrer-Policy": "no-referrer",
    "Cache-Control": "no-store",
}


def _in_words(duration: timedelta) -> str:
    text = duration_text(duration)
    return f"{text[:-1]} {_UNITS[text[-1]]}{'s' * (text[:-1] != '1')}"


_templates = jinja2.Environment(
    loader=jinja2.FileSystemLoader(_FOLDER), autoescape=True, trim_blocks=True, lstrip_blocks=True, auto_reload=False
)
_templates.filters |= {"local_time": local_time, "shown": shown, "explained": split_explanation, "n": "{:,}".format}
_templates.filters["in_words"] = _in_words
_templates.globals["style"] = Markup(_STYLE)


def render(request: Request, template: str, status: int = 200, **values: Any) -> Response:
    secret = getattr(request.state, "secret", "")
    notice = notices.read_notice(request, secret)
    values |= {"csrf": secret, "notice": notice, "path": request.url.path, "query": request.query_params}
    values |= {"here": here(request), "link": lambda **changes: changed_query(request, **changes)}
    response = HTMLResponse(_templates.get_template(template).render(values).encode(errors="replace"), status, HEADERS)
    if notice:
        response.delete_cookie(notices.COOKIE)
    return response


def here(request: Request) -> str:
    """Without the scheme and the host, which a proxy changes."""
    path: bytes = request.scope["raw_path"]
    query: bytes = request.scope["query_string"]
    return (path + b"?" * bool(query) + query).decode("latin-1")


def changed_query(request: Request, **changes: object) -> str:
    return "?" + urlencode({name: value for name, value in {**request.query_params, **changes}.items() if value})


def page_number(request: Request) -> int:
    text = request.query_params.get("page", "")
    return max(int(text), 1) if text.isascii() and text.isdigit() and len(text) < 8 else 1


async def read_form(request: Request, limit: int = SMALL_FORM_BYTES, files: int = 0) -> FormData:
    if not 0 < int(request.headers.get("content-length", 0)) <= limit or "transfer-encoding" in request.headers:
        raise HTTPException(413, f"A form must state its length, of at most {limit:,} bytes.")
    return await request.form(max_files=files, max_fields=4 * PAGE_ROWS, max_part_size=limit)


def field(request: Request, name: str) -> str:
    value = request.state.form.get(name, "")
    return value if isinstance(value, str) else ""
