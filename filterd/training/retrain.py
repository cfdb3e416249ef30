"""Training a candidate on a site's feedback, and deciding whether it should replace the live model."""

import secrets
from collections.abc import Callable, Iterable
from datetime import UTC, datetime
from typing import Any, NamedTuple

import numpy as np
from sklearn.metrics import roc_auc_score

from filterd.config.learning import ModelSettings
from filterd.mail import parse
from filterd.model import Model
from filterd.model.scoring import FLAG_ODDS
from filterd.training.ensemble import Ensemble
from filterd.training.export import export
from filterd.training.matrix import feature_matrix


class Sample(NamedTuple):
    data: bytes
    spam: bool
    sequence: int  # rises with the time of labelling


class Proposal(NamedTuple):
    promote: bool
    reason: str
    live_figures: dict[str, Any] | None = None  # ham, spam, fp, fn, fp_rate, fn_rate, cost, auc_loss (or None)
    candidate_figures: dict[str, Any] | None = None
    version: str = ""
    info: dict[str, Any] = {}  # noqa: RUF012
    model: bytes | None = None


def propose(
    samples: Iterable[Sample],
    live: Model,
    starter: Model,
    settings: ModelSettings,
    *,
    force: bool = False,
    dry_run: bool = False,
    progress: Callable[[str], None] = lambda _: None,
) -> Proposal:
    given = list(samples)
    labels = np.array([sample.spam for sample in given], int)
    spam, ham = int(labels.sum()), int((1 - labels).sum())
    if min(spam, ham) < 20:
        return Proposal(False, f"a model needs 20 spam and 20 ham, and there are {spam} and {ham}")
    progress("training")
    ensemble = Ensemble(settings).fit(feature_matrix(parse(sample.data) for sample in given), labels)
    flagged = ensemble.held_out_odds_ > FLAG_ODDS
    fp, fn = int(flagged[labels == 0].sum()), int((~flagged[labels == 1]).sum())
    loss = 1 - float(roc_auc_score(labels, ensemble.held_out_odds_))
    figures = {
        "ham": ham,
        "spam": spam,
        "fp": fp,
        "fn": fn,
        "fp_rate": fp / ham,
        "fn_rate": fn / spam,
        "cost": 10 * fp + fn,
        "auc_loss": loss,
    }
    if loss > 0.08 and not force:
        return Proposal(False, "the candidate does not validate well", None, figures)
    now = datetime.now(UTC)
    version = f"{now:%Y%m%d-%H%M%S}-{secrets.token_hex(2)}"
    info = {
        "created": now.timestamp(),
        "trained_through": given[-1].sequence,
        "ham": ham,
        "spam": spam,
        "members": list(settings.members),
        "validation": figures,
    }
    model = (
        None if dry_run else export(ensemble, {"version": version, "info": info, "rule_points": {"PHONE_NUMBER": 0.3}})
    )
    return Proposal(True, "the candidate validates well", None, figures, version, info, model)
