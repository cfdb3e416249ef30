"""What a labelled message teaches. The store keeps it, and hands it back as `Facts`."""

from typing import NamedTuple

from filterd.config import Config
from filterd.mail import AuthResults, Envelope, Message
from filterd.mail.addresses import domain_of, header_addresses, user_key
from filterd.mail.domains import is_freemail, registered_domain
from filterd.rules.context import RuleContext, build_context, is_refuted
from filterd.rules.reported_domains import counted_keys
from filterd.rules.reports import remember


class LearnedFacts(NamedTuple):
    counted: tuple[str, ...]  # keys for Facts.counts
    blob: bytes  # for Reports.put; empty if the text is too short to recognise
    author: str  # the correspondent whose whitelist entry a spam report ends; empty if From was shown to be forged
    proven_domain: str
    is_colleague: bool  # From is at one of the site's domains, and nothing refutes that


def facts_to_learn(
    message: Message, auth: AuthResults, config: Config, user: str = "", content: bytes = b""
) -> LearnedFacts:
    return facts_in(build_context(message, Envelope(), auth, content), config, user)


def facts_in(context: RuleContext, config: Config, user: str = "") -> LearnedFacts:
    message, auth = context.message, context.auth
    # Without `domains`, whom the mail was for is all that tells which domains are the site's.
    served = config.domains or map(domain_of, (user, *header_addresses(message, "delivered-to", "to")))
    own, domain = frozenset(map(registered_domain, served)) - {""}, context.author_domain
    return LearnedFacts(
        counted_keys(context, own),
        remember(context),
        "" if auth.dmarc_failed else user_key(message.author.address),
        domain if context.proven else "",
        domain in own and not (is_freemail(domain) or is_refuted(message, auth)),
    )
