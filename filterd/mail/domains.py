"""Host names, and who they belong to."""

from functools import cache, lru_cache
from pathlib import Path
from typing import Any

_LONGEST_NAME = 253
_LONGEST_LABEL = 63
_MOST_LABELS = 10

# Brands that give out addresses under many country suffixes, and then single domains.
_FREEMAIL_BRANDS = frozenset("aol gmx hotmail live outlook yahoo yandex".split())  # noqa: SIM905
_FREEMAIL_DOMAINS = frozenset(
    """
    126.com 139.com 163.com 189.cn abv.bg aim.com aliyun.com att.net bellsouth.net bigpond.com bk.ru bluewin.ch
    bol.com.br btinternet.com centrum.cz charter.net comcast.net consultant.com cox.net daum.net disroot.org duck.com
    earthlink.net email.com email.cz excite.com fastmail.com fastmail.fm foxmail.com free.fr freemail.hu freenet.de
    gmail.com googlemail.com hanmail.net hey.com hushmail.com icloud.com inbox.lv inbox.ru interia.pl internet.ru
    juno.com laposte.net libero.it list.ru lycos.com mac.com mail.com mail.de mail.ee mail.ru mailbox.org
    mailfence.com me.com msn.com nate.com naver.com netscape.net netzero.net o2.pl onet.pl op.pl orange.fr pm.me
    post.com posteo.de posteo.net proton.me protonmail.ch protonmail.com qq.com rambler.ru rediffmail.com riseup.net
    rocketmail.com sapo.pt sbcglobal.net seznam.cz sfr.fr sina.cn sina.com sky.com sohu.com t-online.de terra.com.br
    tiscali.it tuta.com tuta.io tutamail.com tutanota.com tutanota.de ukr.net uol.com.br usa.com verizon.net
    virgilio.it wanadoo.fr web.de wp.pl ya.ru yeah.net ymail.com zoho.com zohomail.com zohomail.eu
    """.split()  # noqa: SIM905
)


def ascii_host(name: str) -> str:
    """The name as DNS has it: lower case, IDNs as A-labels, no final dot. Empty if it cannot be a host name."""
    if not name.isascii():
        name = _a_labels(name)
    return name.rstrip(".").lower() if len(name) <= _LONGEST_NAME + 1 else ""


def _a_labels(name: str) -> str:
    import idna  # its tables are large, and most mail never needs them

    try:
        # Browsers open names that idna.encode refuses, such as those with symbols.
        labels = idna.uts46_remap(name, std3_rules=False).split(".")
    except idna.IDNAError:
        return ""
    if sum(map(len, labels)) > _LONGEST_NAME or max(map(len, labels)) > _LONGEST_LABEL:
        return ""
    return _in_punycode(labels)


def _in_punycode(labels: list[str]) -> str:
    return ".".join(label if label.isascii() else "xn--" + label.encode("punycode").decode() for label in labels)


@cache
def _suffix_list() -> Any:
    """The library would put every rule through IDNA, which takes longer than all the rest of loading it."""
    from publicsuffixlist import PSLFILE, PublicSuffixList

    rules = [line for line in Path(PSLFILE).read_text("utf-8").splitlines() if not line.startswith("//")]
    encoded = [_in_punycode(rule.split(".")) for rule in rules if not rule.isascii()]
    return PublicSuffixList(rules + encoded, accept_encoded_idn=False)


@lru_cache(maxsize=8192)
def registered_domain(host: str) -> str:
    """The part of an ASCII host name that someone registered. An address or a public suffix is returned as it is."""
    if ":" in host or host.rpartition(".")[2].rstrip("]").isdigit():
        return host
    return _suffix_list().privatesuffix(host) or host


def is_public_suffix(host: str) -> bool:
    return _suffix_list().privatesuffix(host) is None


def enclosing_domains(host: str) -> list[str]:
    """The name and those above it, narrowest first. A public suffix has many owners, so it encloses nothing."""
    labels, shortest = host.split(".")[-_MOST_LABELS:], len(registered_domain(host))
    return [name for start in range(len(labels) - 1) if len(name := ".".join(labels[start:])) >= shortest]


def is_freemail(domain: str) -> bool:
    """Whether anyone can have an address there, so that the domain says nothing about the sender."""
    if domain in _FREEMAIL_DOMAINS:
        return True
    brand, _, suffix = domain.partition(".")
    by_country = len(suffix.rpartition(".")[2]) == 2 and suffix[:-2] in ("", "co.", "com.")
    return brand in _FREEMAIL_BRANDS and (by_country or suffix in ("com", "net"))
