"""Variants of messages that someone has labelled."""

from collections.abc import Iterable, Iterator
from itertools import islice

from filterd.config.feedback import SEVERAL_USERS
from filterd.model.known_domains import is_shared
from filterd.rules.context import RuleContext, is_bounce, is_refuted
from filterd.rules.hits import Hit, Hits
from filterd.rules.knowledge import Knowledge
from filterd.rules.reports import Report, Wording, before_opening, mentions

_SIMILAR = 0.55
# A sender of wanted mail puts all of it in one template, so only a close copy counts against it.
_SIMILAR_WITHIN_TEMPLATE = 0.85
_NAME_WITHIN = 8000  # characters
_MAX_COMPARISONS, _MAX_HAM_COMPARISONS = 200, 5


def known_message(context: RuleContext, known: Knowledge) -> Hits:
    if not known.facts.reports:
        return None
    context = before_opening(context)
    if not (wording := Wording(context)).whole:
        return None
    candidates = known.facts.reports.candidates(wording, context.message.author.address)
    # A wanted bounce and backscatter are one template.
    if not candidates or (is_bounce(context.message) and not context.envelope.sender):
        return None
    comparison = _Comparison(context, known, wording, candidates)
    for_site = comparison.for_site()
    reporters = context.users.intersection([report.user for report in candidates if report.user])
    return {user: (user in reporters and comparison.for_reporter(user)) or for_site for user in context.users}


class _Comparison:
    """One message against the reports that may be of its like, which come newest first."""

    def __init__(self, context: RuleContext, known: Knowledge, wording: Wording, candidates: list[Report]) -> None:
        self._context, self._facts, self._wording, self._candidates = context, known.facts, wording, candidates
        domain, self._refuted = context.author_domain, is_refuted(context.message, context.auth)
        self._is_wanted = context.proven and (known.facts.is_established(domain) or known.facts.has_sent_ham(domain))
        self._is_colleague = domain in known.own_domains and not self._refuted
        self._was_copied = False

    def for_reporter(self, user: str) -> Hit | None:
        """A user's own label outranks other users'. Only a later word of the operator's outranks it."""
        found = list(self._matches([report for report in self._candidates if report.user in (user, "")], user))
        if not any(report.user for report in found):
            return None
        return _hit(found[0].spam, "the recipient" if found[0].user else "the operator")

    def for_site(self) -> Hit | None:
        votes: dict[bool, list[Report]] = {True: [], False: []}
        operator = None
        for report in self._matches(self._candidates, ""):
            if not report.user:
                operator = report
                break  # whatever is older has been overruled
            votes[report.spam].append(report)
            if len(votes[report.spam]) >= SEVERAL_USERS and not (
                report.spam and (self._is_wanted or self._is_colleague)
            ):
                return _hit(report.spam, f"{SEVERAL_USERS} users")
        if any(report.shared for report in votes[True]) and not (votes[False] or self._is_wanted or self._is_colleague):
            return _hit(True, "a user")
        if operator:
            return _hit(operator.spam, "the operator")
        if self._was_copied:
            domain = self._context.author_domain
            return Hit("COPY_REPORTED", f"like reported spam, which may have been a copy of mail from {domain}")
        return None

    def _matches(self, reports: Iterable[Report], user: str) -> Iterator[Report]:
        """Each reporter's latest."""
        answered: set[str] = set()
        least = _SIMILAR_WITHIN_TEMPLATE if self._is_wanted else _SIMILAR
        for report in islice((report for report in reports if report.user not in answered), _MAX_COMPARISONS):
            if not (report.resembles(self._wording, least) if report.spam else self._vouches(report)):
                continue
            if report.spam and self._may_be_the_original(report, user):
                self._was_copied = True
                continue
            answered.add(report.user)
            yield report

    def _vouches(self, ham: Report) -> bool:
        context = self._context
        if not ham.is_from(context.message.author.address) or not ham.resembles(self._wording, _SIMILAR):
            return False
        if context.proven:
            return True
        # Anyone can copy a From line and a text, but a forger gains only by another link, number or attachment.
        if ham.proven or self._refuted or not all(map(ham.mentions, mentions(context))):
            return False
        return all(map(ham.mentions, self._wording.attachments))

    def _may_be_the_original(self, spam: Report, user: str) -> bool:
        """Whether the reported spam may be a copy of this sender's mail, as phishing is."""
        if self._is_another_sender(spam) and self._is_tied_to_its_text(spam):
            return True
        wanted = (report for report in self._candidates if not report.spam and report.user in ("", user))
        return not spam.is_from(self._context.message.author.address) and any(
            map(self._vouches, islice(wanted, _MAX_HAM_COMPARISONS))
        )

    def _is_another_sender(self, spam: Report) -> bool:
        """Without proof, only where each sends its reader can tell them apart."""
        context, domain = self._context, self._context.author_domain
        if is_shared(domain):
            return False
        if context.proven:
            return not (spam.proven and spam.is_from_domain(domain))
        if self._refuted or (context.auth.checked and self._facts.has_authenticated(domain)):
            return False
        places = mentions(context)
        if not spam.proven and spam.adds_to([*places, *self._wording.attachments]):  # a forger's link, number or file
            return True
        return not (any(map(spam.is_from_domain, places)) or spam.leads_only_to(places))

    def _is_tied_to_its_text(self, spam: Report) -> bool:
        """A spammer can use a throwaway domain too, so something must tie this one to the text."""
        context, domain = self._context, self._context.author_domain
        name = domain.partition(".")[0].replace("-", "")
        return (
            self._is_wanted
            or spam.mentions(domain)
            or domain in context.link_hosts.values()
            or (len(name) > 2 and name in context.message.text[:_NAME_WITHIN].lower().replace(" ", "").replace("-", ""))
        )


def _hit(spam: bool, who: str) -> Hit:
    if spam:
        return Hit("KNOWN_SPAM", f"a variant of a message that {who} reported as spam", decides="spam")
    return Hit("KNOWN_HAM", f"a variant of a message from this sender that {who} labelled ham", decides="ham")
