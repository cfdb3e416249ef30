"""Files, mailboxes, tables and IMAP accounts, each as one stream of messages."""

from filterd.sources.item import Item, SourceError
from filterd.sources.opening import FORMATS, read_source

__all__ = ["FORMATS", "Item", "SourceError", "read_source"]
