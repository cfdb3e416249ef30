"""What is known before a site has taught anything: points for a few traits, and weights for English words."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from filterd.model.features import BLOCK_COLUMNS, Features

WORD_COLUMNS = slice(BLOCK_COLUMNS["pairs"].start, BLOCK_COLUMNS["text"].stop)
_FIRST_WORD_COLUMN = np.array(WORD_COLUMNS.start, np.uint32)
# Phishing copies the wording of real mail, and padding borrows it, so harmless words can earn only this much.
LEAST_FROM_WORDS = -0.7


class Starter(NamedTuple):
    bias: float
    traits: Mapping[str, float]
    word_bias: float
    words: NDArray[np.float16]  # for WORD_COLUMNS

    def word_weights(self, columns: NDArray[Any]) -> NDArray[np.floating]:
        weights: NDArray[np.float16] = self.words.take(columns - _FIRST_WORD_COLUMN)
        return weights

    def _word_factors(self, found: Features) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
        part = found.part("pairs", "text")
        return found.values[part], self.word_weights(found.columns[part]).astype(np.float32)

    def word_terms(self, found: Features) -> NDArray[np.float32]:
        values, weights = self._word_factors(found)
        return values * weights

    def from_words(self, found: Features) -> float:
        values, weights = self._word_factors(found)
        return max(self.word_bias + float(values.dot(weights)), LEAST_FROM_WORDS)

    def from_traits(self, found: Features) -> float:
        return self.bias + sum(filter(None, map(self.traits.get, found.traits)))

    def odds(self, found: Features) -> float:
        """Log-odds of spam."""
        return self.from_traits(found) + self.from_words(found)
