"""A message's bytes, from a file that was uploaded or from text that was pasted."""

import io
from codecs import BOM_UTF8
from itertools import islice

from filterd.mail.mime import Walk
from filterd.sources import SourceError, Survey
from filterd.sources.content import Content
from filterd.sources.formats import named_format
from filterd.sources.item import NO_FOLDER, NotMail
from filterd.sources.mbox import read_mbox
from filterd.sources.message_file import read_message, require_text


def from_upload(name: str, data: bytes) -> bytes:
    """Raises ValueError, with the cause, for a file that is not one message."""
    try:
        require_text(content := Content(name, io.BytesIO(data)))
        is_mbox = named_format(content) == "mbox"
        items = list(
            islice(read_mbox(content.as_binary(), name, NO_FOLDER, Survey()) if is_mbox else read_message(content), 2)
        )
    except (NotMail, SourceError) as reason:
        raise ValueError(f"{name} is {reason}.") from None
    if len(items) != 1:
        raise ValueError(f"{name} does not hold exactly one message. For a mailbox, use `filterd check`.")
    return items[0].data


def from_pasted(text: str) -> bytes:
    """Pasted text has been decoded already, whatever charset its parts still name. A byte order mark says so."""
    if not (data := text.lstrip().encode(errors="replace")):
        raise ValueError("Choose a file, or paste a message.")
    (walk := Walk()).message(data)
    plain = (part for part in walk.parts if part.data is data and part.encoding not in ("base64", "quoted-printable"))
    starts = sorted(part.start for part in plain if part.is_text and not data[part.start : part.end].isascii())
    return BOM_UTF8.join(data[start:end] for start, end in zip([0, *starts], [*starts, None], strict=True))
