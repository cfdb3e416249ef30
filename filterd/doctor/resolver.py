"""Whether the resolver and each DNS list answer."""

import asyncio
import re
from collections.abc import Iterator

from filterd.auth.dns_lists import listing_points
from filterd.auth.health import DnsHealth
from filterd.auth.resolver import Resolver
from filterd.config import Config
from filterd.config.dns import resolver_name
from filterd.config.dns_lists import DnsList
from filterd.config.transport import Endpoint
from filterd.doctor.result import CheckResult, Status

_OUTSIDE_NAME = "example.com"  # not one of the site's, which a resolver may know without reaching the internet
# What a list must and must not hold (RFC 5782 5), and the large domain lists' own entries in place of `test`.
_TEST_ADDRESSES, _TEST_DOMAINS = ("2.0.0.127", "1.0.0.127"), ("test", "invalid")
_OWN_TEST_DOMAINS = {
    r"dbl\.(dq\.)?spamhaus\.": "dbltest.com",
    r"\.uribl\.com$": "test.uribl.com",
    r"\.surbl\.org$": "test.surbl.org",
}


class _LastTrouble(DnsHealth):
    failure = refusal = ""

    def looked_up(self, failure: str) -> None:
        self.failure = failure

    def list_asked(self, name: str, *, failed: bool, refusal: str) -> None:
        self.refusal = refusal


def check_dns(config: Config) -> Iterator[CheckResult]:
    if config.dns.resolver:
        yield from asyncio.run(_check_all(config, config.dns.resolver))
    elif config.authserv_ids:
        yield CheckResult("resolver", "ok", "there is none, and senders are proven by the servers in authserv_ids")
    else:
        remedy = "to have SPF, DKIM and DMARC checked, set dns.resolver"
        yield CheckResult("resolver", "note", "there is none, so no sender can be proven", remedy)


async def _check_all(config: Config, server: Endpoint) -> list[CheckResult]:
    name, seconds, trouble = resolver_name(server), config.dns.timeout.total_seconds(), _LastTrouble("", None)
    if await Resolver(server, seconds, trouble).look_up(_OUTSIDE_NAME, "TXT") is None:
        detail = f"{name} fails ({trouble.failure}), so no sender can be verified and no list asked"
        remedy = "start it and let it reach the internet, or correct dns.resolver"
        return [CheckResult("resolver", "failed", detail, remedy)]
    lists = [_check_list(server, seconds, each, *_TEST_ADDRESSES) for each in config.dns.address_lists]
    for each in config.dns.domain_lists:
        own = [entry for zone, entry in _OWN_TEST_DOMAINS.items() if re.search(zone, each.zone)]
        lists.append(_check_list(server, seconds, each, own[0] if own else _TEST_DOMAINS[0], _TEST_DOMAINS[1]))
    return [CheckResult("resolver", "ok", f"{name} answers"), *await asyncio.gather(*lists)]


async def _check_list(server: Endpoint, seconds: float, dns_list: DnsList, listed: str, unlisted: str) -> CheckResult:
    name, resolver = dns_list.public_name, Resolver(server, seconds, trouble := _LastTrouble("", None))
    await listing_points(resolver, listed, dns_list)
    if trouble.failure:
        remedy = "check its name, and that the list still exists"
        return CheckResult("dns list", "warning", f"{name} fails ({trouble.failure})", remedy)
    if trouble.refusal:
        remedy = "most lists refuse public resolvers and heavy use, so run your own resolver or subscribe"
        return CheckResult("dns list", "warning", f"{name} refuses our queries with {trouble.refusal}", remedy)
    if await listing_points(resolver, unlisted, dns_list):
        detail = f"{name} lists what no list may hold, so it probably gives points to all mail"
        return CheckResult("dns list", "failed", detail, "remove it from the settings; lists that close down do this")
    if not await resolver.look_up(f"{listed}.{dns_list.zone}", "A"):
        remedy = "check its name, and that your resolver neither forwards to a public one nor drops 127.x answers"
        status: Status = "note" if listed in _TEST_DOMAINS else "warning"  # many domain lists have no such entry
        return CheckResult("dns list", status, f"{name} does not list its test entry, so it may list nothing", remedy)
    return CheckResult("dns list", "ok", f"{name} answers")
