"""Putting our headers before a message, and taking forged ones out. All else goes on byte for byte."""

import base64
import re
from collections.abc import Collection, Sequence

from filterd.mail import limits
from filterd.mail.decoding import decode_words
from filterd.mail.headers import FIELD_START, Bytes, split_head

SUBJECT_TAG_FIELD = "X-Filterd-Subject-Tag"  # lets the tag be taken off again when the message comes back as feedback

# These match from the line end before a field up to its own.
_REST_OF_FIELD = rb".*(?:\n[ \t].*)*+"
_VERDICT_FIELD = re.compile(rb"\n[xX]-(?i:spam|filterd-)" + _REST_OF_FIELD)
_RESULTS_FIELD = re.compile(rb"\nauthentication-results\s*:(" + _REST_OF_FIELD + rb")", re.I)
_SUBJECT_FIELD = re.compile(rb"\nsubject[ \t]*:[ \t]*(" + _REST_OF_FIELD + rb")", re.I)

_CONTROLS = re.compile(r"[\x00-\x1f\x7f]+")
_LINE = 78  # RFC 5322 section 2.1.1: lines should stop here, and must stop at 998
_LONGEST_LINE = 900
# Up to the last space or comma that fits, or else the first that follows; an endless word is broken at 240 characters,
# which UTF-8 can make four times as many bytes.
_FOLDED_LINE = re.compile(r".{1,77}(?:$|(?<!:)(?= )|(?<=,))|.{1,240}?(?:$|(?<!:)(?= )|(?<=,))|.{240}")


class HeaderTooLarge(Exception):
    """The headers go on past the limit, so forged verdicts cannot be ruled out."""


def stamp(
    data: Bytes,
    headers: Sequence[tuple[str, str]],
    *,
    subject_tag: str | None = None,
    drop_authserv_ids: Collection[str] = (),
) -> tuple[bytes, int]:
    """The outgoing message is `head + data[offset:]` for the returned head and offset. `data` has CRLF line ends."""
    offset, body_start = split_head(data, 0, len(data))
    if offset == limits.RELAYED_HEAD_BYTES < len(data):
        raise HeaderTooLarge(f"the headers are longer than {limits.RELAYED_HEAD_BYTES // limits.MIB} MiB")
    theirs = _VERDICT_FIELD.sub(b"", b"\n" + data[:offset])
    if drop_authserv_ids:
        theirs = _RESULTS_FIELD.sub(lambda field: b"" if _claims(field[1], drop_authserv_ids) else field[0], theirs)
    ours = "".join([_field(name, value) for name, value in headers]).encode(errors="replace")
    if subject_tag and (tag := _CONTROLS.sub(" ", subject_tag).strip()):
        added, theirs = _tagged(theirs, tag)
        ours += added
    theirs = theirs[1:]
    if not body_start:
        theirs = b"\r\n"  # there were no headers: all of it is the body
    elif theirs and not FIELD_START.match(theirs):
        # Left bare, this line would continue our last header, or end the headers early. Postfix uses the first name.
        ours += b"X-Mailbox-Line: " if theirs.startswith((b"From ", b">From ")) else b"X-Malformed-Line: "
    return ours + theirs, offset


def _field(name: str, value: str) -> str:
    line = f"{name}: {value if value.isprintable() else _CONTROLS.sub(' ', value)}".rstrip()
    if len(line) <= _LINE:
        return line + "\r\n"
    lines = _FOLDED_LINE.findall(" ".join(line.split()))
    return "\r\n".join([lines[0], *[text if text[0] == " " else "\t" + text for text in lines[1:]]]) + "\r\n"


def _claims(value: bytes, authserv_ids: Collection[str]) -> bool:
    """Whether any reader might take the field for one of these servers' (RFC 8601 section 5)."""
    text = decode_words(value.decode(errors="replace")).lower()
    claimed = text.partition(";")[0]
    if "(" in claimed or '"' in claimed:  # a comment or a quoted string may hold the semicolon
        claimed = text.replace("\\", "")
    names = {name.rstrip(".") for name in re.split(r'[\s;()"/]+', claimed)}
    return any(name.lower().rstrip(".") in names for name in authserv_ids)


def _tagged(head: bytes, tag: str) -> tuple[bytes, bytes]:
    """The fields to add, and the head with the tag before its subject."""
    note = b"%s: %s\r\n" % (SUBJECT_TAG_FIELD.encode(), _as_word(tag))
    field = _SUBJECT_FIELD.search(head)
    if not field:
        return note + b"Subject: %s\r\n" % _as_word(tag), head
    if decode_words(field[1].decode(errors="replace")).lstrip().startswith(tag):
        return note, head
    # White space between two encoded words is not shown, so it goes inside the first.
    word = _as_word(tag + " " if not tag.isascii() and field[1].lstrip().startswith(b"=?") else tag)
    gap = b"\r\n " if len(word) + len(field[1].partition(b"\n")[0]) > _LONGEST_LINE else b" "
    return note, head[: field.start(1)] + word + gap + head[field.start(1) :]


def _as_word(text: str) -> bytes:
    return text.encode() if text.isascii() else b"=?utf-8?b?%s?=" % base64.b64encode(text.encode())
