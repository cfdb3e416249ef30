"""A message as its reader would see it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

PART_BREAK = "\n\f\n"  # between the texts of two MIME parts
_SUMMARY_LENGTH = 300


class Mailbox(NamedTuple):
    """One entry of an address header. Every field is empty when the header is missing."""

    name: str
    address: str  # lower case
    domain: str  # lower case ASCII (IDNs as A-labels)


class Link(NamedTuple):
    url: str
    host: str  # lower case ASCII (IDNs as A-labels)
    text: str  # what the reader clicks on; empty for a bare URL
    passes_to: str = ""  # the last host that its address says the reader is sent on to


class Attachment(NamedTuple):
    """An attached file, or one inside it. Samples store these in the order of their fields."""

    name: str
    content_type: str
    risk: str = ""  # why opening it could run something
    encrypted: bool = False
    unread: str = ""  # why not all of it was read


@dataclass(frozen=True, slots=True)
class Message:
    headers: Mapping[str, Sequence[str]]  # by lower-case name; decoded, unfolded, top first
    subject: str  # without the tag of filterd or another filter
    author: Mailbox
    reply_to: Mailbox
    text: str  # visible and normalised, that of attachments included
    hidden_text: str
    html: str  # the source of the HTML parts that were read
    links: tuple[Link, ...]
    attachments: tuple[Attachment, ...]
    alternative_text: str  # versions that a mail client passes over, as a rule the plain text beside HTML
    encoded_headers: Mapping[str, Sequence[str]] = field(compare=False)  # addresses must be read before decoding
    calendar_method: str = ""  # of an invitation or its answer
    unopened: "Message | None" = None  # without what a child process read from its files, if there is any
    outer: "Message | None" = None  # without the text and links of attached messages, if there are any

    def header(self, name: str) -> str:
        """The topmost value of the header with this lower-case name, or an empty string."""
        values = self.headers.get(name)
        return values[0] if values else ""

    def with_header(self, name: str, value: str) -> "Message":
        """With this on top of its other headers of that lower-case name."""
        headers, encoded = (
            {**each, name: [value, *each.get(name, ())]} for each in (self.headers, self.encoded_headers)
        )
        unopened, outer = (each and each.with_header(name, value) for each in (self.unopened, self.outer))
        return replace(self, headers=headers, encoded_headers=encoded, unopened=unopened, outer=outer)


def summary(message: Message | None) -> tuple[str, str]:
    """Its author and subject, short enough for a list."""
    return (message.author.address[:_SUMMARY_LENGTH], message.subject[:_SUMMARY_LENGTH]) if message else ("", "")
