"""The ensemble's members as scikit-learn estimators, and the arrays that each is served from."""

from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import MultinomialNB
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import FunctionTransformer, MinMaxScaler
from sklearn.svm import LinearSVC

from filterd.model.members import FOREST_DOUBT
from filterd.training.matrix import Matrix, scale_columns

Vector = NDArray[Any]


def _counts(rows: Matrix, labels: Vector) -> tuple[Vector, Vector]:
    """In how many hams and how many spams each column occurs."""
    spam = np.repeat(labels.astype(bool), np.diff(rows.indptr))
    return np.bincount(rows.indices[~spam], minlength=rows.shape[1]), np.bincount(
        rows.indices[spam], minlength=rows.shape[1]
    )


class LogRatios(TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """Scales each column by its naive Bayes log-count ratio (Wang and Manning, 2012)."""

    def fit(self, rows: Matrix, labels: Vector) -> Self:
        ham, spam = (count + 1.0 for count in _counts(rows, labels))
        self.scale_ = np.log(spam / spam.sum() / (ham / ham.sum())).astype(np.float32)
        return self

    def transform(self, rows: Matrix) -> Matrix:
        return scale_columns(rows, self.scale_)


class MostTelling(TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """Keeps the columns whose presence differs most between the classes, by chi-squared."""

    def __init__(self, count: int) -> None:
        self.count = count

    def fit(self, rows: Matrix, labels: Vector) -> Self:
        ham, spam = _counts(rows, labels)
        share, total = labels.mean(), ham + spam
        telling = (spam - share * total) ** 2 / np.maximum(total * (1 - total / (len(labels) + 1)), 1)
        self.columns_ = np.sort(np.argsort(-telling, kind="stable")[: self.count])
        return self

    def transform(self, rows: Matrix) -> Matrix:
        return rows[:, self.columns_]


def make_member(name: str, *, table: bool = False) -> Pipeline:
    """A member for the shared features or, with `table`, for a few dense numeric columns."""
    steps = {
        "bayes": [MultinomialNB(alpha=0.01)],
        "logistic": [LogRatios(), LogisticRegression(C=30, solver="liblinear", dual=True, tol=0.01, random_state=0)],
        "svm": [LinearSVC(C=1, dual=True, tol=0.01, random_state=0)],
        "forest": [MostTelling(2000), RandomForestClassifier(50, max_depth=32, random_state=0)],
        "mlp": [MostTelling(4000), MLPClassifier((16,), learning_rate_init=0.01, max_iter=10, random_state=0)],
    }[name]
    if table:
        return make_pipeline(FunctionTransformer(np.arcsinh), MinMaxScaler(clip=True), steps[-1])
    return make_pipeline(*steps)


def opinions(member: Pipeline, rows: Matrix) -> Vector:
    """Higher for spam, on the member's own scale."""
    estimator = member[-1]
    rows = member[:-1].transform(rows) if len(member) > 1 else rows
    if isinstance(estimator, MultinomialNB):
        return np.asarray(np.diff(estimator.predict_joint_log_proba(rows))[:, 0])
    if isinstance(estimator, RandomForestClassifier):
        return np.asarray(np.diff(np.log(estimator.predict_proba(rows) + FOREST_DOUBT))[:, 0])
    if isinstance(estimator, MLPClassifier):  # its probabilities round to one long before its log-odds stop rising
        hidden = np.maximum(rows @ estimator.coefs_[0] + estimator.intercepts_[0], 0)
        return np.asarray((hidden @ estimator.coefs_[1] + estimator.intercepts_[1])[:, 0])
    return np.asarray(estimator.decision_function(rows))
