"""Everyday good mail that every site's model learns beside the site's own feedback. The starter's file carries it.

Feedback is often narrow: a Junk folder and a folder of list posts, say. From that alone, a model learns that
whatever looks like a receipt is spam.
"""

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np
from scipy.sparse import csr_matrix, vstack

from filterd.mail import Message
from filterd.model import Model
from filterd.model.features import BLOCK_COLUMNS, COLUMNS, Features
from filterd.model.file import Arrays
from filterd.training.matrix import Matrix, feature_matrix, scale_columns, stack_rows
from filterd.training.members import Vector

_MADE_UP = ("links", "headers", "author", "sender")  # these blocks would only teach that example domains are good
_PRIVATE = ("spelling", "pairs", "author")  # these would say who wrote a real message, and in what order its words came
_COMMON = 20  # messages
_ADDRESS = re.compile(r"[\w.+-]+@[\w.-]+")


def _without(blocks: Iterable[str]) -> Vector:
    kept = np.ones(COLUMNS, np.float32)
    for block in blocks:
        kept[BLOCK_COLUMNS[block]] = 0
    return kept


def _readdressed(message: Message) -> Message:
    """A collection has one recipient throughout, who would otherwise become a sign of good mail."""
    recipients = [_ADDRESS.sub("unnamed@nowhere.invalid", to) for to in message.headers.get("to", ())]
    return replace(message, headers={**message.headers, "to": recipients}) if recipients else message


def background_arrays(written: Iterable[Message], real: Iterable[Message], corpus: Sequence[Features]) -> Arrays:
    """Of the real messages, only features that are common in `corpus` are kept: their kind, not their particulars."""
    common = stack_rows(corpus).getnnz(axis=0) >= _COMMON
    rows = vstack(
        (
            scale_columns(feature_matrix(written), _without(_MADE_UP)),
            scale_columns(feature_matrix(map(_readdressed, real)), _without(_PRIVATE) * common),
        )
    )
    rows.eliminate_zeros()
    return {
        "background.data": rows.data.astype(np.float16),
        "background.indices": rows.indices,
        "background.indptr": rows.indptr,
    }


def stored_background(starter: Model) -> Matrix:
    data, indices, ends = (starter.arrays[f"background.{part}"] for part in ("data", "indices", "indptr"))
    return csr_matrix((data.astype(np.float32), indices, ends), shape=(len(ends) - 1, COLUMNS))
