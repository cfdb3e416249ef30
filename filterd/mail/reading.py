"""From bytes to a Message."""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from filterd.mail.addresses import mailbox
from filterd.mail.content import Content, within_caps
from filterd.mail.decoding import decode_words
from filterd.mail.edits import SUBJECT_TAG_FIELD
from filterd.mail.headers import Bytes, Fields, read_fields
from filterd.mail.links import to_links
from filterd.mail.message import PART_BREAK, Mailbox, Message
from filterd.mail.mime import Walk
from filterd.mail.parts import File, read_parts

# RFC 2047 allows no encoded words in these. Decoding would let a sender write into what a trusted server recorded.
_NEVER_ENCODED = frozenset(
    [
        "authentication-results",
        "delivered-to",
        "dkim-signature",
        "in-reply-to",
        "message-id",
        "received",
        "references",
        "return-path",
    ]
)
_VERDICT_TAGS = re.compile(r"(?:[\[{(*]{1,5} ?(?:\w+ )?(?:spam|junk)\b[ \d.:/?*]{0,16}[\]})*]{1,5}:? *)+", re.I)
_OWN_TAG_FIELD = SUBJECT_TAG_FIELD.lower()
_LONGEST_OWN_TAG = 32  # a sender can forge the field that names our tag, and must not hide a subject with it
_WRITTEN_RAW = ("subject", "from", "reply-to", "to")
_NOT_UTF8 = re.compile("[\ufffd\x1b]")  # ISO-2022-JP is 7-bit, with escapes
_NOBODY = Mailbox("", "", "")


class Reading(NamedTuple):
    """A message that has been walked, and read but for its `files`, which point into its bytes."""

    head: bytes
    fields: Fields
    charset: str  # of the body
    contents: Sequence[Content]
    files: list[File]

    def message(self, opened: Sequence[Content] = ()) -> Message:
        """`opened` is what `filterd.mail.extract` read from the files."""
        return self.with_opened(_with_body(self._without_body(), self.contents), opened)

    def with_opened(self, unopened: Message, opened: Sequence[Content]) -> Message:
        if not opened:
            return unopened
        return replace(_with_body(unopened, within_caps([*self.contents, *opened])), unopened=unopened)

    def _without_body(self) -> Message:
        encoded = fields = self._in_charset_of_body() if self.charset else self.fields
        if b"=?" in self.head:
            fields = {
                name: values if name in _NEVER_ENCODED else [*map(decode_words, values)]
                for name, values in fields.items()
            }
        author, reply_to = (mailbox(encoded[name][0]) if name in encoded else _NOBODY for name in ("from", "reply-to"))
        return Message(fields, untagged_subject(fields), author, reply_to, "", "", "", (), (), "", encoded)

    def _in_charset_of_body(self) -> Fields:
        """Where the subject or a name is in raw bytes that are not UTF-8, as older programs write them."""
        raw = [name for name in _WRITTEN_RAW if _NOT_UTF8.search(self.fields.get(name, [""])[0])]
        again = read_fields(self.head, self.charset)[0] if raw else {}
        return self.fields | {name: again[name] for name in raw if name in again} if raw else self.fields


def _with_body(head: Message, contents: Sequence[Content]) -> Message:
    whole = _assembled(head, contents)
    if not any(content.forwarded for content in contents):
        return whole
    outer = [Content(attachments=each.attachments) if each.forwarded else each for each in contents]
    return replace(whole, outer=_assembled(head, outer))


def _assembled(head: Message, contents: Sequence[Content]) -> Message:
    shown = [content for content in contents if content.shown and content.text]
    passed_over = [content for content in contents if not content.shown and content.text]
    # The words beside a picture, or beside nothing, are all there is to go by.
    if not shown or any(content.is_picture and content.shown for content in contents):
        shown, passed_over = shown + passed_over, []
    # A later entry for a file says what became of opening it.
    attachments = {each[:3]: each for content in contents for each in content.attachments}
    return Message(
        head.headers,
        head.subject,
        head.author,
        head.reply_to,
        PART_BREAK.join(dict.fromkeys([content.text for content in shown])),
        PART_BREAK.join([content.hidden_text for content in contents if content.hidden_text]),
        "\n".join([content.html for content in contents if content.html]),
        to_links([anchor for content in contents for anchor in content.anchors]),
        tuple(attachments.values()),
        PART_BREAK.join([content.text for content in passed_over]),
        head.encoded_headers,
        next(filter(None, [content.calendar_method for content in contents]), ""),
    )


def read(data: Bytes) -> Reading:
    """Any bytes will do, and the work is bounded (see `limits`)."""
    walk = Walk()
    head, fields = walk.message(data)
    charset = next(filter(None, [part.charset for part in walk.parts if not part.forwarded]), "")
    return Reading(head, fields, charset, *read_parts(walk.parts))


def parse(data: Bytes) -> Message:
    """A message as a mail client shows it before any file is opened."""
    return read(data).message()


def untagged_subject(fields: Fields) -> str:
    """The subject without a tag that filterd or another filter put before it: a verdict is not evidence."""
    subject = fields["subject"][0] if "subject" in fields else ""
    own_tag = fields.get(_OWN_TAG_FIELD)
    if own_tag and len(own_tag[0]) <= _LONGEST_OWN_TAG:
        subject = subject.removeprefix(own_tag[0]).lstrip()
    tags = _VERDICT_TAGS.match(subject)
    return subject[tags.end() :] if tags else subject
