"""From the members' opinions to one calibrated answer. Training and serving share this."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

LINEAR_MEMBERS = ("bayes", "logistic", "svm")


class Blend(NamedTuple):
    """Log-odds of spam, as a weighted sum of some members' opinions."""

    weights: Mapping[str, float]
    bias: float

    def odds(self, opinions: Mapping[str, float]) -> float:
        return self.bias + sum([weight * opinions[name] for name, weight in self.weights.items()])


class Combiner(NamedTuple):
    method: str  # stack, vote or any
    alone: Mapping[str, Blend]  # each member's own calibration
    full: Blend
    quick: Blend | None  # of the linear members, when there are others that are slow to ask
    unsure: Sequence[float]  # the range of log-odds in which `quick` is not the answer

    def odds(self, opinions: Mapping[str, float]) -> float:
        """`opinions` is asked only for those that are needed."""
        if self.method == "stack":
            if self.quick and not self.unsure[0] < (odds := self.quick.odds(opinions)) < self.unsure[1]:
                return odds
            return self.full.odds(opinions)
        ranked = sorted(blend.odds(opinions) for blend in self.alone.values())
        return ranked[-1] if self.method == "any" else ranked[(len(ranked) - 1) // 2]  # a tied vote flags nothing
