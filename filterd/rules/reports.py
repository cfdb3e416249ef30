"""The memory of labelled messages: enough of each to know its variants, and nothing readable."""

import struct
from hashlib import blake2b
from operator import attrgetter
from sys import intern
from typing import NamedTuple

import numpy as np

from filterd.model.similarity import INDEXED, SKETCH_SIZE, SketchIndex, sketch
from filterd.rules.case import Case, user_key

_VERSION = 1
# A blob is this head (version, whether From was proven, its address, its domain), the sketch, then the mentions.
_HEAD = struct.Struct("<B?2x8s8s")
_SKETCH = struct.Struct(f"<{SKETCH_SIZE}I")
_MENTIONS_START = _HEAD.size + _SKETCH.size
_DIGEST_SIZE = 8
_MAX_MENTIONS = 24


def digest(name: str) -> bytes:
    return blake2b(name.encode(errors="replace"), digest_size=_DIGEST_SIZE).digest()


def mentions(case: Case) -> list[str]:
    """Everywhere that the message sends its reader."""
    places = (case.author_domain, case.message.reply_to.address, *case.link_hosts.values(), *case.numbers)
    return [place for place in dict.fromkeys(places) if place]


def remember(case: Case) -> bytes:
    """The blob to store for a labelled message; empty if it has too little text to be recognised."""
    if not (hashes := sketch(case.message.text)):
        return b""
    head = _HEAD.pack(_VERSION, case.proven, digest(user_key(case.message.author.address)), digest(case.author_domain))
    return b"".join([head, _SKETCH.pack(*hashes), *map(digest, mentions(case)[:_MAX_MENTIONS])])


class Report(NamedTuple):
    user: str  # empty for the operator
    spam: bool
    when: float
    blob: bytes

    @property
    def sketch(self) -> tuple[int, ...]:
        return _SKETCH.unpack_from(self.blob, _HEAD.size)

    @property
    def proven(self) -> bool:
        return bool(_HEAD.unpack_from(self.blob)[1])

    def is_from(self, address: str) -> bool:
        return bool(_HEAD.unpack_from(self.blob)[2] == digest(user_key(address)))

    def is_proven_from(self, domain: str) -> bool:
        return self.proven and _HEAD.unpack_from(self.blob)[3] == digest(domain)

    def mentions(self, place: str) -> bool:
        return self.blob.find(digest(place), _MENTIONS_START) >= 0


class Reports:
    """Changes are cheap: the index is rebuilt by the first look-up after them."""

    def __init__(self) -> None:
        self._by_key: dict[str, Report] = {}
        self._indexed: tuple[list[Report], SketchIndex] | None = None

    def __len__(self) -> int:
        return len(self._by_key)

    def put(self, key: str, user: str, spam: bool, when: float, blob: bytes) -> None:
        self.drop(key)
        if len(blob) >= _MENTIONS_START and blob[0] == _VERSION:
            self._by_key[key] = Report(intern(user and user_key(user)), spam, when, bytes(blob))
            self._indexed = None

    def drop(self, key: str) -> None:
        if self._by_key.pop(key, None):
            self._indexed = None

    def candidates(self, hashes: list[int], author: str) -> list[Report]:
        """Spam from anyone and ham from this author that may be similar, newest first."""
        reports, index = self._indexed = self._indexed or _index(self._by_key)
        salt = int.from_bytes(digest(user_key(author))[:4], "little")
        first = hashes[:INDEXED]
        rows = index.rows_with(first + [value ^ salt for value in first])
        return [reports[row] for row in sorted(rows, reverse=True)]


def _index(by_key: dict[str, Report]) -> tuple[list[Report], SketchIndex]:
    reports = sorted(by_key.values(), key=attrgetter("when"))
    width = _HEAD.size + 4 * INDEXED
    words = np.frombuffer(b"".join([report.blob[:width] for report in reports]), "<u4").reshape(-1, width // 4)
    # Ham is filed under its author, whose digest starts at the second word, so others' mail never meets it.
    salts = words[:, 1] * np.array([not report.spam for report in reports], np.uint32)
    return reports, SketchIndex(words[:, -INDEXED:] ^ salts[:, None])
