"""Reading what people put on an allow or block list."""

import contextlib
import ipaddress
from collections.abc import Iterable

from filterd.config import Config
from filterd.config.values import address_or_domain, pasted_address
from filterd.mail.domains import is_public_suffix
from filterd.rules.list_entries import is_network


def read_entry(text: str) -> str:
    with contextlib.suppress(ValueError):
        return str(ipaddress.ip_network(text.strip(" []"), strict=False))
    entry = read_owner(text)
    if "@" not in entry and (is_public_suffix(entry) or entry[-1].isdigit()):
        raise ValueError(f"{text!r} is nobody's domain; write an address, a domain such as example.org, or a network")
    return entry


def read_owner(text: str) -> str:
    """An address or a domain."""
    return address_or_domain(pasted_address(text) if text.strip().lstrip("*")[:1] != "@" else text)


def check_blockable(entries: Iterable[str]) -> None:
    if network := next(filter(is_network, entries), None):
        raise ValueError(f"{network} is a network; block it in the mail server, or with a rule that has `client`")


def allowing_caveat(config: Config, entries: Iterable[str]) -> str:
    if config.dns.resolver or config.authserv_ids or all(map(is_network, entries)):
        return ""
    return (
        "Nothing here checks who sent a message, so an allowed address or domain only lowers the score. "
        "To make it decide, set dns.resolver or authserv_ids."
    )
