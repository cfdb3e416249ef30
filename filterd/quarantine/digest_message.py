"""The digest, as plain text and as a page."""

import re
from collections.abc import Sequence
from email.headerregistry import Address
from email.message import EmailMessage
from email.policy import SMTP
from email.utils import formatdate, make_msgid
from pathlib import Path

import jinja2

from filterd.config import Config
from filterd.config.times import local_time
from filterd.quarantine.display import shown
from filterd.store.quarantine import Held

LISTED = 50
_LONGEST = 120  # characters of a name or a subject
_WEB_ADDRESS = re.compile(r"\S*(?:://|www\.)\S*", re.I)
_BARE_HOST_DOT = re.compile(r"(?<=\w)\.(?=[^\W\d_]{2})")

_templates = jinja2.Environment(
    loader=jinja2.FileSystemLoader(Path(__file__).parent),
    autoescape=jinja2.select_autoescape(),
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
)


def addressed(user: str) -> str:
    """With the quotes that its name needs."""
    name, at, domain = user.rpartition("@")
    return Address(username=name, domain=domain).addr_spec if at else user


def whom_to_ask(config: Config, user: str) -> str:
    return config.digest.contact or _sender(config, user)


def _sender(config: Config, user: str) -> str:
    _, at, domain = user.rpartition("@")
    return config.digest.sender or f"postmaster@{domain if at else config.hostname}"


def _without_links(text: str) -> str:
    """Mail programs make a link of whatever looks like one, and here it would seem to be the postmaster's."""
    return _BARE_HOST_DOT.sub("[.]", _WEB_ADDRESS.sub("[link]", shown(text)))[:_LONGEST]


def write_digest(config: Config, user: str, listed: Sequence[Held], count: int, key: str) -> bytes:
    """`listed` are the first of `count` messages. Without a `key`, there are no links."""
    link = key and f"{config.digest.url}?key={key}"
    items = [
        {
            "id": held.id,
            "name": _without_links(held.author_name),
            "address": _WEB_ADDRESS.sub("[link]", shown(held.author or held.sender))[:_LONGEST],
            "subject": _without_links(held.subject) or "(no subject)",
            "time": local_time(held.time)[:-3],
            "link": link and f"{link}&id={held.id}",
        }
        for held in listed
    ]
    title = f"{count} {'message was' if count == 1 else 'messages were'} held as spam"
    values = {"title": title, "user": user, "items": items, "more": count - len(items), "link": link}
    deleted = min(held.time for held in listed) + config.retention.quarantine.total_seconds()
    values |= {"contact": whom_to_ask(config, user), "kept_until": local_time(deleted)[:10]}
    message = EmailMessage(SMTP.clone(utf8=not user.isascii(), refold_source="none"))
    # As they are: the library's parser fails on some addresses that mail servers accept.
    message.set_raw("From", f"Spam filter <{_sender(config, user)}>")
    message.set_raw("To", f"<{addressed(user)}>")
    message["Subject"] = title
    message["Date"], message["Message-ID"] = formatdate(localtime=True), make_msgid(domain=config.hostname)
    message["Auto-Submitted"], message["X-Auto-Response-Suppress"] = "auto-generated", "All"
    message.set_content(_templates.get_template("digest.txt").render(values), cte="quoted-printable")
    message.add_alternative(_templates.get_template("digest.html").render(values), "html", cte="quoted-printable")
    return message.as_bytes()
