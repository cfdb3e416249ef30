"""Cutting a message down to what judging reads.

`parse` reads nothing but the abridgement, and a message within the caps is its own abridgement. So a stored sample
is always read exactly as its original was.
"""

import html
import re
from collections.abc import Sequence
from dataclasses import replace
from typing import TypeVar
from urllib.parse import quote

from filterd.mail import limits
from filterd.mail.decoding import with_lf
from filterd.mail.headers import Bytes, capped_head, read_fields, split_head
from filterd.mail.links import bare_urls, to_links
from filterd.mail.markup import read_html
from filterd.mail.mime import Part, Walk

T = TypeVar("T")

_STRUCTURE_FIELD = re.compile(rb"\ncontent-(?:type|transfer-encoding)[ \t]*:.*(?:\n[ \t].*)*+", re.I)
_KEPT_MULTIPART = re.compile(r"multipart/(?:report|signed|encrypted|related)", re.I)
_FRAME_BYTES = limits.KIB  # the containers around the parts
_NAME_CHARACTERS = 120


def abridge(data: Bytes) -> bytes:
    """The message with LF line ends, and within the caps on head and body."""
    head, body = abridged(data)
    return head + b"\n" + body


def abridged(data: Bytes) -> tuple[bytes, bytes]:
    """The head and body of the abridgement."""
    head_end, body_start = split_head(data, 0, len(data))
    head = capped_head(data[:head_end])
    if head and not head.endswith(b"\n"):
        head = capped_head(head + b"\n")
    if len(data) - body_start <= 2 * limits.BODY_BYTES:
        body = with_lf(data[body_start:])
        if len(body) <= limits.BODY_BYTES:
            return head, body
    fields, _ = read_fields(head)
    walk = Walk()
    walk.body(fields, Part(data, body_start, len(data)))
    kept_type = _KEPT_MULTIPART.match(fields.get("content-type", [""])[0])
    content_type = f"Content-Type: {kept_type[0] if kept_type else 'multipart/mixed'}; boundary=0\n"
    head = _STRUCTURE_FIELD.sub(b"", b"\n" + head)[1:] + content_type.encode()
    return capped_head(head), _rebuilt(walk.parts)


def _rebuilt(parts: list[Part]) -> bytes:
    """The parts in a flat list: attachments without their content, and text in UTF-8, sharing the room fairly."""
    labels = _ends(list(dict.fromkeys(_label(part) for part in parts if part.name or not part.is_text)), 200)
    labels = _within(labels, limits.BODY_BYTES // 4)
    readable = [part for part in parts if part.is_text and part.end > part.start]
    windows = zip(readable, _shares([part.end - part.start for part in readable], limits.DECODED_BYTES), strict=True)
    texts = [(piece, piece.text()) for part, share in windows for piece in _windows(part, share)]
    # Decoys are cheap to repeat, and each part that is kept counts against the cap when the result is read.
    distinct = {(part.content_type == "text/html", part.shown, text): None for part, text in texts if text.strip()}
    kept = _ends(list(distinct), limits.PARTS - 210)
    room = limits.BODY_BYTES - _FRAME_BYTES - sum(map(len, labels)) - 60 * (len(kept) + len(labels))
    shown: list[bytes] = []
    passed_over: list[bytes] = []
    for (is_html, is_shown, text), share in zip(kept, _shares([len(_encoded(k[2])) for k in kept], room), strict=True):
        head = b"Content-Type: text/%s; charset=utf-8\n\n" % (b"html" if is_html else b"plain")
        (shown if is_shown else passed_over).append(head + (_fit_html if is_html else _fit_text)(text, share))
    if passed_over:
        alternatives = [_multipart(b"mixed", b"2", passed_over), _multipart(b"mixed", b"3", shown)]
        shown = [_multipart(b"alternative", b"1", alternatives)]
    return _delimited(b"0", shown + labels)


def _label(part: Part) -> bytes:
    half = _NAME_CHARACTERS // 2
    name = part.name if len(part.name) <= _NAME_CHARACTERS else part.name[:half] + part.name[-half:]
    return f"Content-Type: {part.content_type}; name*=utf-8''{quote(name)}\n\n".encode()


def _ends(items: list[T], count: int) -> list[T]:
    return items if len(items) <= count else items[: count // 2] + items[-(count // 2) :]


def _within(items: list[bytes], size: int) -> list[bytes]:
    while sum(map(len, items)) > size:
        del items[len(items) // 2]
    return items


def _shares(sizes: Sequence[int], room: int) -> list[int]:
    """Equal shares of `room`, with what the small ones leave going to the large ones."""
    shares = list(sizes)
    for served, number in enumerate(sorted(range(len(sizes)), key=sizes.__getitem__)):
        shares[number] = min(sizes[number], room // (len(sizes) - served))
        room -= shares[number]
    return shares


def _windows(part: Part, share: int) -> list[Part]:
    """The part, or its start and its end: padding goes on one side of what is meant to be read."""
    if part.end - part.start <= share:
        return [part]
    first, last = (
        with_lf(part.data[part.start : part.start + share])[: share // 2],
        with_lf(part.data[part.end - share : part.end])[-(share // 2) :],
    )
    # Whole lines keep base64 in step.
    first, last = first[: first.rfind(b"\n", -100) + 1 or None], last[last.find(b"\n", 0, 100) + 1 :]
    return [replace(part, data=window, start=0, end=len(window)) for window in (first, last)]


def _encoded(text: str) -> bytes:
    """In UTF-8, with no line that could be taken for a boundary."""
    return ("\n" + text).replace("\r", " ").replace("\n--", "\n --")[1:].encode()


def _fit_text(text: str, size: int) -> bytes:
    encoded = _encoded(text)
    if len(encoded) > size:
        encoded = _encoded("\n".join(filter(None, map(str.strip, text.split("\n")))))
    if len(encoded) > size:
        half = max(size // 2 - 1, 1)
        encoded = (encoded[:half] + b"\n " + encoded[-half:]).decode(errors="ignore").encode()
    return encoded


def _fit_html(source: str, size: int) -> bytes:
    """The source if it fits, or else what a reader gets from it, so that comments and markup cannot crowd that out."""
    encoded = _encoded(source)
    if len(encoded) <= size:
        return encoded
    page = read_html(source)
    by_host = {link.host: link for link in reversed(to_links(page.anchors + bare_urls(page.text)))}
    anchors = [_encoded(f'<a href="{html.escape(link.url)}"></a>') for link in reversed(by_host.values())]
    rest = b"".join(_within(anchors, size // 4))
    if page.hidden_text:
        rest += b"<p hidden>" + _fit_text(html.escape(page.hidden_text, quote=False), size // 8)
    return _fit_text(html.escape(page.text, quote=False).replace("\n", "<br>"), size - len(rest)) + rest


def _multipart(subtype: bytes, boundary: bytes, parts: list[bytes]) -> bytes:
    return b"Content-Type: multipart/%s; boundary=%s\n\n" % (subtype, boundary) + _delimited(boundary, parts)


def _delimited(boundary: bytes, parts: list[bytes]) -> bytes:
    return b"".join(b"--%s\n%s\n" % (boundary, part) for part in parts or [b""]) + b"--%s--\n" % boundary
