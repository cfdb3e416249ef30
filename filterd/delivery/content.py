"""A message's bytes: in memory or mapped from a file, and read out in pieces."""

import mmap
import re
from collections.abc import Iterator

Content = bytes | mmap.mmap

PIECE = 256 * 1024  # also the most that one message holds in memory
_LEADING_DOT = re.compile(rb"\n\.")  # twice as fast as bytes.replace


def pieces(head: bytes, content: Content, offset: int = 0) -> Iterator[bytes]:
    """`head + content[offset:]`, never whole in memory. There is always at least one piece."""
    for start in range(offset, max(len(content), offset + 1), PIECE):
        piece, head = head + content[start : start + PIECE], b""
        drop_pages(content)
        yield piece


def drop_pages(content: Content) -> None:
    """Mapped pages count as this process's memory from when they are read until they are given back."""
    if isinstance(content, mmap.mmap):
        content.madvise(mmap.MADV_DONTNEED)


def stuffed(piece: bytes, starts_line: bool) -> bytes:
    if b"." not in piece:  # as in base64, and far quicker to tell
        return piece
    # After every LF, not only CRLF: Dovecot takes LF.CRLF for the end of the data.
    piece = _LEADING_DOT.sub(b"\n..", piece)
    return b"." + piece if starts_line and piece.startswith(b".") else piece
