"""What every source yields."""

from dataclasses import dataclass


class SourceError(Exception):
    """A source cannot be read. The text is one line that names the cause and the remedy."""


@dataclass(frozen=True, slots=True)
class Item:
    name: str  # where it came from, for people
    data: bytes  # the message as stored; a table's row is made into one
    spam: bool | None = None  # the source's own label
    sent: bool = False  # from a Sent folder
    in_subfolder: bool = False  # in a folder of a mailbox other than the one that the source names
    may_be_sent: bool = True  # false in Junk, and in every folder but Sent when the source is a whole mailbox
    id: str = ""  # a table row's id column, or else its number
