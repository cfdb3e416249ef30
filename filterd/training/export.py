"""From fitted estimators to the plain arrays of a model file."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from sklearn.naive_bayes import MultinomialNB
from sklearn.pipeline import Pipeline

from filterd.model.combine import LINEAR_MEMBERS
from filterd.model.features import COLUMNS, FEATURE_VERSION
from filterd.model.file import Arrays, pack
from filterd.training.ensemble import Ensemble
from filterd.training.members import Vector


def _linear(member: Pipeline) -> tuple[Vector, float]:
    estimator = member[-1]
    if isinstance(estimator, MultinomialNB):
        return np.diff(estimator.feature_log_prob_, axis=0)[0], float(np.diff(estimator.class_log_prior_)[0])
    return estimator.coef_[0] * (member[0].scale_ if len(member) > 1 else 1), float(estimator.intercept_[0])


def _forest(member: Pipeline) -> Arrays:
    trees = [estimator.tree_ for estimator in member[-1].estimators_]
    roots = np.cumsum([0] + [tree.node_count for tree in trees[:-1]])
    children = []
    for tree, root in zip(trees, roots, strict=True):
        pairs = np.column_stack((tree.children_left, tree.children_right))
        children.append(root + np.where(pairs < 0, np.arange(tree.node_count)[:, None], pairs))
    return {
        "forest.columns": member[0].columns_.astype(np.uint32),
        "forest.roots": roots,
        "forest.depth": np.array([max(tree.max_depth for tree in trees)]),
        "forest.tested": np.concatenate([tree.feature for tree in trees]).clip(0),
        "forest.limits": np.concatenate([tree.threshold for tree in trees]),
        "forest.children": np.concatenate(children).ravel(),
        "forest.shares": np.concatenate([tree.value[:, 0, 1] for tree in trees]),
    }


def _mlp(member: Pipeline) -> Arrays:
    network = member[-1]
    return {
        "mlp.columns": member[0].columns_.astype(np.uint32),
        "mlp.hidden": network.coefs_[0],
        "mlp.hidden_bias": network.intercepts_[0],
        "mlp.output": network.coefs_[1][:, 0],
        "mlp.output_bias": network.intercepts_[1],
    }


def export(ensemble: Ensemble, description: Mapping[str, Any]) -> bytes:
    members = ensemble.members_
    linear = {name: _linear(member) for name, member in members.items() if name in LINEAR_MEMBERS}
    # A row for each column, so that one cache line answers for every linear member.
    arrays: dict[str, Vector] = {
        "linear": np.array([weights for weights, _ in linear.values()], np.float32).reshape(-1, COLUMNS).T
    }
    if ensemble.weighting_.scale_ is not None:
        arrays["scale"] = ensemble.weighting_.scale_
    for name, to_arrays in (("forest", _forest), ("mlp", _mlp)):
        if name in members:
            arrays |= to_arrays(members[name])
    scoring = {"linear": {name: bias for name, (_, bias) in linear.items()}, "combiner": ensemble.combiner_}
    return pack({"feature_version": FEATURE_VERSION, **scoring, **description}, arrays)
