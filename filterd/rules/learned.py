"""Domains and telephone numbers that feedback has seen in spam and never in ham."""

from filterd.config.shipped import SHIPPED_RULES
from filterd.mail.domains import is_freemail, registered_domain
from filterd.rules.case import Case
from filterd.rules.evidence import Hit
from filterd.rules.facts import Facts

NAMES = ("LEARNED_DOMAIN", "SPAM_PHONE")
_MIN_REPORTS = 3
_SENDER_POINTS, _LINK_POINTS, _PHONE_POINTS = 3.0, 2.0, 4.0
_MAX_DOMAINS = 20
_NEVER = (0, 0)
_SHARED = frozenset(
    line for line in (SHIPPED_RULES / "shared-providers.txt").read_text().splitlines() if not line.startswith("#")
)


def is_shared(domain: str) -> bool:
    return domain in _SHARED or is_freemail(domain)


def has_sent_ham(domain: str, facts: Facts) -> bool:
    return not is_shared(domain) and (facts.counts.get(f"from:{domain}") or _NEVER)[1] > 0


def counted_keys(case: Case, own_domains: frozenset[str]) -> tuple[str, ...]:
    """What one labelled message counts towards. Any appearance can clear a domain; few can accuse it."""
    linked = list(dict.fromkeys(case.link_hosts.values()))
    seen = (case.author_domain, registered_domain(case.message.reply_to.domain), *linked[:_MAX_DOMAINS])
    keys = [("seen", domain) for domain in dict.fromkeys(seen)]
    if case.proven:
        keys.append(("from", case.author_domain))
    # Spam also links to the firms it poses as. Only a lone link is surely where it wants the reader to go.
    if len(linked) == 1 and (case.proven or linked[0] != case.author_domain):
        keys.append(("link", linked[0]))
    domains = [f"{kind}:{name}" for kind, name in keys if name and name not in own_domains and not is_shared(name)]
    return (*domains, *dict.fromkeys(map(_phone_key, case.numbers)))


def learned_domain(case: Case, facts: Facts, own_domains: frozenset[str]) -> Hit | None:
    suspects = [("from", case.author_domain, _SENDER_POINTS)] if case.proven else []
    suspects += [
        ("link", domain, _LINK_POINTS) for domain in list(dict.fromkeys(case.link_hosts.values()))[:_MAX_DOMAINS]
    ]
    for kind, domain, points in suspects:
        spam, ham = facts.counts.get(f"{kind}:{domain}") or _NEVER
        if spam < _MIN_REPORTS or ham or domain in own_domains or is_shared(domain):
            continue
        if (facts.counts.get(f"seen:{domain}") or _NEVER)[1] or (kind == "link" and _is_blameless(case, facts)):
            continue
        return Hit("LEARNED_DOMAIN", f"{domain} was in {spam} spam reports and in no ham", points)
    return None


def learned_phone(case: Case, facts: Facts) -> Hit | None:
    for number in case.numbers:
        spam, ham = facts.counts.get(_phone_key(number)) or _NEVER
        if spam and not ham and not _is_blameless(case, facts):
            return Hit("SPAM_PHONE", f"{number} was in reported spam and in no ham", _PHONE_POINTS)
    return None


def _is_blameless(case: Case, facts: Facts) -> bool:
    """A proven sender that feedback has met, but never as the source of spam: what spam copied from it is innocent."""
    if not case.proven or facts.counts.get(f"seen:{case.author_domain}") is None:
        return False
    return not (facts.counts.get(f"from:{case.author_domain}") or _NEVER)[0]


def _phone_key(number: str) -> str:
    # The last nine digits are the same with a trunk prefix as with a country code.
    return f"phone:{number[-9:]}"
