"""How each scheduled job last ended, on whichever node it ran."""

import time
from typing import NamedTuple

from filterd.store.changes import changing
from filterd.store.database import Database
from filterd.store.notes import read_note, write_note

RETRAINING = "retraining"
_NOTE = "job outcomes"
_KEPT_SECONDS = 2 * 86400  # a job that is no longer configured never reports again


class JobOutcome(NamedTuple):
    time: float
    failed: bool
    text: str


def note_outcome(database: Database, job: str, text: str, *, failed: bool = False) -> None:
    with changing(database) as log:
        noted = read_note(log.connection, _NOTE) or {}
        write_note(log.connection, _NOTE, noted | {job: JobOutcome(time.time(), failed, text)})


def read_outcomes(database: Database) -> dict[str, JobOutcome]:
    with database.transaction() as connection:
        noted = {job: JobOutcome(*outcome) for job, outcome in (read_note(connection, _NOTE) or {}).items()}
    return {job: outcome for job, outcome in noted.items() if time.time() - outcome.time < _KEPT_SECONDS}
