"""From the members' opinions to one calibrated answer. Training and serving share this."""

from collections.abc import Mapping
from typing import Any, NamedTuple, Self

SLOW_MEMBERS = ("forest", "mlp")  # the rest are linear
# The stack's own helper: a linear model that is not shown the text, so that padding the text cannot sway it.
TEXTLESS = "textless"

_UNSURE_BELOW, _UNSURE_ABOVE = 4.0, 2.0  # in log-odds from the threshold
_TEXTLESS_DOUBT = 1.5  # it sees less, so to decide alone it has to be this much surer


class Blend(NamedTuple):
    """Log-odds of spam, as a weighted sum of some members' opinions."""

    weights: Mapping[str, float]
    bias: float

    def odds(self, opinions: Mapping[str, float]) -> float:
        total = 0.0
        for name, weight in self.weights.items():
            if weight:
                total += weight * opinions[name]
        return self.bias + total


class Combiner(NamedTuple):
    method: str  # stack, vote or any
    threshold: float  # the log-odds from which mail is flagged
    alone: Mapping[str, Blend]  # each member's own calibration
    full: Blend
    quick: Blend | None  # without the members that are slow to ask, if there are any

    @classmethod
    def from_json(cls, stored: list[Any]) -> Self:
        method, threshold, alone, full, quick = stored
        alone = {name: Blend(*blend) for name, blend in alone.items()}
        return cls(method, threshold, alone, Blend(*full), Blend(*quick) if quick else None)

    def odds(self, opinions: Mapping[str, float]) -> float:
        """`opinions` is asked only for those that are needed."""
        if self.method == "stack":
            return self._stacked(opinions)
        ranked = sorted(blend.odds(opinions) for blend in self.alone.values())
        return ranked[-1] if self.method == "any" else ranked[(len(ranked) - 1) // 2]  # a tied vote flags nothing

    def _stacked(self, opinions: Mapping[str, float]) -> float:
        odds = (self.quick or self.full).odds(opinions)
        if self.quick and -_UNSURE_BELOW < odds - self.threshold < _UNSURE_ABOVE:
            odds = self.full.odds(opinions)
        if TEXTLESS in self.alone:
            textless = self.alone[TEXTLESS].odds(opinions) - _TEXTLESS_DOUBT
            if textless > self.threshold:
                return max(odds, textless)
        return odds
