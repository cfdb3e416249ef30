"""Near-duplicate texts, by the Jaccard similarity of their letter sequences (bottom-k MinHash).

Sketches are stored: a change to how they are made needs a new version in `filterd.rules.reports`.
"""

import re
import string
from bisect import bisect_left, bisect_right
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

SKETCH_SIZE = 48
# Two texts of similarity J share none of their first n hashes with probability (1 - J) ** n at most.
INDEXED = 6
_MIN_LETTERS = 120
_MAX_CHARACTERS = 12_000

_LOWER = bytes(range(256)).lower()
_NOT_LETTERS = bytes(byte for byte in range(128) if chr(byte) not in string.ascii_letters)
_URL = re.compile(rb"://[!-~]+")
# Quoted lines are someone else's words, and list footers, signatures and disclaimers are shared by unrelated mail.
_BORROWED = re.compile(
    rb"\n(?:>.*(?:\n>.*)*"
    rb"|(?:-- ?\n|[-_=*]{10}[-_=* ]*\n|(?i:confidentiality not|disclaimer|this (?:e-?mail|message).{0,90}confidential))"
    rb"(?s:.{0,1500}+)\Z)"
)
_MIX = np.uint64(0x9E3779B97F4A7C15)


def sketch(text: str) -> list[int]:
    """The smallest hashes of the text's 12-letter runs, rising. Empty if the text is too short to recognise."""
    own_words = _URL.sub(b"", _BORROWED.sub(b"", text[:_MAX_CHARACTERS].encode(errors="ignore")))
    letters = own_words.translate(_LOWER, _NOT_LETTERS)
    if len(letters) < _MIN_LETTERS:
        return []
    eights: NDArray[np.uint64] = np.ndarray(len(letters) - 7, "<u8", letters, strides=(1,))
    mixed = eights[:-4] * _MIX
    mixed ^= eights[4:]
    mixed *= _MIX
    hashes = mixed.view("<u4")[1::2].copy()
    hashes.sort()
    smallest = list(dict.fromkeys(hashes[: SKETCH_SIZE + 16].tolist()))
    if len(smallest) < SKETCH_SIZE:
        smallest = hashes[np.flatnonzero(np.diff(hashes))[:SKETCH_SIZE]].tolist()
    return smallest[:SKETCH_SIZE] if len(smallest) >= SKETCH_SIZE else []


def similarity(one: Sequence[int], other: Sequence[int]) -> float:
    """Estimate the Jaccard similarity of two sketches' texts, over the range of hashes that both cover."""
    limit = min(one[-1], other[-1])
    shared = len(set(one).intersection(other))
    return shared / (bisect_right(one, limit) + bisect_right(other, limit) - shared)


class SketchIndex:
    """Finds the rows of a table of hashes that hold any of a few given ones, in 8 bytes a hash."""

    def __init__(self, rows: NDArray[np.uint32]) -> None:
        numbers = np.arange(len(rows), dtype=np.uint64)[:, None]
        self._entries = np.sort((rows.astype(np.uint64) << np.uint64(32) | numbers).ravel()).data
        # Most hashes are in no row, and this says so without a search.
        present = np.zeros(1 << 20, np.bool_)
        present[rows & 0xFFFFF] = True
        self._present = present.data

    def rows_with(self, hashes: Sequence[int]) -> set[int]:
        found: set[int] = set()
        for value in hashes:
            if self._present[value & 0xFFFFF]:
                start = bisect_left(self._entries, value << 32)
                end = bisect_left(self._entries, value + 1 << 32, start)
                found.update([entry & 0xFFFFFFFF for entry in self._entries[start:end]])
        return found
