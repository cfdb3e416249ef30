"""Reporting a message of which only the history is left.

It keeps what the rules learn from: the sender, the domains and numbers, and a sketch that recognises near copies.
The model needs the text, so such a report does not train it.
"""

from base64 import b64decode, b64encode
from collections.abc import Sequence
from typing import Any

from filterd.config import Config
from filterd.feedback.learn import Via, record_labels
from filterd.rules.context import RuleContext
from filterd.rules.learned_facts import facts_in
from filterd.store import Database, labels
from filterd.store.history_entry import Entry
from filterd.store.label_edit import Labelled


def learnable(context: RuleContext, config: Config) -> list[Any]:
    """For `Entry.learnable`."""
    if not isinstance(context.content, bytes):  # too large to decode all its attachments, on the chance of a report
        context = context._replace(content=b"")
    facts = facts_in(context, config, min(context.users))
    return [facts.author, facts.proven_domain, facts.counted, b64encode(facts.blob).decode()]


def report_from_history(database: Database, entries: Sequence[Entry], spam: bool) -> None:
    """As the operator. One of the message's entries must have `learnable`."""
    first = next(entry for entry in entries if entry.learnable)
    author, proven_domain, counted, signature = first.learnable
    # If the operator has labelled the whole message, as a release does, it is that label which changes.
    id = next((label.id for label in labels.of_message(database, first.id) if not label.reporter), first.id)
    mistake = any(entry.verdict == ("ham" if spam else "spam") for entry in entries)
    item = Labelled(id, b"", spam, "", Via.CONSOLE, author, counted, b64decode(signature), mistake)
    record_labels(database, [item._replace(proven_domain=proven_domain, filterd_id=first.id)])
