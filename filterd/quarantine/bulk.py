"""Releasing, reporting or deleting any number of held messages."""

import time
from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple

from filterd.config import Config
from filterd.feedback.learn import Via, learn
from filterd.quarantine.release import ReleaseError, release, whole_as_released
from filterd.store import Database, StoreError, held_search, history, quarantine
from filterd.store.database import batches
from filterd.store.held_search import Choice
from filterd.store.quarantine import Busy, NotHeld

Action = Literal["release", "report", "delete"]

_BATCH = 50


class Result(NamedTuple):
    done: bool
    text: str


def act_on(
    database: Database, config: Config, action: Action, ids: Sequence[str], choice: Choice, *, teach: bool = True
) -> Iterator[list[Result]]:
    """A result for each message, a few at a time, so that the caller may stop between. A failure stops no other."""
    for batch in batches(ids, 1 if action == "release" else _BATCH):
        try:
            if action == "release":
                yield [Result(True, release(database, config, batch[0], choice, teach=teach))]
            else:
                yield _discard(database, config, batch, choice, report=action == "report")
        except (StoreError, ReleaseError) as error:
            yield [Result(False, str(error))] * len(batch)


def _discard(database: Database, config: Config, ids: list[str], choice: Choice, *, report: bool) -> list[Result]:
    with quarantine.claim(database, [held.id for held in held_search.read(database, ids, choice)]) as busy:
        chosen = held_search.read(database, [id for id in ids if id not in busy], choice)
        if report:
            contents = (whole_as_released(*quarantine.fetch(database, held.id)) for held in chosen)
            learn(database, config, ((content, True) for content in contents), Via.CONSOLE, choice.user, held=True)
        entries = [held.entry(time=time.time(), action="delete") for held in chosen]
        copies = [
            entry._replace(recipient=to) for entry, held in zip(entries, chosen, strict=True) for to in held.recipients
        ]
        quarantine.remove_copies(database, copies)
    recorded = history.find_each(database, ids)

    def result(id: str) -> Result:
        if id in busy:
            return Result(False, str(Busy(id)))
        if not any(entry.action == "delete" and choice.covers(entry.recipient) for entry in recorded[id]):
            return Result(False, str(NotHeld(id)))
        return Result(True, f"Reported {id} as spam and deleted it." if report else f"Deleted {id}.")

    return list(map(result, ids))
