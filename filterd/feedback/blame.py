"""Which reasons were behind a wrong verdict."""

from collections.abc import Sequence

from filterd.mail.addresses import domain_of, user_key
from filterd.store.history_entry import Entry
from filterd.store.label_edit import Labelled

_USUAL_TAG = 5.0
_SLIGHT = 0.25  # points


def with_blame(item: Labelled, entries: Sequence[Entry]) -> Labelled:
    """`entries` are the history's for that message, if it still has them."""
    judged = [entry for entry in entries if entry.verdict in ("ham", "spam")]
    judged = [entry for entry in judged if user_key(entry.recipient) == item.reporter] or judged
    wrong = next((entry for entry in judged if (entry.verdict == "spam") != item.spam), None)
    domain = domain_of((wrong and (wrong.account or wrong.recipient)) or item.reporter)
    return item._replace(domain=domain, blamed=_pushed_the_wrong_way(wrong) if wrong else ())


def _pushed_the_wrong_way(entry: Entry) -> list[str]:
    """The model's points are a whole score, so it is to blame only if it was wrong by itself."""
    tag, sign = next(iter(entry.thresholds), None) or _USUAL_TAG, 1 if entry.verdict == "spam" else -1
    return [
        name
        for name, points, _ in entry.reasons
        if ((points >= tag) == (sign > 0) if name == "MODEL" else sign * points >= _SLIGHT)
    ]
