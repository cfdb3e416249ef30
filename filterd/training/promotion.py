"""Train on the stored feedback, and promote the result if it earns it."""

import time
from collections.abc import Callable, Generator
from contextlib import closing
from typing import TYPE_CHECKING

from filterd.config import Config
from filterd.config.ownership import create_file
from filterd.feedback.learn import weigh_old_reports
from filterd.model import load_model
from filterd.model.packing import unpack_features
from filterd.scan.model_files import model_path, open_model
from filterd.shipped import STARTER_MODEL
from filterd.store import Database, StoreError, delivered, history, models, samples
from filterd.training.rollback_hold import held_since, lift_hold
from filterd.training.schedule import note_retrain

if TYPE_CHECKING:
    from filterd.training.retrain import Proposal
    from filterd.training.training_set import Unreported

_TELLING_HISTORY, _LEAST_SPAM_TO_HAM = 1000, 0.25


def retrain(
    database: Database, config: Config, *, force: bool, dry_run: bool, progress: Callable[[str], None]
) -> "Proposal":
    from filterd.training.retrain import Proposal, Sample, propose

    with database.exclusive("retrain") as alone:
        if not alone:
            raise StoreError("another retrain is running, here or on another node; wait for it to finish")
        if not force and (bad := held_since(database)):
            remedy = "correct or forget the feedback behind it, or run `filterd model resume`"
            return Proposal(False, f"{bad} was rolled back; {remedy}")
        weigh_old_reports(database, config)
        everything = delivered.has_one_user(database)  # what the only user does not want, nobody does
        live = open_model(config, database, models.live_version(database)).model
        with (
            closing(_unreported(database)) as unreported,
            closing(samples.read_samples(database, everything)) as stored,
        ):
            proposal = propose(
                map(Sample._make, stored),
                live,
                load_model(STARTER_MODEL),
                config.model,
                unreported=unreported,
                stored=samples.count_trainable(database, everything),
                received=_spam_to_ham(database),
                force=force,
                dry_run=dry_run,
                progress=progress,
            )
        if proposal.model:
            # Written and read back first: only a model that is known to load goes live.
            create_file(path := model_path(config, proposal.version), proposal.model, replace=True)
            load_model(path)
            compared = {"live": live.version, "of_live": proposal.live_figures, "of_this": proposal.candidate_figures}
            info = proposal.info | ({"compared": compared} if proposal.live_figures else {})
            models.promote(database, proposal.version, info, proposal.model, time.time())
            lift_hold(database)
        if not dry_run:
            note_retrain(database)
    return proposal


def _spam_to_ham(database: Database) -> float | None:
    """By the verdicts in the history. They lack the spam that was missed, which matters where there is little."""
    ham, spam = history.count_verdicts(database)
    return max(spam / (ham + 1), _LEAST_SPAM_TO_HAM) if ham + spam >= _TELLING_HISTORY else None


def _unreported(database: Database) -> Generator["Unreported"]:
    from filterd.training.training_set import Unreported

    for row, vouched in delivered.read_unreported(database):
        if unpacked := unpack_features(row.features):
            yield Unreported(*unpacked, row.time, row.author, vouched)
