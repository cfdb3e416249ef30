"""What a site's own feedback taught, and how far the starter still counts beside it."""

from collections.abc import Mapping
from typing import Any, NamedTuple, Self, TypeVar

import numpy as np
from numpy.typing import NDArray

from filterd.model.combine import Combiner
from filterd.model.features import Features
from filterd.model.file import Arrays
from filterd.model.members import Linear, Opinions

Odds = TypeVar("Odds", float, NDArray[np.float64])

_STARTER_NEUTRAL = -1.5  # the starter's log-odds for mail that it has nothing to say about
_STARTER_SURE, _SURE_RANGE = 2.3, 2.0  # log-odds. The range is bounded so that feedback can still overrule it


def starter_weight(ham: int, spam: int) -> float:
    """It falls as feedback grows, but not to zero: feedback cannot show which kinds of good mail it lacks."""
    return 0.3 + 0.25 * 100 / (100 + min(ham, spam))


def with_starter(site_odds: Odds, starter_odds: Odds, weight: float) -> Odds:
    """Where the starter would flag, it counts for more, since the feedback may lack that kind of spam."""
    past = starter_odds - _STARTER_SURE
    sure = abs(past) - abs(past - _SURE_RANGE) + _SURE_RANGE  # twice `past`, held to that range; for floats or arrays
    return site_odds + weight * (starter_odds - _STARTER_NEUTRAL) + sure


class Site(NamedTuple):
    linear: Mapping[str, Linear]
    combiner: Combiner
    starter_weight: float
    arrays: Arrays

    @classmethod
    def from_json(cls, stored: Mapping[str, Any], arrays: Arrays) -> Self:
        linear = {name: Linear(*entry) for name, entry in stored["linear"].items()}
        return cls(linear, Combiner.from_json(stored["combiner"]), stored["starter_weight"], arrays)

    def opinions(self, found: Features) -> Opinions:
        return Opinions(found, self.linear, self.arrays)

    def word_weights(self, columns: NDArray[Any]) -> NDArray[np.floating]:
        """What the linear members together make of each column, on no particular scale."""
        rows, shares = self.arrays["linear"].take(columns, axis=0), (self.combiner.quick or self.combiner.full).weights
        steps = np.zeros(rows.shape[1])
        for name, member in self.linear.items():
            steps[member.column] = shares[name] * member.step
        return np.asarray(rows.dot(steps) * rows[:, 0])
