"""A history that is searched by an index and counted for the overview, corrections, and whose held mail is whose."""

import contextlib
import json
import time

import sqlalchemy as sa
from alembic import op

from filterd.store import mail_counts
from filterd.store.history_entry import Entry
from filterd.store.quarantine import owner_of
from filterd.store.tables import as_key, as_text

revision = "0003"
down_revision = "0002"

_BATCH = 5000
_SQLITE_INDEX = (
    """CREATE VIRTUAL TABLE history_trigrams USING fts5(
        search, content=history, content_rowid=number, tokenize='trigram case_sensitive 1', detail=none, columnsize=0
    )""",
    "CREATE TABLE history_trigrams_progress AS SELECT 0 AS through",
    """CREATE TRIGGER history_trigrams_delete AFTER DELETE ON history
    WHEN old.number <= (SELECT through FROM history_trigrams_progress) BEGIN
        INSERT INTO history_trigrams (history_trigrams, rowid, search) VALUES ('delete', old.number, old.search);
    END""",
)


def upgrade() -> None:
    op.add_column("labels", sa.Column("filterd_id", sa.Text(), nullable=False, server_default="", index=True))
    op.add_column("labels", sa.Column("domain", sa.Text(), nullable=False, server_default=""))
    op.add_column("labels", sa.Column("blamed", sa.Text()))
    op.create_index("ix_labels_reporter", "labels", ["reporter", "labelled_at", "spam"])
    op.create_index("ix_labels_corrections", "labels", ["spam", "labelled_at", "blamed", "domain", "author"])
    op.create_table(
        "mail_counts",
        *(sa.Column(name, sa.Text(), primary_key=True) for name in ("span", "domain")),
        sa.Column("start", sa.BigInteger(), primary_key=True, autoincrement=False),
        *(sa.Column(name, sa.Text(), primary_key=True) for name in ("kind", "name")),
        sa.Column("count", sa.BigInteger(), nullable=False),
        sqlite_with_rowid=False,
    )
    _number_history()
    _index_history()
    _give_copies_owners()


def _number_history() -> None:
    op.drop_index("ix_history_id")
    op.rename_table("history", "history_unnumbered")
    history = op.create_table(
        "history",
        sa.Column("number", sa.BigInteger().with_variant(sa.Integer(), "sqlite"), primary_key=True),
        sa.Column("time", sa.Double(), nullable=False),
        *(sa.Column(name, sa.Text(), nullable=False) for name in ("id", "verdict", "search", "entry")),
        sqlite_autoincrement=True,
    )
    old = sa.text("SELECT time, entry FROM history_unnumbered ORDER BY time").execution_options(yield_per=_BATCH)
    for batch in op.get_bind().execute(old).partitions(_BATCH):
        entries = [Entry(*json.loads(text))._replace(time=when) for when, text in batch]
        mail_counts.add(op.get_bind(), entries)
        rows = [
            {"time": entry.time, "id": entry.id, "verdict": entry.filed_verdict, "entry": text}
            | {"search": as_text(entry.search_text)}
            for entry, (_, text) in zip(entries, batch, strict=True)
        ]
        op.get_bind().execute(history.insert(), rows)
    op.drop_table("history_unnumbered")
    op.create_index("ix_history_id", "history", ["id"])
    op.create_index("ix_history_time", "history", ["time"])


def _index_history() -> None:
    if op.get_bind().dialect.name == "sqlite":
        for statement in _SQLITE_INDEX:
            op.execute(statement)
        return
    # A server may lack the extension, or withhold it. Searches then read the whole history, and are only slower.
    with contextlib.suppress(sa.exc.DBAPIError), op.get_bind().begin_nested():
        op.execute("CREATE EXTENSION IF NOT EXISTS pg_trgm")
        op.execute("CREATE INDEX history_trigrams ON history USING gin (search gin_trgm_ops)")


def _give_copies_owners() -> None:
    op.add_column("quarantine", sa.Column("author_name", sa.Text(), nullable=False, server_default=""))
    op.add_column("quarantine_copies", sa.Column("words", sa.Text(), nullable=False, server_default=""))
    op.add_column("quarantine_copies", sa.Column("owner", sa.Text(), nullable=False, server_default="", index=True))
    op.add_column("quarantine_copies", sa.Column("unannounced_since", sa.Double(), index=True))
    # Held outgoing mail was not marked as such. Its recipients are outsiders, who must not be told of it.
    # So a copy whose arrival is no longer in the history is left to the postmaster.
    held = sa.text(
        """SELECT id, position, recipient, reasons, sender, author, subject,
            EXISTS (SELECT 1 FROM history WHERE history.id = quarantine.id AND verdict = 'spam') AS is_incoming
        FROM quarantine_copies JOIN quarantine USING (id)"""
    ).columns(recipient=sa.JSON(), reasons=sa.JSON())
    mend = sa.text(
        """UPDATE quarantine_copies SET words = :words, owner = :owner, unannounced_since = :since
        WHERE id = :id AND position = :position"""
    )
    for row in op.get_bind().execute(held).all():
        names = ("sender", "recipient", "author", "subject", "reasons")
        words = Entry(row.id, 0, **{name: getattr(row, name) for name in names}).search_text
        owner = as_key(owner_of(row.recipient)) if row.is_incoming else ""
        values = {"words": as_text(words), "owner": owner, "since": time.time() if owner else None}
        op.get_bind().execute(mend, {"id": row.id, "position": row.position, **values})
