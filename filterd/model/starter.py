"""What is known before a site has taught anything: points for a few traits, and weights for English words."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from filterd.model.features import BLOCK_COLUMNS, Features

WORD_COLUMNS = slice(BLOCK_COLUMNS["pairs"].start, BLOCK_COLUMNS["text"].stop)
# Phishing copies the wording of real mail, and padding borrows it, so harmless words can earn only this much.
LEAST_FROM_WORDS = -0.7


class Starter(NamedTuple):
    bias: float
    traits: Mapping[str, float]
    word_bias: float
    words: NDArray[np.float16]  # for WORD_COLUMNS

    def word_weights(self, columns: NDArray[Any]) -> NDArray[np.floating]:
        return np.asarray(self.words.take(columns - WORD_COLUMNS.start))

    def word_terms(self, found: Features) -> NDArray[np.float32]:
        part = found.part("pairs", "text")
        return np.asarray(found.values[part] * self.word_weights(found.columns[part]))

    def from_words(self, found: Features) -> float:
        return max(self.word_bias + float(self.word_terms(found).sum()), LEAST_FROM_WORDS)

    def from_traits(self, found: Features) -> float:
        return self.bias + sum([self.traits.get(trait, 0) for trait in found.traits])

    def odds(self, found: Features) -> float:
        """Log-odds of spam."""
        return self.from_traits(found) + self.from_words(found)
