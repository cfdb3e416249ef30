"""The text by which a row is found."""

import contextlib
import re
from collections.abc import Iterable
from hashlib import blake2b

from filterd.mail.addresses import user_key

_UNSPACED_PAIR = re.compile("(?=([\u0e00-\u0e7f\u3040-\u9fff\uac00-\ud7af]{2}))")


def searchable(addresses: Iterable[str], *other: str) -> str:
    """The text that a pattern is looked for in. An address is found with or without its +tag, in either script."""
    forms = dict.fromkeys([form for address in addresses for form in (address.lower(), *_plain_forms(address))])
    text = " ".join(["", *forms, *other, ""]).lower()
    # A short word is looked for at the start of a word, which some scripts do not mark.
    return text if text.isascii() else " ".join([text, *_UNSPACED_PAIR.findall(text), ""])


def _plain_forms(address: str) -> list[str]:
    name, _, domain = (key := user_key(address)).rpartition("@")
    if "xn--" in domain:
        with contextlib.suppress(UnicodeError):
            labels = [
                each[4:].encode().decode("punycode") if each[:4] == "xn--" else each for each in domain.split(".")
            ]
            return [key, f"{name}@{'.'.join(labels)}"]
    return [key]


def pattern(word: str) -> str:
    """Any part of the text matches, but a name before an @ must be whole, and so must a domain with a dot after it."""
    word = word.strip().lower()
    name, at, domain = word.rpartition("@")
    return f"{' ' if name else ''}{word}{' ' if '.' in domain.rstrip('.') else ''}" if at else word


def marked(name: str) -> str:
    """A verdict, an outcome or a rule's name, as a word that mail cannot hold."""
    return f"\x01{name.lower()}\x02"


def message_id_word(message_id: str) -> str:
    """A digest: the Message-ID's own letters and domain would answer searches that are not meant for it."""
    bare = message_id.rpartition("<")[2].partition(">")[0].strip().lower()
    return bare and marked(blake2b(bare.encode(errors="replace"), digest_size=6).hexdigest())
