"""Learn from the folders of an IMAP account."""

from urllib.parse import unquote, urlsplit

from filterd.config import Config
from filterd.config.feedback import ImapAccount
from filterd.feedback.learn import Tally, Via, learn
from filterd.feedback.sent import import_sent
from filterd.mail import abridge
from filterd.sources.imap import read_imap
from filterd.store import Database
from filterd.store.database import batches
from filterd.store.notes import read_note, write_note


def sync_account(database: Database, config: Config, account: ImapAccount) -> Tally:
    """Read what is new since the last time."""
    user = account.user or unquote(urlsplit(account.url).username or "")
    note, tally = f"imap cursor {account.url} {user}", Tally()
    with database.transaction() as connection:
        cursor = read_note(connection, note) or {}
    items = read_imap(account.url, account.password_file, account.ca_file, cursor)
    for batch in batches((item.sent, item.spam, abridge(item.data)) for item in items):
        import_sent(database, config, (data for sent, _, data in batch if sent))
        labelled = ((data, spam) for sent, spam, data in batch if not sent and spam is not None)
        tally += learn(database, config, labelled, Via.IMAP, user)
        _save(database, note, cursor)
    _save(database, note, cursor)
    return tally


def _save(database: Database, note: str, cursor: object) -> None:
    with database.transaction() as connection:
        write_note(connection, note, cursor)
