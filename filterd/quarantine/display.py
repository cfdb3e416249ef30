"""Text from mail, fit for a list."""

import unicodedata

from filterd.mail.text import normalise


def shown(text: str) -> str:
    """On one line, without what is invisible or turns the writing round. Empty if nothing would be seen."""
    line = " ".join("".join(each if each.isprintable() else " " for each in normalise(text)).split())
    return line if any(unicodedata.category(each)[0] in "LNPS" for each in line) else ""
