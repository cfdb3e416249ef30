"""The memory of labelled messages: enough of each to know its variants, and nothing readable."""

import struct
from collections.abc import Collection
from functools import cached_property, lru_cache
from hashlib import blake2b, shake_128
from operator import attrgetter
from sys import intern
from typing import NamedTuple

import numpy as np

from filterd.mail.addresses import user_key
from filterd.mail.stored import attachments_digest
from filterd.model.known_domains import is_shared
from filterd.model.similarity import INDEXED, SketchIndex, own_letters, similarity, sketch
from filterd.rules.context import RuleContext, has_list_headers

_VERSION = 1
_WHOLE_SIZE, _OPENING_SIZE = 48, 16
_OPENING_LETTERS = 120  # a text with fewer is short
_FEWEST_LETTERS = 20
_SAME_OPENING, _SAME_ANYWAY = 0.3, 0.9
# A blob is this head (version, whether From was proven, its address, its domain), two sketches, then the mentions
# and the attachments' digest.
_HEAD = struct.Struct("<B?2x8s8s")
_WHOLE, _OPENING = struct.Struct(f"<{_WHOLE_SIZE}I"), struct.Struct(f"<{_OPENING_SIZE}I")
_OPENING_START = _HEAD.size + _WHOLE.size
_MENTIONS_START = _OPENING_START + _OPENING.size
_MAX_MENTIONS = 24
_MOST_NEWEST = 300


class Wording:
    """A message's text, ready for comparison. `whole` is empty if there is too little to recognise."""

    def __init__(self, context: RuleContext) -> None:
        self._context, self._letters = context, own_letters(context.message.text)
        self._opening: list[int] = []
        self.rests_on_attachments = False  # the text alone could be anyone's
        if len(self._letters) >= _OPENING_LETTERS:
            self.whole = sketch(self._letters, _WHOLE_SIZE)
        else:
            self.whole = self._exact_sketch()

    def _exact_sketch(self) -> list[int]:
        """A short text is told apart only by where it sends its reader, so all of it must be the same to match."""
        context = self._context
        places = [host for host, domain in context.link_hosts.items() if not is_shared(domain)] + context.numbers
        if not places or len(self._letters) < _FEWEST_LETTERS or has_list_headers(context.message):
            places, self.rests_on_attachments = [attachment.name for attachment in context.message.attachments], True
        if not places:
            return []
        parts = [own_letters(context.message.subject), self._letters, *map(_digest, places)]
        return sorted(_WHOLE.unpack(shake_128(b" ".join(parts)).digest(_WHOLE.size)))

    @cached_property
    def attachments(self) -> list[str]:
        """Their digest, if there are any. It takes decoding them all, so it is asked for last."""
        return [attachments_digest(self._context.content)] if self._context.message.attachments else []

    @property
    def opening(self) -> list[int]:
        if not self._opening:
            self._opening = sketch(self._letters[:_OPENING_LETTERS], _OPENING_SIZE) or self.whole[:_OPENING_SIZE]
        return self._opening


@lru_cache(maxsize=1024)
def _digest(name: str) -> bytes:
    return blake2b(name.encode(errors="replace"), digest_size=8).digest()


def mentions(context: RuleContext) -> list[str]:
    """Everywhere that the message sends its reader."""
    places = (context.author_domain, context.message.reply_to.address, *context.link_hosts.values(), *context.numbers)
    return [place for place in dict.fromkeys(places) if place]


def before_opening(context: RuleContext) -> RuleContext:
    """Files are compared by their digest, since two invoices of one firm share nearly all their words and links."""
    return context.about(context.message.unopened)


def remember(context: RuleContext) -> bytes:
    """The blob to store for a labelled message; empty if it has too little text to be recognised."""
    context = before_opening(context)
    wording = Wording(context)
    if not wording.whole:
        return b""
    head = _HEAD.pack(
        _VERSION, context.proven, _digest(user_key(context.message.author.address)), _digest(context.author_domain)
    )
    sketches = _WHOLE.pack(*wording.whole) + _OPENING.pack(*wording.opening)
    return b"".join([head, sketches, *map(_digest, mentions(context)[:_MAX_MENTIONS] + wording.attachments)])


class Report(NamedTuple):
    user: str  # empty for the operator
    spam: bool
    when: float
    blob: bytes
    shared: bool  # a user's report that the message itself bears out

    @property
    def proven(self) -> bool:
        return bool(_HEAD.unpack_from(self.blob)[1])

    def is_from(self, address: str) -> bool:
        return bool(_HEAD.unpack_from(self.blob)[2] == _digest(user_key(address)))

    def is_from_domain(self, domain: str) -> bool:
        return bool(_HEAD.unpack_from(self.blob)[3] == _digest(domain))

    def mentions(self, place: str) -> bool:
        return self.blob.find(_digest(place), _MENTIONS_START) >= 0

    def leads_only_to(self, places: Collection[str]) -> bool:
        """Whether it sent its reader anywhere beyond its own domain, and all of that is among these."""
        return bool(own := self._beyond_its_domain()) and own <= {*map(_digest, places)}

    def adds_to(self, places: Collection[str]) -> bool:
        """Whether it had all of these, and sent its reader somewhere else as well."""
        return all(map(self.mentions, places)) and bool(self._beyond_its_domain() - {*map(_digest, places)})

    def _beyond_its_domain(self) -> set[bytes]:
        mentioned = {self.blob[start : start + 8] for start in range(_MENTIONS_START, len(self.blob), 8)}
        return mentioned - {_HEAD.unpack_from(self.blob)[3]}

    def resembles(self, wording: Wording, least: float) -> bool:
        likeness = similarity(wording.whole, _WHOLE.unpack_from(self.blob, _HEAD.size))
        if wording.rests_on_attachments:
            return likeness == 1 and all(map(self.mentions, wording.attachments))
        if likeness < least or likeness >= _SAME_ANYWAY:
            return likeness >= least
        # Short messages above one long footer are alike on the whole, but they start differently.
        return similarity(wording.opening, _OPENING.unpack_from(self.blob, _OPENING_START)) >= _SAME_OPENING


class _Index:
    def __init__(self, by_key: dict[str, Report]) -> None:
        self.entries = list(by_key.items())
        width = _HEAD.size + 4 * INDEXED
        words = np.frombuffer(b"".join([report.blob[:width] for report in by_key.values()]), "<u4").reshape(
            -1, width // 4
        )
        # Ham is filed under its author, whose digest starts at the second word, so others' mail never meets it.
        salts = words[:, 1] * np.array([not report.spam for report in by_key.values()], np.uint32)
        self.sketches = SketchIndex(words[:, -INDEXED:] ^ salts[:, None])


class Reports:
    """The newest reports have a small index of their own, so that a report does not cost a rebuild of the large one."""

    def __init__(self) -> None:
        self._by_key: dict[str, Report] = {}
        self._newest: dict[str, Report] = {}
        self._large: _Index | None = None
        self._small: _Index | None = None

    def __len__(self) -> int:
        return len(self._by_key)

    def put(self, key: str, user: str, spam: bool, when: float, blob: bytes, shared: bool = False) -> None:
        self.drop(key)
        if len(blob) >= _MENTIONS_START and blob[0] == _VERSION:
            self._by_key[key] = self._newest[key] = Report(
                intern(user and user_key(user)), spam, when, bytes(blob), shared
            )
            self._small = None

    def drop(self, key: str) -> None:
        self._by_key.pop(key, None)

    @property
    def needs_indexing(self) -> bool:
        return len(self._newest) > _MOST_NEWEST

    def build_index(self) -> _Index:
        """The slow step, which changes nothing and so may run in a thread."""
        return _Index(self._by_key)

    def use_index(self, index: _Index) -> None:
        self._large, self._small, self._newest = index, None, {}

    def candidates(self, wording: Wording, author: str) -> list[Report]:
        """Spam from anyone and ham from this author that may be similar, newest first."""
        if self._newest and not self._small:
            self._small = _Index(self._newest)
        salt, first = _salt(author), wording.whole[:INDEXED]
        hashes = first + [value ^ salt for value in first]
        indexes = filter(None, (self._large, self._small))
        found = [index.entries[row] for index in indexes for row in sorted(index.sketches.rows_with(hashes))]
        current = [report for key, report in found if self._by_key.get(key) is report]
        return sorted(current, key=attrgetter("when"))[::-1]


@lru_cache(maxsize=2048)
def _salt(author: str) -> int:
    return int.from_bytes(_digest(user_key(author))[:4], "little")
