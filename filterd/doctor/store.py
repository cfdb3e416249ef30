"""Whether the store can be read, and whether its live model keeps up with the feedback."""

import time
from collections.abc import Iterator

from sqlalchemy import func, select

from filterd.config import Config
from filterd.config.times import local_time
from filterd.doctor.listeners import START_IT
from filterd.doctor.result import CheckResult, from_error
from filterd.scan.model_files import open_model
from filterd.store import Database, StoreError, models, samples
from filterd.store.job_outcomes import read_outcomes
from filterd.store.tables import labels
from filterd.training import LEAST_OF_EACH
from filterd.training.rollback_hold import held_since

_STALE_DAYS, _MUCH_FEEDBACK = 30, 100


def check_store(database: Database) -> CheckResult:
    try:
        if not database.exists():
            return CheckResult("store", "failed", f"there is none at {database.name}", START_IT)
        if database.is_outdated():
            remedy = "make a backup and restart filterd, which brings it up to date"
            return CheckResult("store", "warning", f"{database.name} is an earlier release's", remedy)
        models.live_version(database)
    except StoreError as error:
        return from_error("store", error)
    except PermissionError:
        return CheckResult("store", "failed", f"{database.name} is closed to this user", "run this as root")
    return CheckResult("store", "ok", f"{database.name} can be read")


def check_model(config: Config, database: Database) -> Iterator[CheckResult]:
    wanted = models.live_version(database)
    model, needs_rebuild = open_model(config, database, wanted, keep=False)
    if model.version != wanted:
        detail = f"{wanted} {'was made by an earlier release' if needs_rebuild else 'is damaged'}"
        remedy = (
            "the daemon rebuilds it, or you can run `filterd retrain`" if needs_rebuild else "run `filterd retrain`"
        )
        yield CheckResult("model", "warning", f"{detail}, so {model.version} judges instead", remedy)
        return
    is_starter = wanted == models.STARTER
    days = days_since(_first_label(database) if is_starter else model.info["created"])
    detail = "the starter is live" if is_starter else f"{wanted} is live, and was trained {days_ago(days)}"
    unlearned = sum(samples.count_trainable(database, everything=True, after=model.info.get("trained_through", 0)))
    if rolled_back := held_since(database):
        remedy = "correct the feedback behind that model, or run `filterd model resume`"
        yield CheckResult(
            "model", "note", f"{detail}; retraining has waited since {rolled_back} was rolled back", remedy
        )
    elif samples.count_trainable(database, everything=True)[1] < LEAST_OF_EACH:
        yield CheckResult("model", "ok", f"{detail}; retraining starts at {LEAST_OF_EACH} spam reports")
    elif days > _STALE_DAYS and unlearned >= _MUCH_FEEDBACK:
        remedy = "run `filterd retrain` and read its answer" + ", and set retrain_every" * (not config.retrain_every)
        yield CheckResult("model", "warning", f"{detail}, although {unlearned:,} labelled messages wait", remedy)
    else:
        yield CheckResult("model", "ok", detail)


def check_jobs(database: Database) -> Iterator[CheckResult]:
    for job, outcome in read_outcomes(database).items():
        if outcome.failed:
            detail = f"{job} failed at {local_time(outcome.time)}: {outcome.text}"
            yield CheckResult("schedule", "warning", detail, "mend what that names; the daemon tries again by itself")


def days_since(timestamp: float) -> int:
    return max(int(time.time() - timestamp) // 86400, 0)


def days_ago(days: int) -> str:
    return {0: "within the last day", 1: "a day ago"}.get(days, f"{days} days ago")


def _first_label(database: Database) -> float:
    """The starter's own age says nothing of a site that has only just been taught."""
    with database.transaction() as connection:
        return connection.scalar(select(func.min(labels.c.labelled_at))) or time.time()
