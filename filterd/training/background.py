"""Everyday good mail that every site's model learns beside the site's own feedback. The starter's file carries it.

Feedback is often narrow: a Junk folder and a folder of list posts, say. From that alone, a model learns that
whatever looks like a receipt is spam.
"""

from collections.abc import Iterable

import numpy as np
from scipy.sparse import csr_matrix

from filterd.mail import Message
from filterd.model import Model
from filterd.model.features import BLOCK_COLUMNS, COLUMNS
from filterd.model.file import Arrays
from filterd.training.matrix import Matrix, feature_matrix

_PARTS = ("data", "indices", "indptr")
_MADE_UP = ("links", "headers", "author", "sender")  # these blocks would only teach that example domains are good


def background_arrays(messages: Iterable[Message]) -> Arrays:
    rows = feature_matrix(messages)
    for block in _MADE_UP:
        rows.data[np.isin(rows.indices, BLOCK_COLUMNS[block])] = 0
    rows.eliminate_zeros()
    return {f"background.{part}": getattr(rows, part) for part in _PARTS}


def stored_background(starter: Model) -> Matrix:
    data, indices, ends = (starter.arrays[f"background.{part}"] for part in _PARTS)
    return csr_matrix((data, indices, ends), shape=(len(ends) - 1, COLUMNS))
