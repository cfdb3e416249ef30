"""What happens to mail without the handler, which logs and records the rest."""

import json
import logging
from collections.abc import Sequence
from typing import NamedTuple

from filterd.delivery.replies import Reply

log = logging.getLogger(__name__)

LOGGED_RECIPIENTS = 20


class Unhandled(NamedTuple):
    """A refusal before the message was read, or the news that an earlier attempt delivered it."""

    id: str
    client: str
    sender: str
    recipients: Sequence[str]
    reply: Reply


def log_refusal(reply: Reply, client: str, sender: str | None = None, recipients: Sequence[str] = ()) -> None:
    fields = {} if sender is None else {"from": sender, "to": ",".join(recipients[:LOGGED_RECIPIENTS])}
    quoted = " ".join([f"{name}={json.dumps(value)}" for name, value in (fields | {"reply": str(reply)}).items()])
    log.info("turned_away=%s client=%s %s", reply.cause, client or "-", quoted)
