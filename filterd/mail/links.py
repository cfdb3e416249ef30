"""Links, and the hosts that a browser would go to."""

import re
from collections.abc import Iterable
from urllib.parse import unquote

from filterd.mail import limits
from filterd.mail.domains import ascii_host
from filterd.mail.message import Link

Anchor = tuple[str, str]  # target and text

_URL_TAIL = r"""[^\s<>"]*+"""
# Each starts with a literal, which the regex engine finds far faster than a choice of schemes.
_AFTER_SCHEME = re.compile(rf"://(?:(?<=(?i:(https))://)|(?<=(?i:(http))://)|(?<=(?i:(ftp))://))({_URL_TAIL})")
_AFTER_WWW = re.compile(rf"\.(?<=[wW]{{3}}\.)(?<![\w/.@-]....)(\w{_URL_TAIL})")
# As the WHATWG URL standard reads it: any run of slashes either way, and the host after the last "@".
_HOST = re.compile(
    r"(?:(?i:https?|ftp):[/\\]*+|[/\\]{2,}+|(?=[wW]{3}\.))(?:[^/\\?#@]*+@)*+"
    r"(\[[0-9a-fA-F:.]++\]|[^\s/\\?#:,;!'()\[\]{}|*<>\"=&，、）」】！？；：]++)"
)
_SENTENCE_PUNCTUATION = ".,;:!?)]}'*。"
_LONGEST_URL = 2 * limits.KIB


def bare_urls(text: str) -> list[Anchor]:
    """What a mail client would turn into links in plain text."""
    anchors = []
    for https, http, ftp, rest in _AFTER_SCHEME.findall(text):
        anchors.append((f"{https or http or ftp}://{rest}".rstrip(_SENTENCE_PUNCTUATION), ""))
    for rest in _AFTER_WWW.findall(text):
        anchors.append((f"www.{rest}".rstrip(_SENTENCE_PUNCTUATION), ""))
    return anchors


def to_links(anchors: Iterable[Anchor]) -> tuple[Link, ...]:
    """The distinct web links. Past the cap, one for each host is kept, and then the first and last."""
    found = [(url, start[1], text) for url, text in dict.fromkeys(anchors) if (start := _HOST.match(url))]
    if len(found) > limits.LINKS:
        found = list({link[1]: link for link in found}.values())
        del found[limits.LINKS // 2 : -limits.LINKS // 2]
    links = []
    unicode_hosts: dict[str, str] = {}
    for url, written, text in found:
        host = unquote(written) if "%" in written else written
        if host.isascii():
            host = ascii_host(host)
        else:
            if host not in unicode_hosts and len(unicode_hosts) < limits.UNICODE_HOSTS:
                unicode_hosts[host] = ascii_host(host)
            host = unicode_hosts.get(host, "")
        if host:
            links.append(tuple.__new__(Link, (url[:_LONGEST_URL], host, text)))  # twice as fast as Link(...)
    return tuple(links)
