"""The one function through which every report goes."""

import time
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import astuple, dataclass
from enum import StrEnum

from filterd.auth.results import believed_ids, believed_results
from filterd.config import Config
from filterd.config.values import duration_text, size_text
from filterd.feedback.blame import with_blame
from filterd.feedback.support import Evidence, find_evidence, find_support
from filterd.mail import AuthResults, Message, Trust, fingerprint, parse, stored_envelope
from filterd.mail.addresses import account_address
from filterd.mail.extract import open_files
from filterd.mail.reading import read
from filterd.mail.sample import make_sample, parse_sample
from filterd.mail.stored import own_verdict
from filterd.rules.learned_facts import LearnedFacts, facts_to_learn
from filterd.store import Database, history, labels, samples
from filterd.store.database import batches
from filterd.store.label_edit import Labelled


class Via(StrEnum):
    COMMAND = "command"
    IMPORT = "import"  # `filterd learn` with a source's own labels
    IMAP = "imap"
    API = "api"
    ADDRESS = "address"
    RELEASE = "release"
    CONSOLE = "console"
    SPAMD = "spamd"


# These labels only say where a message lies.
_FILED = frozenset({Via.IMPORT, Via.IMAP})
# A message reported in these ways may well stay where it was delivered, which does not take the report back.
_LEAVES_IT_IN_PLACE = frozenset({Via.COMMAND, Via.ADDRESS, Via.CONSOLE})


@dataclass
class Tally:
    spam: int = 0
    ham: int = 0
    known: int = 0
    over_size: int = 0
    over_age: int = 0

    def __add__(self, other: "Tally") -> "Tally":
        return Tally(*map(sum, zip(astuple(self), astuple(other), strict=True)))

    def describe(self, config: Config) -> str:
        text = f"Learned {self.spam} spam and {self.ham} ham; {self.known} already known."
        if self.over_size:
            cap = size_text(config.feedback.max_size)
            text += f" Dropped the {self.over_size} oldest samples to stay within feedback.max_size ({cap})."
        if self.over_age:
            age = duration_text(config.retention.feedback)
            text += f" Dropped {self.over_age} samples older than retention.feedback ({age})."
        return text


def learn(
    database: Database,
    config: Config,
    messages: Iterable[tuple[bytes, bool]],
    via: Via,
    user: str = "",
    *,
    held: bool = False,
) -> Tally:
    """Record each (message, is spam) as the report of `user`, or of the operator. `held` mail was diverted."""
    tally = Tally()
    for reports in batches(_read_report(config, data, spam, via, user, held) for data, spam in messages):
        batch = [item for item, _, _ in reports]
        if weighed := [(item.spam, evidence, facts) for item, evidence, facts in reports if evidence]:
            batch = [
                item._replace(support=each) for item, each in zip(batch, find_support(database, weighed), strict=True)
            ]
        tally += record_labels(database, batch)
    if tally.spam or tally.ham:
        tally.over_age = samples.expire_samples(database, time.time() - config.retention.feedback.total_seconds())
        tally.over_size = samples.shrink_samples(database, config.feedback.max_size)
        labels.retire_old_reports(database)
    return tally


def record_labels(database: Database, batch: list[Labelled]) -> Tally:
    entries = history.find_each(database, {item.filterd_id for item in batch if item.mistake})
    changed = labels.record(database, [with_blame(item, entries[item.filterd_id]) for item in batch], time.time())
    spam = sum(item.spam for item in changed)
    return Tally(spam, len(changed) - spam, known=len(batch) - len(changed))


def forget(database: Database, config: Config, messages: Iterable[bytes], user: str = "") -> int:
    """Withdraw that user's reports of these messages; without a user, everyone's."""
    ids = defaultdict[str | None, list[str]](list)
    for data in messages:
        ids[_address_of(user, parse(data), config) if user else None].append(fingerprint(data))
    return sum(labels.forget(database, batch, reporter) for reporter in ids for batch in batches(ids[reporter]))


def _address_of(user: str, message: Message, config: Config) -> str:
    """A report acts for the address at which mail comes."""
    known = [*stored_envelope(message.headers).recipients, *(f"{user}@{domain}" for domain in config.domains)]
    return account_address(user, known)


def weigh_old_reports(database: Database, config: Config) -> None:
    """Find the support of users' reports that were stored without it."""
    while stored := labels.read_unweighed(database):
        reports = []
        for label in stored:
            auth = _recorded_results(message := parse_sample(label.data), config)
            reports.append((label.spam, find_evidence(message), facts_to_learn(message, auth, config, label.reporter)))
        labels.weigh(database, list(zip(stored, find_support(database, reports), strict=True)))


def _recorded_results(message: Message, config: Config) -> AuthResults:
    return believed_results(message, believed_ids(config, Trust.MAILBOX))


def _read_report(
    config: Config, data: bytes, spam: bool, via: Via, user: str, held: bool
) -> tuple[Labelled, Evidence | None, LearnedFacts]:
    """The operator's report needs no evidence."""
    reading = read(data)
    opened = open_files(reading.files).result()
    message, sample = reading.message(opened), make_sample(data, reading, opened)
    reporter, auth = user and _address_of(user, message, config), _recorded_results(message, config)
    facts = facts_to_learn(message, auth, config, reporter, data)
    filterd_id, flagged = own_verdict(message.headers)
    flagged = held or flagged
    filed, mistake = via in _FILED, flagged == (not spam)
    # A list that puts its own address in From speaks for many authors.
    names_one_sender = (
        bool(facts.proven_domain) and f":{message.author.address}" not in message.header("list-post").lower()
    )
    labelled = Labelled(
        id=fingerprint(data),
        deflated=labels.deflate(sample),
        spam=spam,
        reporter=reporter,
        via=via,
        author=facts.author,
        counted=facts.counted,
        signature=facts.blob,
        mistake=mistake,
        yields_to=_LEAVES_IT_IN_PLACE if filed and (flagged or not spam) else (),
        filed=filed,
        unmoved=filed and flagged == spam,
        proven_domain=facts.proven_domain,
        about_sender=bool(user) and (mistake or not filed) and (names_one_sender or not spam),
        filterd_id=filterd_id.strip(),
    )
    return labelled, find_evidence(message) if user else None, facts
