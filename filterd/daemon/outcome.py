"""What became of a message."""

from collections.abc import Sequence
from typing import NamedTuple

from filterd.delivery.replies import Cause, Reply
from filterd.policy.decision import Decision
from filterd.policy.findings import Findings

STORE_FAILED = Reply(451, "4.3.0 Cannot store the message now; try again later", Cause.STORAGE)


class Outcome(NamedTuple):
    replies: Sequence[Reply]  # for each recipient, and then for each report address
    findings: Findings | None = None
    decisions: Sequence[Decision] = ()  # for each recipient, if the message was judged
    unjudged_action: str = "deliver"
    scan_seconds: float = 0
    account: str = ""  # that sent it, if it is outgoing
