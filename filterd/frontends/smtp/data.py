"""The text that follows DATA."""

import re

from filterd.frontends.spool import with_crlf

_END = b"\r\n.\r\n"
_STARTS_OF_END = (b"\r\n.\r", b"\r\n.", b"\r\n", b"\r")
_STUFFED_DOT = re.compile(rb"\n\.(?<=\r\n\.)")  # starting with one rare byte makes the search twice as fast


class DataDecoder:
    """Undoes dot-stuffing and makes every line end CRLF. Only CRLF.CRLF ends the data (RFC 5321 4.1.1.4)."""

    __slots__ = ("_held", "_skip", "rest")

    def __init__(self) -> None:
        # The DATA command's own line end counts, so a dot may stand on the first line.
        self._held = b"\r\n"
        self._skip = 2
        self.rest: bytes | None = None  # once the data has ended: what the client sent after it

    def feed(self, chunk: bytes | bytearray) -> bytes:
        data = self._held + chunk
        # Most mail has no line that starts with a dot but the last, and is then searched only once.
        dot = _STUFFED_DOT.search(data) if b"." in data else None  # base64 has none, which is far quicker to tell
        end = data.find(_END, dot.start() - 1) if dot else -1
        if end >= 0:
            text, self.rest = data[: end + 2], data[end + len(_END) :]
        else:
            self._held = next((start for start in _STARTS_OF_END if data.endswith(start)), b"")
            text = data[: len(data) - len(self._held)]
        if not text:
            return text
        if dot and dot.end() <= len(text):
            text = _STUFFED_DOT.sub(b"\n", text)
        text, self._skip = text[self._skip :], 0
        return with_crlf(text)
