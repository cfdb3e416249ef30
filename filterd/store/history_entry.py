"""What became of one message for one recipient: its envelope, subject and reasons, never its body."""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from filterd.mail.text import normalise
from filterd.store.search import marked, message_id_word, searchable

LONGEST_NAME = 100  # of an author
_OUTCOMES = {"deliver": "delivered", "tag": "tagged", "divert": "diverted", "relay": "sent out"}
_OUTCOMES |= {"release": "released", "delete": "deleted", "accept": "accepted"}
_DIVERTED = {"quarantine": "held", "feedback": "reported"}

_AGREEMENTS = {("ham", "ham"): "both passed", ("spam", "spam"): "both flagged"}
_AGREEMENTS |= {("spam", "ham"): "only filterd flagged", ("ham", "spam"): "only the other flagged"}
AGREEMENTS = tuple(_AGREEMENTS.values())


class Entry(NamedTuple):
    """Stored as a JSON array: add new fields at the end, with a default."""

    id: str
    time: float
    client: str = ""
    sender: str = ""
    recipient: str = ""
    author: str = ""
    subject: str = ""
    verdict: str = ""  # ham, spam or unjudged; empty for what happened before the message was read, or later on
    score: float | None = None
    action: str = ""
    model: str = ""
    reasons: Sequence[Sequence[Any]] = ()  # name, points, detail
    reply: str = ""  # the next hop's or filterd's own, for this recipient
    account: str = ""  # that sent it, if it is outgoing
    author_name: str = ""
    message_id: str = ""
    thresholds: Sequence[float | None] = ()  # the scores from which it was to be tagged, diverted and rejected
    diverted_to: str = ""  # quarantine, feedback (it was a report), or an address
    next_hop: str = ""  # or milter or spamd, where the client kept the message
    cause: str = ""  # of a negative reply
    learnable: Sequence[Any] = ()  # what a report of it would teach; only a message's first entry has it
    other_verdict: str = ""  # that of the filter with which filterd was being compared

    @property
    def agreement(self) -> str:
        return _AGREEMENTS.get((self.verdict, self.other_verdict), "")

    @property
    def filed_verdict(self) -> str:
        return f"outgoing {self.verdict}" if self.account and self.verdict in ("ham", "spam") else self.verdict

    @property
    def outcome(self) -> str:
        if self.reply[:1] in ("4", "5"):
            return "deferred" if self.reply[0] == "4" else "refused"
        return _DIVERTED.get(self.diverted_to) or _OUTCOMES.get(self.action, self.action)

    @property
    def search_text(self) -> str:
        addresses = filter(None, (self.sender, self.recipient, self.author, self.account))
        names = {
            self.verdict,
            self.filed_verdict,
            self.outcome,
            self.cause,
            self.agreement,
            *[reason[0] for reason in self.reasons],
        }
        marks = "".join(map(marked, sorted(names - {""}))) + message_id_word(self.message_id)
        return searchable(addresses, *normalise(self.author_name).split(), *self.subject.split(), marks)


def grouped(entries: Iterable[Entry]) -> list[tuple[Entry, list[str]]]:
    """The entries that differ only in their recipient, as the first of them and all the recipients."""
    groups: dict[object, tuple[Entry, list[str]]] = {}
    for entry in entries:
        way = (entry.action, entry.reply, entry.diverted_to, entry.next_hop, *entry.thresholds)
        key = (entry.id, entry.time, entry.score, way, *[reason[0] for reason in entry.reasons])
        groups.setdefault(key, (entry, []))[1].append(entry.recipient)
    return list(groups.values())
