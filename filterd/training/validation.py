"""How well a model did on mail that it was not trained on."""

from typing import Any

from sklearn.metrics import roc_auc_score

from filterd.model.scoring import FLAG_ODDS
from filterd.training.members import Vector

FP_COST = 10

Figures = dict[str, Any]


def figures(labels: Vector, odds: Vector) -> Figures:
    """Rates are fractions, and None without an example of the class."""
    of_ham, of_spam = odds[labels == 0], odds[labels == 1]
    ham, spam = len(of_ham), len(of_spam)
    fp, fn = int((of_ham >= FLAG_ODDS).sum()), int((of_spam < FLAG_ODDS).sum())
    return {
        "ham": ham,
        "spam": spam,
        "fp": fp,
        "fn": fn,
        "fp_rate": fp / ham if ham else None,
        "fn_rate": fn / spam if spam else None,
        "cost": FP_COST * fp + fn,
        "auc_loss": 1 - float(roc_auc_score(labels, odds)) if ham and spam else None,
    }
