"""A message as a sparse vector: blocks of hashed words, each scaled to length one by itself.

Only what the sender wrote is read, so a message scores the same on the wire as later from a mailbox.
"""

import zlib
from itertools import accumulate
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from filterd.mail import Message
from filterd.model.traits import MAX_LINKS, traits
from filterd.model.words import MARGIN, Hashes, fold, hash_grams, hash_pairs, hash_words

# Raise this with any change to what a message turns into: models with another number are rebuilt, never scored.
FEATURE_VERSION = 0

# Each block owns a range of 2**bits columns.
BLOCK_BITS = {"text": 18, "subject": 15, "links": 15, "markup": 15, "headers": 15, "spelling": 16, "traits": 15}
_OFFSETS = list(accumulate((1 << bits for bits in BLOCK_BITS.values()), initial=0))
BLOCK_COLUMNS = {name: range(_OFFSETS[n], _OFFSETS[n + 1]) for n, name in enumerate(BLOCK_BITS)}
COLUMNS = _OFFSETS[-1]
_BOUNDS = np.array(_OFFSETS, np.uint32)

_HEADERS = ("from", "reply-to", "sender", "to", "message-id", "content-type", "x-mailer", "user-agent", "list-id")


class Features(NamedTuple):
    columns: NDArray[np.uint32]  # rising
    values: NDArray[np.float32]


def _columns(hashes: Hashes, block: str) -> Hashes:
    return (hashes >> np.uint64(64 - BLOCK_BITS[block])) + np.uint64(BLOCK_COLUMNS[block].start)


def word_columns(text: str, block: str = "text") -> Hashes:
    hashes, _ = hash_words(MARGIN + fold(text) + MARGIN)
    return _columns(np.concatenate((hashes, hash_pairs(hashes[:-1], hashes[1:]))), block)


def features(message: Message) -> Features:
    hashed = hash_grams(b"".join(zlib.crc32(trait.encode()).to_bytes(4) for trait in traits(message)))[::4]
    found = np.concatenate(
        [
            word_columns(message.text[:3000]),
            word_columns(message.subject[:200], "subject"),
            word_columns(" ".join([link.host for link in message.links[:MAX_LINKS]]), "links"),
            word_columns(message.html[:1500], "markup"),
            word_columns(" ".join([message.header(name)[:200] for name in _HEADERS]), "headers"),
            _columns(hash_grams(MARGIN + message.text[:500].encode()), "spelling"),
            _columns(hash_pairs(hashed[:, None], hashed).ravel(), "traits"),
        ]
    )
    columns = np.unique(found.astype(np.uint32))
    counts = np.diff(columns.searchsorted(_BOUNDS))
    return Features(columns, (np.maximum(counts, 1) ** -0.5).astype(np.float32).repeat(counts))
