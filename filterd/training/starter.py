"""Fitting the starter, which has to work on mail unlike any it has seen.

A model that is free to use every feature learns which collection a message came from. So the starter has two small
parts, fitted apart: traits whose direction is fixed beforehand, and words that hold up in every collection.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit
from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS
from sklearn.preprocessing import normalize
from sklearn.svm import LinearSVC

from filterd.mail import Message
from filterd.model.features import Features, features
from filterd.model.oddities import ODDITIES
from filterd.model.starter import WORD_COLUMNS, Starter
from filterd.model.words import words
from filterd.training.matrix import Matrix, scale_columns, stack_rows
from filterd.training.members import Vector

_ODD = sorted(ODDITIES)
_AGAINST = """from:freemail from-name:address from-name:unrelated from-spelling:number links:other reply-to:other
    reply:subject-only subject:address subject:loud subject:none to:author""".split()  # noqa: SIM905
_IN_FAVOUR = """from:mail-system from-name:in-address from-name:in-domain link-count:4 link-count:5 links:mixed
    links:own reply-to:own reply:both reply:thread-only signed-by:own to:named type:multipart/report
    unsubscribe:own""".split()  # noqa: SIM905
_TRAITS = _ODD + _AGAINST + _IN_FAVOUR

_MILD = 0.6  # the most that a trait of ordinary mail may count against it; there is little personal mail to learn from
_WORD_ODDS = 2.0  # log-odds for each unit of the word model's margin
_PRIOR_ODDS = -1.0  # both parts are fitted on even classes; this assumes that about a quarter of mail is spam
_TOTAL_WEIGHT = 2000  # of each class, in messages: collections are far less varied than their sizes suggest


class Collection(NamedTuple):
    """Messages of one class from one place."""

    spam: bool
    weight: float  # against the other collections of its class
    messages: Sequence[Message]


class Rows(NamedTuple):
    found: Sequence[Features]
    spam: Vector
    collections: Vector
    weights: Vector
    words: Matrix
    traits: Vector
    teach_words: Vector
    teach_traits: Vector


def is_english(message: Message) -> bool:
    opening = words(message.text[:1000])
    return sum(word in ENGLISH_STOP_WORDS and len(word) > 2 for word in opening) > max(1, len(opening) // 8)


def tabulate(collections: Sequence[Collection]) -> Rows:
    messages = [message for collection in collections for message in collection.messages]
    found = [features(message) for message in messages]
    numbers = np.repeat(range(len(collections)), [len(collection.messages) for collection in collections])
    spam = np.array([collection.spam for collection in collections])[numbers]
    word_rows = stack_rows(found)[:, WORD_COLUMNS]
    weights = np.zeros(len(messages))
    for number, collection in enumerate(collections):
        # The copies of a campaign or a template share the weight of one message.
        own = normalize(word_rows[numbers == number])
        shares = 1 / np.maximum((own @ own.T > 0.6).sum(axis=1).A1, 1)
        weights[numbers == number] = collection.weight * shares / shares.sum()
    return Rows(
        found,
        spam,
        numbers,
        weights,
        word_rows,
        np.array([[trait in one.traits for trait in _TRAITS] for one in found], float),
        # Nearly all the ham is English: from spam in other languages, the model would learn that they are spam.
        teach_words=~spam | np.array([is_english(message) for message in messages]),
        teach_traits=np.array(["from" in message.headers for message in messages]),
    )


def even_weights(rows: Rows, used: Vector) -> Vector:
    weights = rows.weights * used
    return np.asarray(_TOTAL_WEIGHT * weights / np.bincount(rows.spam, weights)[rows.spam.astype(int)])


def _steady_ratios(rows: Rows, weights: Vector) -> Vector:
    """How much commoner each word is in one class than in those collections of the other that use it most."""
    usual, high = np.zeros((2, 2, rows.words.shape[1]))
    for number in np.unique(rows.collections[weights > 0]):
        inside = (rows.collections == number) & (weights > 0)
        label, total = int(rows.spam[inside][0]), weights[inside].sum()
        frequency = rows.words[inside].sign().T @ weights[inside] / total
        usual[label] += frequency * total / _TOTAL_WEIGHT
        high[label] += frequency**4 * total / _TOTAL_WEIGHT
    ratios = np.log((usual + 0.005) / (high[::-1] ** 0.25 + 0.005))
    # A word from a message or two says nothing general, and might be someone's name.
    return np.asarray(ratios.max(axis=0).clip(0) * (rows.words[weights > 0].getnnz(axis=0) > 2))


def _fit_words(rows: Rows, weights: Vector) -> tuple[float, Vector]:
    ratios, used = _steady_ratios(rows, weights), weights > 0
    svm = LinearSVC(C=10, dual=True, tol=0.1, random_state=0)
    svm.fit(scale_columns(rows.words[used], ratios), rows.spam[used], sample_weight=weights[used])
    return _WORD_ODDS * float(svm.intercept_[0]), (_WORD_ODDS * svm.coef_[0] * ratios).astype(np.float16)


def _fit_traits(rows: Rows, weights: Vector) -> tuple[float, dict[str, float]]:
    """Logistic regression. The oddities are drawn towards their mean, so one that the data lacks still counts."""
    odd = np.arange(len(_TRAITS)) < len(_ODD)

    def loss(parameters: Vector) -> tuple[float, Vector]:
        points, odds = parameters[1:], parameters[0] + rows.traits @ parameters[1:]
        apart = points - odd * points[odd].mean()
        pull = np.where(odd, 100, 20) * apart
        errors = weights * (expit(odds) - rows.spam)
        value = weights @ (np.logaddexp(0, odds) - rows.spam * odds) + pull @ apart / 2
        return value, np.r_[errors.sum(), errors @ rows.traits + pull]

    bounds = [(None, None), *[(0, None)] * len(_ODD), *[(0, _MILD)] * len(_AGAINST), *[(None, 0)] * len(_IN_FAVOUR)]
    bias, *points = minimize(loss, np.zeros(len(bounds)), jac=True, bounds=bounds).x.round(3).tolist()
    return bias, dict(zip(_TRAITS, points, strict=True))


def fit_starter(rows: Rows, used: Vector) -> Starter:
    """`used` says which rows to learn from."""
    bias, traits = _fit_traits(rows, even_weights(rows, used & rows.teach_traits))
    return Starter(bias + _PRIOR_ODDS, traits, *_fit_words(rows, even_weights(rows, used & rows.teach_words)))
