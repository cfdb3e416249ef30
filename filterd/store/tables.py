"""The current schema. A change here needs a migration."""

from sqlalchemy import (
    JSON,
    BigInteger,
    Boolean,
    Column,
    Dialect,
    Double,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    Table,
    Text,
    TypeDecorator,
    false,
)

REVISION = "0003"


def as_text(value: str) -> str:
    """Neither database takes a lone surrogate, and PostgreSQL takes no NUL."""
    return value.replace("\0", "?").encode(errors="replace").decode()


def as_key(value: str) -> str:
    """PostgreSQL refuses long index entries. No valid address or domain is cut."""
    return as_text(value).encode()[:1000].decode(errors="ignore")


class MailText(TypeDecorator[str]):
    impl = Text
    cache_ok = True

    def process_bind_param(self, value: str | None, dialect: Dialect) -> str | None:
        return value and as_text(value)


class MailKey(MailText):
    cache_ok = True

    def process_bind_param(self, value: str | None, dialect: Dialect) -> str | None:
        return value and as_key(value)


metadata = MetaData()

# One row. Every writer of facts updates it first, so sequence numbers are committed in order.
clock = Table(
    "clock",
    metadata,
    Column("epoch", Text, primary_key=True),
    Column("sequence", BigInteger, nullable=False),
    Column("pruned_through", BigInteger, nullable=False),
)

# The change log, compacted: the latest value of each fact. A null value is a retraction.
facts = Table(
    "facts",
    metadata,
    Column("kind", Text, primary_key=True),
    Column("key", MailKey, primary_key=True),
    Column("sequence", BigInteger, nullable=False, index=True),
    Column("expires_at", Double, index=True),
    Column("value", JSON(none_as_null=True)),
    Column("blob", LargeBinary),
)

# A sample carries the label that the site goes by, how far that reaches, and the keys under which it is counted.
samples = Table(
    "samples",
    metadata,
    Column("id", Text, primary_key=True),
    Column("spam", Boolean, nullable=False),
    Column("sequence", BigInteger, nullable=False, index=True),
    Column("labelled_at", Double, nullable=False),
    Column("size", Integer, nullable=False),  # 0 if it was reported from the history, which has no text to keep
    Column("counted", JSON, nullable=False),
    Column("reach", Integer, nullable=False, server_default="2"),
    Column("backer", MailKey, nullable=False, server_default=""),
    Column("corrected", Boolean, nullable=False, server_default=false()),
)

sample_data = Table(
    "sample_data",
    metadata,
    Column("id", Text, primary_key=True),
    Column("deflated", LargeBinary, nullable=False),
)

labels = Table(
    "labels",
    metadata,
    Column("sample_id", Text, primary_key=True),
    Column("reporter", MailKey, primary_key=True),
    Column("spam", Boolean, nullable=False),
    Column("sequence", BigInteger, nullable=False),
    Column("labelled_at", Double, nullable=False),
    Column("via", Text, nullable=False),
    Column("author", MailKey, nullable=False, index=True),
    Column("proven_domain", MailKey, nullable=False, server_default=""),
    Column("about_sender", Boolean, nullable=False, server_default=false()),
    Column("reach_alone", Integer),  # null until the report has been weighed
    Column("reach_together", Integer),
    Column("filterd_id", MailKey, nullable=False, server_default="", index=True),
    Column("domain", MailKey, nullable=False, server_default=""),  # whose mail it was
    Column("blamed", MailKey),  # if it corrects a verdict: the reasons that were behind that, between commas
    Index("ix_labels_reporter", "reporter", "labelled_at", "spam"),
    Index("ix_labels_corrections", "spam", "labelled_at", "blamed", "domain", "author"),
)

senders = Table(
    "senders",
    metadata,
    Column("key", MailKey, primary_key=True),
    Column("local_user", MailKey, nullable=False),
    Column("correspondent", MailKey, nullable=False, index=True),
    Column("written_at", Double, nullable=False),
)

sender_domains = Table(
    "sender_domains",
    metadata,
    Column("domain", MailKey, primary_key=True),
    Column("first_seen", Double, nullable=False),
    Column("last_seen", Double, nullable=False),
    *(Column(name, BigInteger, nullable=False) for name in ("messages", "flagged", "reported", "answered")),
)

# Delivered mail, as hashes alone. Of each day, the rows with the lowest lots are kept.
delivered = Table(
    "delivered",
    metadata,
    Column("id", Text, primary_key=True),
    Column("time", Double, nullable=False, index=True),
    Column("lot", Double, nullable=False),
    *(Column(name, Text, nullable=False) for name in ("recipient", "author", "proven_domain")),
    Column("features", LargeBinary, nullable=False),
)

# A row for each outgoing message of the last hour, while outgoing.recipients_per_hour is set.
recipient_counts = Table(
    "recipient_counts",
    metadata,
    Column("account", MailKey, primary_key=True),
    Column("id", Text, primary_key=True),
    Column("time", Double, nullable=False),
    Column("recipients", Integer, nullable=False),
)

quarantine = Table(
    "quarantine",
    metadata,
    Column("id", Text, primary_key=True),
    Column("time", Double, nullable=False, index=True),
    Column("sender", MailText, nullable=False),
    Column("author", MailText, nullable=False),
    Column("subject", MailText, nullable=False),
    Column("size", BigInteger, nullable=False),
    Column("route", JSON, nullable=False),
    Column("sender_search", MailText, nullable=False),
    Column("claimed_until", Double, nullable=False),
    Column("author_name", MailText, nullable=False, server_default=""),
)

# A row for each recipient for whom a message is still held.
quarantine_copies = Table(
    "quarantine_copies",
    metadata,
    Column("id", Text, primary_key=True),
    Column("position", BigInteger, primary_key=True, autoincrement=False),
    Column("recipient", JSON, nullable=False),
    Column("search", MailText, nullable=False),
    Column("score", Double, nullable=False),
    Column("reasons", JSON, nullable=False),
    Column("words", MailText, nullable=False, server_default=""),  # what the history would find it by
    Column("owner", MailKey, nullable=False, server_default="", index=True),  # the user who may see it, if any
    Column("unannounced_since", Double, index=True),  # null once a digest has listed it, or if none is to
)

quarantine_chunks = Table(
    "quarantine_chunks",
    metadata,
    Column("id", Text, primary_key=True),
    Column("position", BigInteger, primary_key=True, autoincrement=False),
    Column("data", LargeBinary, nullable=False),
)

# A row for each recipient.
history = Table(
    "history",
    metadata,
    Column("number", BigInteger().with_variant(Integer, "sqlite"), primary_key=True),
    Column("time", Double, nullable=False),
    Column("id", Text, nullable=False),
    Column("verdict", Text, nullable=False),
    Column("search", MailText, nullable=False),
    Column("entry", Text, nullable=False),
    Index("ix_history_time", "time"),
    Index("ix_history_id", "id"),
    sqlite_autoincrement=True,
)

# The history's rows, counted by the hour and by the day. The empty domain stands for all.
mail_counts = Table(
    "mail_counts",
    metadata,
    Column("span", Text, primary_key=True),
    Column("domain", MailKey, primary_key=True),
    Column("start", BigInteger, primary_key=True, autoincrement=False),
    Column("kind", Text, primary_key=True),
    Column("name", MailKey, primary_key=True),
    Column("count", BigInteger, nullable=False),
    sqlite_with_rowid=False,
)

models = Table(
    "models",
    metadata,
    Column("version", Text, primary_key=True),
    Column("previous", Text, nullable=False),
    Column("created_at", Double, nullable=False),
    Column("info", JSON, nullable=False),
    Column("data", LargeBinary, nullable=False),
)

# Small things that workers need not follow: IMAP cursors, running totals, when a job last ran.
notes = Table(
    "notes",
    metadata,
    Column("key", MailKey, primary_key=True),
    Column("value", JSON, nullable=False),
)
