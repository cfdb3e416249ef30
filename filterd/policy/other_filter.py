"""The verdict of a filter that the message has passed before."""

import re

from filterd.mail import Message

# SpamAssassin's and amavis's; Rspamd's default; and those of Rspamd's milter_headers module.
_SPAM = {
    **dict.fromkeys(("x-spam-flag", "x-spam-status", "x-spam"), re.compile("yes", re.I)),
    "x-spamd-result": re.compile("default: true", re.I),
    "x-rspamd-action": re.compile("add header|rewrite subject|reject", re.I),
}


def was_flagged(message: Message) -> bool:
    """Some filters add nothing to good mail, so the lack of a verdict is one too."""
    return any(spam.match(message.header(name)) for name, spam in _SPAM.items())
