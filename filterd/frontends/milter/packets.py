"""The milter protocol's packets: a length, a letter, and data. The numbers are those of libmilter's mfdef.h."""

import re
import struct
from collections.abc import Iterable
from enum import IntFlag

from filterd.delivery.envelope import EnvelopeAddress, on_wire
from filterd.delivery.replies import Refusal, Reply
from filterd.mail.edits import Edit, field_changes
from filterd.mail.ip_addresses import read_address

VERSION = 6
LENGTH = struct.Struct(">I")
LONGEST_PACKET = 2**20  # libmilter's own limit; Postfix sends a header of up to 100 KiB as one packet

_OPTIONS = struct.Struct(">III")
_FIELD_NAME = re.compile(rb"[!-9;-~]+")
_UNFOLDED_LINE = re.compile(rb"\n(?![ \t])")


class Actions(IntFlag):
    ADD_HEADERS = 0x01
    DELETE_RECIPIENTS = 0x08
    CHANGE_HEADERS = 0x10
    ADD_RECIPIENTS_WITH_PARAMETERS = 0x80


class Steps(IntFlag):
    NO_REPLY_TO_HEADER = 0x80
    NO_UNKNOWN = 0x100
    NO_DATA = 0x200
    NO_REPLY_TO_CONNECT = 0x1000
    NO_REPLY_TO_HELO = 0x2000
    NO_REPLY_TO_END_OF_HEADERS = 0x40000
    NO_REPLY_TO_BODY = 0x80000
    LEADING_SPACE = 0x100000  # without it, the space after a header's colon is lost, and DKIM signatures with it


_UNANSWERED = {
    b"C": Steps.NO_REPLY_TO_CONNECT,
    b"H": Steps.NO_REPLY_TO_HELO,
    b"L": Steps.NO_REPLY_TO_HEADER,
    b"N": Steps.NO_REPLY_TO_END_OF_HEADERS,
    b"B": Steps.NO_REPLY_TO_BODY,
}


def malformed(what: str) -> Refusal:
    return Refusal(500, f"5.5.2 Malformed milter packet: {what}")


def packet(letter: bytes, data: bytes = b"") -> bytes:
    return LENGTH.pack(len(data) + 1) + letter + data


ACCEPT, CONTINUE, DISCARD = packet(b"a"), packet(b"c"), packet(b"d")


class Options:
    """What was agreed with the mail server."""

    def __init__(self, offer: bytes) -> None:
        if len(offer) < _OPTIONS.size:
            raise malformed("the options are cut short")
        version, actions, steps = _OPTIONS.unpack_from(offer)
        needed = sum(Actions)
        if version < VERSION or actions & needed != needed:
            raise Refusal(500, f"5.5.1 filterd needs version {VERSION} of the milter protocol; set milter_protocol = 6")
        steps &= sum(Steps)
        self.answer = packet(b"O", _OPTIONS.pack(VERSION, needed, steps))
        self.unanswered = frozenset(letter for letter, step in _UNANSWERED.items() if steps & step)
        self.leading_space = bool(steps & Steps.LEADING_SPACE)


def strings(data: bytes, least: int = 1) -> list[bytes]:
    *found, rest = data.split(b"\0")
    if rest or len(found) < least:
        raise malformed("a string is missing or has no end")
    return found


def read_client(data: bytes) -> str:
    """The address in a connect packet: a host name, a family's letter and, for IP, a port and the address."""
    _, ended, rest = data.partition(b"\0")
    if not (ended and rest):
        raise malformed("the client has no address family")
    return read_address(strings(rest[3:])[0].decode("latin-1")) if rest[:1] in b"46" else ""


def read_macros(data: bytes) -> dict[bytes, bytes]:
    """By name, without its braces. The first byte names the command that they belong to."""
    words = strings(data[1:], 0)
    if not data or len(words) % 2:
        raise malformed("a macro has no value")
    return {name.strip(b"{}"): value for name, value in zip(words[::2], words[1::2], strict=True)}


def read_header(data: bytes, options: Options) -> bytes:
    """As a line of the message. It stays one field whatever it holds, so that both sides count fields alike."""
    name, value, *_ = strings(data, 2)
    if not _FIELD_NAME.fullmatch(name := name.rstrip(b" \t")):
        raise malformed("a header has no proper name")
    return b"%s:%s%s\r\n" % (name, b"" if options.leading_space else b" ", _UNFOLDED_LINE.sub(b"\n ", value))


def reply_packet(reply: Reply) -> bytes:
    return packet(b"y", str(reply).replace("%", "%%").encode() + b"\0")


def delete_recipient(as_given: bytes) -> bytes:
    return packet(b"-", as_given + b"\0")


def add_recipient(recipient: EnvelopeAddress) -> bytes:
    return packet(b"2", on_wire(f"<{recipient.written}>\0{' '.join(recipient.parameters.values())}\0"))


def header_packets(head: bytes, edits: Iterable[Edit], options: Options) -> list[bytes]:
    """Changes go first and from the bottom, since each removal renumbers the fields below it."""

    def edit(letter: bytes, number: int, name: bytes, value: bytes) -> bytes:
        value = value if options.leading_space else value.removeprefix(b" ")
        return packet(letter, b"%s%s\0%s\0" % (LENGTH.pack(number), name, value))

    new, changed = field_changes(head, edits)
    packets = [edit(b"m", field.number, field.name, field.value or b"") for field in reversed(changed)]
    return packets + [edit(b"i", 0, *field) for field in reversed(new)]
