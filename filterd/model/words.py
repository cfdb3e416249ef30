"""Text as words: folded so that disguises fall away, and hashed without a Python loop."""

import codecs
import re
import unicodedata
from bisect import bisect_left
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

Hashes = NDArray[np.uint64]

# Letters of other alphabets, and small capitals, that pass for Latin ones.
_LOOK_ALIKES = dict(
    zip(
        "авекмнорстухіјѕԁһӏԛԝαβεζηικμνορτυχϲᴀʙᴄᴅᴇꜰɢʜɪᴊᴋʟᴍɴᴏᴘʀꜱᴛᴜᴠᴡʏᴢıɑɡօս",
        "abekmhopctyxijsdhlqwabezhikmvoptuxcabcdefghijklmnoprstuvwyziagou",
        strict=True,
    )
)
_UNSPACED_SCRIPTS = ("CJK", "HIRAGANA", "KATAKANA", "THAI", "LAO", "KHMER", "MYANMAR")
_ASCII = bytes(
    code if code > 127 else ord("0" if chr(code).isdigit() else chr(code).lower() if chr(code).isalpha() else " ")
    for code in range(256)
)
# Short ASCII gaps stay inside a run, so that text in another alphabet costs one call and not one a word.
_NON_ASCII = re.compile(r"[^\0-\x7f](?:[\0-\x7f]{0,10}[^\0-\x7f])*")

_SHIFTS = np.array([64 - 8 * length for length in range(9)], np.uint64)
# NumPy makes an array of a scalar each time it is used, so these are arrays already.
_MIX = np.array(0x9E3779B97F4A7C15, np.uint64)
_SPREAD = np.array(0xC2B2AE3D27D4EB4F, np.uint64)
_PAIR = np.array(0xD6E8FEB86659FD93, np.uint64)
_ONE = np.array(1, np.uint64)
_SPACE = np.array(32, np.uint8)
_MARGIN = b" " * 7


def _plain(character: str) -> str:
    kind = unicodedata.category(character)
    if kind in ("Mn", "Me", "Cf"):  # accents and zero-width characters
        return ""
    if kind == "Nd":
        return "0"
    if kind in ("So", "Sc") or unicodedata.name(character, "").startswith(_UNSPACED_SCRIPTS):
        return f" {character} "  # a word by itself; word pairs then do the work of a dictionary
    return _LOOK_ALIKES.get(character, character) if kind[0] in "LM" else " "


class _Folding(dict[int, str]):
    """Filled as characters turn up: a table of all Unicode would take a second to build."""

    def __missing__(self, code: int) -> str:
        folded = "".join(map(_plain, unicodedata.normalize("NFKD", chr(code)).lower()))
        if len(self) > 50_000:
            self.clear()
        self[code] = folded
        return folded


_FOLDING = _Folding()


def _fold_run(error: UnicodeError) -> tuple[bytes, int]:
    """An error handler, since the ASCII encoder finds the runs many times faster than a search does."""
    assert isinstance(error, UnicodeEncodeError)
    run = _NON_ASCII.match(error.object, error.start)
    assert run
    return run[0].translate(_FOLDING).encode(), run.end()


codecs.register_error("filterd.fold", _fold_run)


def fold(text: str) -> bytes:
    """Lower case, punctuation to spaces, digits to 0, and look-alike letters to the ones they pose as."""
    return text.encode("ascii", "filterd.fold").translate(_ASCII)


def words(text: str) -> list[str]:
    return fold(text).decode().split()


def hash_words(parts: Sequence[bytes]) -> tuple[Hashes, list[int]]:
    """Each word's hash, from its first and last eight bytes, and the bounds of each folded part among them."""
    folded = b" ".join([_MARGIN, *parts, _MARGIN])
    # Counted from the space before the first part, a word's edges are also the places of its eights.
    inside = np.frombuffer(folded, np.uint8, -1, len(_MARGIN)) > _SPACE
    edges = (inside[1:] != inside[:-1]).nonzero()[0]
    before, last = edges[::2], edges[1::2]
    shifts = _SHIFTS.take(last - before, mode="clip")
    eights = np.ndarray(len(folded) - 7, "<u8", folded, 0, (1,))
    hashes, tails = eights[8:][before], eights[last]
    hashes <<= shifts
    hashes >>= shifts
    hashes *= _MIX
    tails >>= shifts
    hashes += tails
    hashes *= _SPREAD
    firsts, end, starts = [0], 0, before.data
    for part in parts:
        end += len(part) + 1
        firsts.append(bisect_left(starts, end))
    return hashes, firsts


def hash_pairs(hashes: Hashes) -> Hashes:
    """The hash of each word with the next."""
    return hashes[:-1] * _PAIR + hashes[1:]


def hash_grams(text: bytes) -> Hashes:
    """The hash of every four bytes in a row. `text` has at least four."""
    return np.ndarray(len(text) - 3, "<u4", text, 0, (1,)).astype(np.uint64) * _SPREAD


def hash_numbers(numbers: list[int]) -> Hashes:
    """Odd hashes, so that the product of two is a hash of the pair, in either order."""
    return np.array(numbers, np.uint64) * _SPREAD | _ONE
