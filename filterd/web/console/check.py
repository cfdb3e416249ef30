"""Judging a message that is uploaded or pasted."""

from starlette.datastructures import UploadFile
from starlette.requests import Request
from starlette.responses import Response

from filterd.mail.addresses import addresses
from filterd.scan.live import LiveScanner
from filterd.scan.stored import judge_stored
from filterd.web.console.access import page
from filterd.web.given_message import from_pasted, from_upload
from filterd.web.pages import field, render


def form(request: Request, live: LiveScanner) -> Response:
    return render(request, "check.html", decisions={})


async def check(request: Request, live: LiveScanner) -> Response:
    upload, text, to = request.state.form.get("file"), field(request, "message"), field(request, "to")
    name = upload.filename or "" if isinstance(upload, UploadFile) else ""
    try:
        data = from_upload(name, await upload.read()) if name else from_pasted(text)
    except ValueError as error:
        return render(request, "check.html", 400, decisions={}, text=text, to=to, problem=str(error))
    finally:
        await request.close()
    recipients = [each for part in to.split() for each in addresses(part)][: live.config.limits.recipients]
    decisions = await judge_stored(live.scanner, data, None, recipients)
    return render(request, "check.html", decisions=decisions, name=name, text=text, to=to)


ROUTES = [page("/check", form), page("/check", check, "POST", takes_mail=True)]
