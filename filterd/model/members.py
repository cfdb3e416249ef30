"""Each member's opinion of one message, from plain arrays: what its estimator would say, without scikit-learn."""

from collections.abc import Mapping

import numpy as np
from numpy.typing import NDArray

from filterd.model.features import Features
from filterd.model.file import Arrays

# A forest is often unanimous; this keeps its log-odds finite.
FOREST_DOUBT = 0.02


def weighted(found: Features, arrays: Arrays) -> Features:
    """With TF-IDF or stop words set, each column has a scale, and the whole vector then has length one."""
    if "scale" not in arrays:
        return found
    values = found.values * arrays["scale"].take(found.columns)
    return Features(found.columns, values / (np.linalg.norm(values) or 1))


def _chosen(found: Features, columns: NDArray[np.uint32]) -> NDArray[np.float32]:
    """The values of the few columns that a slow member reads."""
    places = found.columns.searchsorted(columns)
    return np.where(found.columns.take(places, mode="clip") == columns, found.values.take(places, mode="clip"), 0)


def _forest(found: Features, arrays: Arrays) -> float:
    values = _chosen(found, arrays["forest.columns"])
    # Every node's next step at once, then a walk down all the trees together. A leaf steps to itself.
    tested, limits, children = arrays["forest.tested"], arrays["forest.limits"], arrays["forest.children"]
    nodes = arrays["forest.roots"]
    for _ in range(int(arrays["forest.depth"][0])):
        nodes = children.take(nodes + nodes + (values.take(tested.take(nodes)) > limits.take(nodes)))
    share = float(arrays["forest.shares"].take(nodes).mean())
    return float(np.log((share + FOREST_DOUBT) / (1 - share + FOREST_DOUBT)))


def _mlp(found: Features, arrays: Arrays) -> float:
    hidden = _chosen(found, arrays["mlp.columns"]) @ arrays["mlp.hidden"] + arrays["mlp.hidden_bias"]
    return float(np.maximum(hidden, 0) @ arrays["mlp.output"] + arrays["mlp.output_bias"][0])


class Opinions(dict[str, float]):
    """By member. The linear ones are there from the start; a slow one is worked out when first asked for."""

    def __init__(self, linear: Mapping[str, float], found: Features, arrays: Arrays) -> None:
        super().__init__(linear)
        self._found, self._arrays = found, arrays

    def __missing__(self, name: str) -> float:
        self[name] = opinion = {"forest": _forest, "mlp": _mlp}[name](self._found, self._arrays)
        return opinion
