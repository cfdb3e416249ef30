"""Near-duplicate texts, by the Jaccard similarity of their letter sequences (bottom-k MinHash).

Sketches are stored: a change to how they are made needs a new version in `filterd.rules.reports`.
"""

import re
import string
from bisect import bisect_left, bisect_right
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

# Two texts of similarity J share none of their first n hashes with probability (1 - J) ** n at most.
INDEXED = 8
_RARE = 2
_MOST_BUCKET_BITS = 19
_MAX_CHARACTERS = 8000
_RUN = 12

_LOWER = bytes(range(256)).lower()
_NOT_LETTERS = bytes(byte for byte in range(128) if chr(byte) not in string.ascii_letters)
_URL = re.compile(rb"://[!-~]+")
# Quoted lines are someone else's words, and list footers, signatures and disclaimers are shared by unrelated mail.
_BORROWED = re.compile(
    rb"\n(?:>.*(?:\n>.*)*+|-----{1,10}+ ?(?:Original|Forwarded) [Mm]essage(?s:.*)"
    rb"|(?:-- ?\n|----------|__________|CONFIDENTIALITY|DISCLAIMER)(?s:.{0,1500}+)\Z)"
)
_MIX = np.array(0x9E3779B97F4A7C15, np.uint64)


def own_letters(text: str) -> bytes:
    """The writer's own words, without case, digits, spacing or the parts of links that change with each copy."""
    data = _BORROWED.sub(b"", text[:_MAX_CHARACTERS].encode(errors="ignore"))
    return (_URL.sub(b"", data) if b"/" in data else data).translate(_LOWER, _NOT_LETTERS)


def sketch(letters: bytes, size: int) -> list[int]:
    """The `size` smallest hashes of the runs of 12 letters, rising. Empty if there are fewer."""
    if len(letters) < size + _RUN:
        return []
    eights: NDArray[np.uint64] = np.ndarray(len(letters) - 7, "<u8", letters, 0, (1,))
    mixed = eights[: 8 - _RUN] * _MIX
    mixed ^= eights[_RUN - 8 :]
    mixed *= _MIX
    hashes = mixed.view(np.uint32)[1::2].copy()
    hashes.sort()
    return _distinct(hashes[: 4 * size], size) or _distinct(hashes, size)  # the first few nearly always do


def _distinct(rising: NDArray[np.uint32], size: int) -> list[int]:
    lower = rising[:-1]
    distinct: list[int] = lower[lower != rising[1:]][:size].tolist()
    return distinct if len(distinct) == size else []


def similarity(one: Sequence[int], other: Sequence[int]) -> float:
    """Estimate the Jaccard similarity of two sketches' texts, over the range of hashes that both cover."""
    limit = min(one[-1], other[-1])
    shared = len(set(one).intersection(other))
    return shared / (bisect_right(one, limit) + bisect_right(other, limit) - shared)


class SketchIndex:
    """Finds the rows of a table of hashes that have something in common with a few given ones, in little memory."""

    def __init__(self, rows: NDArray[np.uint32]) -> None:
        # Buckets by the low bits, since the high bits of a sketch are mostly zero. Most buckets are empty.
        self._mask = (1 << min(rows.size.bit_length() + 1, _MOST_BUCKET_BITS)) - 1
        hashes = rows.ravel().astype(np.uint32)
        buckets = hashes & self._mask
        order = (buckets.astype(np.uint64) << np.uint64(32) | hashes).argsort()
        self._hashes = hashes[order].data
        self._rows = (order // rows.shape[1]).astype(np.uint32).data
        self._starts = np.bincount(buckets + 1, minlength=self._mask + 2).cumsum().astype(np.uint32).data

    def rows_with(self, hashes: Sequence[int]) -> set[int]:
        """The rows that hold a rare one of the hashes, or two common ones: one alone is a stock phrase."""
        found: set[int] = set()
        once: set[int] = set()
        starts, mask, stored = self._starts, self._mask, self._hashes
        for value in hashes:
            start, end = starts[value & mask], starts[(value & mask) + 1]
            if start < end and (start := bisect_left(stored, value, start, end)) < end and stored[start] == value:
                rows = self._rows[start : bisect_right(stored, value, start, end)].tolist()
                if len(rows) <= _RARE:
                    found.update(rows)
                else:
                    found |= once.intersection(rows)
                    once.update(rows)
        return found
