"""Fitting the blends that turn opinions into log-odds."""

from collections.abc import Mapping

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

from filterd.model.combine import LINEAR_MEMBERS, Blend, Combiner
from filterd.training.members import Vector


def fit_blend(opinions: Mapping[str, Vector], labels: Vector) -> Blend:
    """Logistic regression in which no member counts against its own opinion."""
    table = np.column_stack(list(opinions.values())).astype(float)
    centre, spread = table.mean(axis=0), table.std(axis=0) + 1e-9
    table = (table - centre) / spread
    spam, ham = labels.sum(), (1 - labels).sum()
    # Platt's targets: n examples of a class cannot show more certainty than about n to one.
    targets = np.where(labels, (spam + 1) / (spam + 2), 1 / (ham + 2))

    def loss(parameters: Vector) -> tuple[float, Vector]:
        weights, odds = parameters[1:], parameters[0] + table @ parameters[1:]
        uneven = weights - weights.mean()
        errors = expit(odds) - targets
        value = (np.logaddexp(0, odds) - targets * odds).sum() + uneven @ uneven / 2
        return value, np.r_[errors.sum(), errors @ table + uneven]

    bounds = [(None, None)] + [(0, None)] * len(opinions)
    fitted = minimize(loss, np.r_[0.0, np.ones(len(opinions))], jac=True, bounds=bounds).x
    weights = fitted[1:] / spread
    return Blend(dict(zip(opinions, weights.tolist(), strict=True)), float(fitted[0] - weights @ centre))


def fit_combiner(method: str, opinions: Mapping[str, Vector], labels: Vector, threshold: float) -> Combiner:
    linear = {name: opinion for name, opinion in opinions.items() if name in LINEAR_MEMBERS}
    return Combiner(
        method,
        alone={name: fit_blend({name: opinion}, labels) for name, opinion in opinions.items()},
        full=fit_blend(opinions, labels),
        quick=fit_blend(linear, labels) if 0 < len(linear) < len(opinions) else None,
        unsure=(threshold - 5, threshold + 3),
    )
