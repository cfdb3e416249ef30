"""Domains that many unrelated people share, so that one user's spam says nothing about the others."""

from filterd.config.shipped import SHIPPED_RULES
from filterd.mail.domains import is_freemail

_SHARED = frozenset(
    line
    for line in (SHIPPED_RULES / "shared-providers.txt").read_text("utf-8").splitlines()
    if not line.startswith("#")
)


def is_shared(domain: str) -> bool:
    return domain in _SHARED or is_freemail(domain)
