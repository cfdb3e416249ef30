"""What a search means, when it was pasted from a header, a reply, a log line or a mail program."""

import re
from typing import NamedTuple

from sqlalchemy import ColumnElement, and_, true

from filterd.mail.decoding import decode_words
from filterd.mail.reading import untagged_subject
from filterd.mail.text import normalise
from filterd.store.search import marked, message_id_word, pattern

LONGEST_SEARCH = 1000
_MOST_WORDS = 20
_ID = re.compile(r"\b[0-9A-F]{20}\b", re.I)
_FIELD_NAME = re.compile(r"^(?:x-filterd-id|message-id|in-reply-to|from|to|cc|reply-to|return-path|subject):", re.I)
_BRACKETED_ADDRESS = re.compile(r"[<\[](?:mailto:)?([^\s<>\[\]]+@[^\s<>\[\]]+)[>\]]", re.I)
_PHRASE_OR_WORD = re.compile(r'["“„«]([^"“”»]+)["“”»]|(\S+)')


class Reading(NamedTuple):
    """One thing that a search may mean."""

    id: str = ""
    patterns: tuple[str, ...] = ()  # all must be in a row's text

    def condition(self, id: ColumnElement[str], text: ColumnElement[str]) -> ColumnElement[bool]:
        return and_(
            id == self.id if self.id else true(), *(text.contains(each, autoescape=True) for each in self.patterns)
        )


def readings(typed: str) -> list[Reading]:
    """A row is found if it fits any of them."""
    text = _FIELD_NAME.sub("", " ".join(decode_words(typed[:LONGEST_SEARCH]).split())).strip()
    found = [Reading(id=id.upper()) for id in _ID.findall(text)[:1]]
    if word := message_id_word(text):
        found.append(Reading(patterns=(word,)))
    if addresses := _BRACKETED_ADDRESS.findall(text):  # the name beside an address may be the address book's
        words = addresses
    else:
        plain = untagged_subject({"subject": [normalise(text)]}) or text
        words = [phrase or _bare(word) for phrase, word in _PHRASE_OR_WORD.findall(plain)]
    patterns = [*dict.fromkeys(_pattern(word) for word in words[:_MOST_WORDS] if word.strip())]
    return [*found, Reading(patterns=_at_word_starts(patterns))]


def _bare(word: str) -> str:
    """Without the punctuation of the sentence or the list that it was copied from."""
    return word.removeprefix("mailto:").strip("\"'<>()[],;.:“”") or word


def _pattern(word: str) -> str:
    prefix, _, name = word.partition(":")
    return marked(name) if prefix.lower() == "rule" and name else pattern(word)


def _at_word_starts(patterns: list[str]) -> tuple[str, ...]:
    """One or two letters are in nearly every row, and no index can find them, so alone they must start a word."""
    if any(len(each) > 2 for each in patterns):
        return tuple(patterns)
    return tuple(f" {each}".ljust(3) for each in patterns)
