"""Variants of messages that someone has labelled."""

from collections.abc import Iterator
from typing import NamedTuple

from filterd.model.similarity import similarity, sketch
from filterd.rules.case import Case, is_refuted
from filterd.rules.evidence import Hit
from filterd.rules.facts import Facts
from filterd.rules.learned import has_sent_ham, is_shared
from filterd.rules.reports import Report, mentions

NAMES = ("KNOWN_SPAM", "KNOWN_HAM", "COPY_REPORTED")
SIMILAR = 0.6
# A sender of wanted mail puts all of it in one template, so only a close copy counts against it.
_SIMILAR_WITHIN_TEMPLATE = 0.85
_USERS_FOR_SITE = 3
_MAX_COMPARISONS = 100


class _Match(NamedTuple):
    report: Report
    similarity: float


def known_message(case: Case, facts: Facts) -> Hit | None:
    if not facts.reports or not (hashes := sketch(case.message.text)):
        return None
    if not (candidates := facts.reports.candidates(hashes, case.message.author.address)):
        return None
    site, personal, copied = None, {}, False
    agreeing: dict[bool, int] = {True: 0, False: 0}
    for match in _latest_of_each_user(case, facts, hashes, candidates):
        report = match.report
        if report.spam and _may_be_the_original(case, facts, report):
            copied = True
            continue
        agreeing[report.spam] += 1
        if report.user in case.users:
            personal[report.user] = match
        if not report.user or agreeing[report.spam] == _USERS_FOR_SITE:
            site = match
            break  # whatever is older has been overruled
    if personal and len(personal) == len(case.users) and len({m.report.spam for m in personal.values()}) == 1:
        return _hit(next(iter(personal.values())), "the recipient")
    if site:
        return _hit(site, f"{_USERS_FOR_SITE} users" if site.report.user else "the operator")
    if copied:
        return Hit("COPY_REPORTED", f"like reported spam, but proven to come from {case.author_domain}")
    return None


def _hit(match: _Match, who: str) -> Hit:
    detail = f"{match.similarity:.0%} like a message that {who} labelled"
    if match.report.spam:
        return Hit("KNOWN_SPAM", f"{detail} spam", decides="spam")
    return Hit("KNOWN_HAM", f"{detail} ham, from the same sender", decides="ham")


def _latest_of_each_user(case: Case, facts: Facts, hashes: list[int], candidates: list[Report]) -> Iterator[_Match]:
    templated = case.proven and has_sent_ham(case.author_domain, facts)
    answered: set[str] = set()
    comparisons = 0
    for report in candidates:
        if report.user in answered:
            continue
        if (comparisons := comparisons + 1) > _MAX_COMPARISONS:
            return
        likeness = similarity(hashes, report.sketch)
        if likeness < (_SIMILAR_WITHIN_TEMPLATE if templated and report.spam else SIMILAR):
            continue
        if report.spam or _has_the_same_sender(case, report):
            if not (report.spam and _may_be_the_original(case, facts, report)):
                answered.add(report.user)
            yield _Match(report, likeness)


def _has_the_same_sender(case: Case, report: Report) -> bool:
    if not report.is_from(case.message.author.address) or is_refuted(case.message, case.proof):
        return False
    # Anyone can copy a From line and a text, but a forger gains only by sending the reader somewhere new.
    return case.proven or (
        not report.proven and not case.message.attachments and all(map(report.mentions, mentions(case)))
    )


def _may_be_the_original(case: Case, facts: Facts, report: Report) -> bool:
    """Whether the reported spam may be a copy of this sender's mail, as phishing is."""
    domain = case.author_domain
    if not case.proven or is_shared(domain) or report.is_proven_from(domain):
        return False
    return (
        report.mentions(domain)
        or has_sent_ham(domain, facts)
        or domain in case.link_hosts.values()
        or domain.partition(".")[0] in case.message.text.lower().replace(" ", "")
    )
