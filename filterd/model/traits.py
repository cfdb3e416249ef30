"""How the parts of a message relate to each other. Unlike words, these mean the same in every mailbox."""

import re

from filterd.mail import Message
from filterd.mail.domains import is_freemail, registered_domain
from filterd.model.words import fold

_SIGNER = re.compile(r"(?:^|;)\s*d\s*=\s*([\w.-]+)")
_HOST = re.compile(r"(?:@|//)([\w.-]+)")
_REPLY = re.compile(r"(?i)(?:\[[^]]*\] *)?(?:re|aw|sv|fwd?|wg) ?:")
_ROBOTS = ("mailer-daemon", "postmaster")
MAX_LINKS = 20


def _relation(host: str, own: str) -> str:
    if not host:
        return "none"
    domain = registered_domain(host)
    return "own" if domain == own else "freemail" if is_freemail(domain) else "other"


def _host_in(header: str) -> str:
    found = _HOST.search(header)
    return found[1].lower() if found else ""


def _size(count: int) -> int:
    """0, 1, 2 for 2-3, 3 for 4-7, and so on."""
    return count.bit_length()


def _name(message: Message, own: str) -> str:
    name = message.author.name[:80]
    if not name or "@" in name:
        return "address" if name else "none"
    parts = [word for word in fold(name).decode().split() if len(word) > 2]
    if any(word in own for word in parts):
        return "in-domain"
    return "in-address" if any(word in message.author.address for word in parts) else "unrelated"


def _recipients(message: Message) -> str:
    to = message.header("to")[:300].lower()
    if "@" not in to or "undisclosed" in to:
        return "hidden"
    return "author" if message.author.address and message.author.address in to else "named"


def _subject(subject: str) -> str:
    if not subject:
        return "none"
    return "capitals" if subject.isupper() else "non-ascii" if not subject.isascii() else "plain"


def traits(message: Message) -> list[str]:
    author, header = message.author, message.header
    own = registered_domain(author.domain) if author.domain else ""
    signers = {
        _relation(found[1].lower(), own)
        for value in message.headers.get("dkim-signature", ())[:4]
        if (found := _SIGNER.search(value))
    }
    linked = {registered_domain(host) for host in {link.host for link in message.links[:MAX_LINKS]}}
    kind = header("content-type").partition(";")[0].lower()
    sender = (
        "robot"
        if author.address.startswith(_ROBOTS)
        else "none"
        if not own
        else "freemail"
        if is_freemail(own)
        else "domain"
        if own == author.domain
        else "subdomain"
    )
    return [
        f"from:{sender}",
        f"from-tld:{own.rpartition('.')[2]}",
        f"from-name:{_name(message, own)}",
        f"reply-to:{'author' if message.reply_to.address == author.address else _relation(message.reply_to.domain, own)}",
        f"message-id:{_relation(_host_in(header('message-id')), own)}",
        f"signed-by:{'own' if 'own' in signers else 'other' if signers else 'none'}",
        f"unsubscribe:{_relation(_host_in(header('list-unsubscribe')), own)}",
        f"links:{_links(linked, own)}",
        f"link-domains:{_size(len(linked))}",
        f"to:{_recipients(message)}",
        f"subject:{_subject(message.subject)}",
        f"reply:{bool(_REPLY.match(message.subject))}-{'in-reply-to' in message.headers}",
        f"type:{kind[:40]}",
        f"text-size:{min(_size(len(message.text)) // 2, 6)}",
        f"html:{'none' if not message.html else 'hidden-text' if len(message.hidden_text) > 300 else 'yes'}",
        f"attachment:{message.attachments[0].name.rpartition('.')[2][:5].lower() if message.attachments else 'none'}",
    ]


def _links(linked: set[str], own: str) -> str:
    return "none" if not linked else "other" if own not in linked else "own" if len(linked) == 1 else "mixed"
