"""The two messages that are sent through the filter."""

import secrets
from email.utils import formatdate
from typing import NamedTuple

_GOOD = """Hello,

This is the first of two messages that I sent to test the mail server. It should be
in the inbox, and the second one should not. There is nothing that you need to do.
"""
_SPAM = """Spam filters agree to give the next line the top score.

XJS*C4JDBQADN1.NSBN3*2IDNEN*GTUBE-STANDARD-ANTI-UBE-TEST-EMAIL*C.34X
"""


class SampleMail(NamedTuple):
    is_spam: bool
    mark: str  # in the subject, by which the history finds it whichever way it came
    content: bytes


def sample_mail(recipient: str, is_spam: bool) -> SampleMail:
    """From a domain that cannot exist, so that it neither forges anyone nor adds to a real sender's history."""
    mark = secrets.token_hex(6)
    head = {
        "From": "filterd doctor <doctor@filterd.invalid>",
        "To": f"<{recipient}>",
        "Subject": f"Test of the mail server, {'second' if is_spam else 'first'} of two ({mark})",
        "Date": formatdate(localtime=True),
        "Message-ID": f"<{mark}@filterd.invalid>",
        "Auto-Submitted": "auto-generated",
    }
    text = "".join(f"{name}: {value}\n" for name, value in head.items()) + "\n" + (_SPAM if is_spam else _GOOD)
    return SampleMail(is_spam, mark, text.replace("\n", "\r\n").encode())
