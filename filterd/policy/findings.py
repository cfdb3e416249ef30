"""What a scan found."""

from collections.abc import Mapping
from typing import NamedTuple

from filterd.mail import Message
from filterd.rules.context import RuleContext
from filterd.rules.hits import Hit


class Findings(NamedTuple):
    context: RuleContext
    auth_header: str  # the value of filterd's own Authentication-Results, if it looked anything up
    model: str  # its version
    hits: Mapping[str, tuple[Hit, ...]]  # for each recipient, by user_key(), in order of rank

    @property
    def message(self) -> Message:
        return self.context.message
