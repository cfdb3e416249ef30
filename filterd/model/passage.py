"""Finding the spam inside a padded text."""

import re
from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from filterd.model.features import block_columns
from filterd.model.words import Hashes, fold, hash_words

_PIECE = re.compile(r".{1,100}\S{0,30}", re.S)  # it runs on to the end of a word
_PIECES = 10
PASSAGE_LENGTH = 100 * _PIECES  # a shorter one would let a few unlucky words condemn a long letter


def spammiest_passage(text: str, weigh: Callable[[Hashes], NDArray[np.floating]]) -> str:
    """The stretch of about PASSAGE_LENGTH characters whose words weigh most. `weigh` is given their columns."""
    pieces = _PIECE.findall(text)
    if len(pieces) <= _PIECES:
        return text
    words, first_words = hash_words([*map(fold, pieces)])
    totals = np.concatenate(([0], weigh(block_columns(words, "text")))).cumsum()[first_words]
    first = int((totals[_PIECES:] - totals[:-_PIECES]).argmax())
    return "".join(pieces[first : first + _PIECES])
