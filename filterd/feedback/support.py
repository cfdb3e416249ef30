"""Whether a user's report is of spam for everyone, or only of what that user does not want."""

from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

from filterd.mail import Message
from filterd.model import Model, load_model
from filterd.model.known_domains import is_shared
from filterd.model.sender_traits import read_sender
from filterd.policy.other_filter import was_flagged
from filterd.rules.learned_facts import LearnedFacts
from filterd.shipped import STARTER_MODEL
from filterd.store import Database, sender_domains, senders
from filterd.store.changes import Kind, look_up
from filterd.store.reach import Reach, Support

# In the starter's points. It has learned nothing from the site, so wrong reports cannot come to support each other.
_UNLIKELY, _LIKELY, _CERTAIN = 1.0, 3.2, 7.0  # the second is even odds


class Evidence(NamedTuple):
    """What the message itself says."""

    is_likely_spam: bool
    is_surely_spam: bool


@cache
def _starter() -> Model:
    return load_model(STARTER_MODEL)


def find_evidence(message: Message) -> Evidence:
    points, sender = _starter().assess(message).points, read_sender(message)
    # A sender who signs in its own name and offers a way out is what people junk without its being spam.
    is_subscription = "list-unsubscribe" in message.headers and sender.author.domain in sender.signers
    return Evidence(points >= (_CERTAIN if is_subscription else _LIKELY), points >= _CERTAIN)


def looks_like_spam(message: Message) -> bool | None:
    """By the flag of whichever filter it passed, or else by the starter. None if that is unsure."""
    if was_flagged(message):
        return True
    points = _starter().assess(message).points
    return None if _UNLIKELY <= points < _LIKELY else points >= _LIKELY


def find_support(database: Database, reports: Sequence[tuple[bool, Evidence, LearnedFacts]]) -> list[Support]:
    """For each (is spam, evidence, facts) that a user reports."""
    correspondents = senders.correspondents_among(database, {facts.author for _, _, facts in reports})
    domains = {facts.proven_domain for _, _, facts in reports if not is_shared(facts.proven_domain)}
    wanted = sender_domains.established_among(database, domains)
    with database.transaction() as connection:
        counts = look_up(connection, Kind.COUNT, [f"from:{domain}" for domain in domains])
    wanted.update(key.removeprefix("from:") for key, (spam, ham) in counts.items() if ham > spam)
    return [
        _support(spam, evidence, facts.is_colleague or facts.author in correspondents or facts.proven_domain in wanted)
        for spam, evidence, facts in reports
    ]


def _support(spam: bool, evidence: Evidence, is_known: bool) -> Support:
    if not spam:
        return Support(alone=Reach.REPORTER if evidence.is_surely_spam and not is_known else Reach.SITE)
    if is_known:  # it takes both several users and evidence
        return Support(alone=Reach.REPORTER, together=Reach.SITE if evidence.is_likely_spam else Reach.REPORTER)
    return Support(alone=Reach.SITE if evidence.is_likely_spam else Reach.TRAINING)
