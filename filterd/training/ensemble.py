"""The ensemble as one scikit-learn classifier: members fitted in parallel, and combined out of fold."""

import math
import warnings
from collections.abc import Mapping
from typing import Self

import numpy as np
from joblib import Parallel, delayed
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.model_selection import StratifiedKFold
from sklearn.pipeline import Pipeline

from filterd.config.learning import ModelSettings
from filterd.training.calibration import fit_combiner
from filterd.training.matrix import Matrix, weighting
from filterd.training.members import Vector, make_member, opinions

FOLDS = 3


def _fit(name: str, rows: Matrix, labels: Vector) -> Pipeline:
    return make_member(name, table=isinstance(rows, np.ndarray)).fit(rows, labels)


def _held_out(name: str, rows: Matrix, labels: Vector, kept: Vector, held: Vector) -> Vector:
    return opinions(_fit(name, rows[kept], labels[kept]), rows[held])


class Ensemble(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """Flags a row when that is the cheaper mistake, a false positive costing `fp_cost` misses."""

    def __init__(self, settings: ModelSettings, fp_cost: float = 10.0) -> None:
        self.settings, self.fp_cost = settings, fp_cost

    def fit(self, rows: Matrix, labels: Vector) -> Self:
        self.classes_, labels = np.unique(labels, return_inverse=True)
        self.weighting_ = weighting(self.settings).fit(rows)
        rows = self.weighting_.transform(rows)
        names: list[str] = list(dict.fromkeys(self.settings.members))
        folds = list(StratifiedKFold(FOLDS, shuffle=True, random_state=0).split(labels, labels))
        jobs = [delayed(_fit)(name, rows, labels) for name in names]
        jobs += [delayed(_held_out)(name, rows, labels, *fold) for name in names for fold in folds]
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", ConvergenceWarning)  # stopping early is part of the regularisation
            results = iter(Parallel(2, prefer="threads")(jobs))
        self.members_ = {name: next(results) for name in names}
        order = np.concatenate([held for _, held in folds]).argsort()
        held_out = {name: np.concatenate([next(results) for _ in folds])[order] for name in names}
        self.combiner_ = fit_combiner(self.settings.combine, held_out, labels, math.log(self.fp_cost))
        self.held_out_ = held_out
        self.held_out_odds_ = self._odds(held_out)
        return self

    def _odds(self, by_member: Mapping[str, Vector]) -> Vector:
        each_row = zip(*(opinion.tolist() for opinion in by_member.values()), strict=True)
        return np.array([self.combiner_.odds(dict(zip(by_member, row, strict=True))) for row in each_row])

    def odds(self, rows: Matrix) -> Vector:
        """Calibrated log-odds of spam."""
        rows = self.weighting_.transform(rows)
        return self._odds({name: opinions(member, rows) for name, member in self.members_.items()})

    def decision_function(self, rows: Matrix) -> Vector:
        return self.odds(rows) - math.log(self.fp_cost)

    def predict(self, rows: Matrix) -> Vector:
        return np.asarray(self.classes_[(self.decision_function(rows) > 0).astype(int)])
