"""Putting a sender on a list or taking it off, with a way back. The console and the users' pages share this."""

from collections.abc import Mapping

from filterd.feedback.list_edits import check_blockable, read_entry
from filterd.store import Database, lists
from filterd.web.notices import Button, Notice

LIST_ACTIONS = ("allow", "block", "remove")


def change_list(database: Database, scope: str, text: str, action: str, target: str, kept: Mapping[str, str]) -> Notice:
    """The undo goes to `target`, with the `kept` fields. Raises ValueError for what cannot be on a list."""
    entry, owner = read_entry(text), scope or "the whole site"
    if action == "block":
        check_blockable([entry])
    before = lists.set_entry(database, scope, entry, action)
    undo = Button("Undo", target, {**kept, "action": before, "entry": entry}) if before != action else None
    if action == "remove":
        return Notice(f"{entry} is no longer on the lists of {owner}.", button=undo)
    return Notice(f"{entry} is {action}ed for {owner}.", button=undo)
