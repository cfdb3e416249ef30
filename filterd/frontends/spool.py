"""Gathering a message as it arrives."""

import asyncio
import contextlib
import logging
import mmap
import tempfile
from pathlib import Path
from typing import IO, Self

import numpy as np

from filterd.delivery.content import PIECE, Content
from filterd.delivery.replies import Cause, Refusal

log = logging.getLogger(__name__)

_SHORT = 2000  # bytes, which are rewritten in less time than NumPy takes to look at them


def with_crlf(text: bytes) -> bytes:
    """A bare LF becomes CRLF and a bare CR a space, as in Postfix."""
    if len(text) > _SHORT and _has_only_crlf(text):
        return text
    return text.replace(b"\r\n", b"\n").replace(b"\r", b" ").replace(b"\n", b"\r\n")


def _has_only_crlf(text: bytes) -> bool:
    codes = np.frombuffer(text, np.uint8)
    are_paired = np.array_equal(codes[:-1] == ord("\r"), codes[1:] == ord("\n"))
    return are_paired and not text.startswith(b"\n") and not text.endswith(b"\r")


def check_size(size: int, limit: int) -> None:
    if size > limit:
        raise Refusal(552, f"5.3.4 The message is larger than the limit of {limit} bytes", Cause.SIZE)


class Spool:
    """A large message moves to a nameless file. A fault waits for `content`, so that the client can finish sending."""

    def __init__(self, folder: Path, limit: int) -> None:
        self._folder, self._limit, self._size = folder, limit, 0
        self._held = bytearray()
        self._file: IO[bytes] | None = None
        self._mapped: mmap.mmap | None = None
        self._error: OSError | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    async def add(self, text: bytes) -> None:
        self._size += len(text)
        if self._error or self._size > self._limit:
            self.close()
            return
        self._held += text
        if len(self._held) >= PIECE:
            await asyncio.to_thread(self._write)

    def _write(self) -> None:
        try:
            self._file = self._file or tempfile.TemporaryFile(dir=self._folder, buffering=0)  # noqa: SIM115
            while self._held:
                del self._held[: self._file.write(self._held)]
        except OSError as error:
            self._error = error

    async def content(self) -> Content:
        """Valid until the spool is closed."""
        check_size(self._size, self._limit)
        if self._file and not self._error:
            await asyncio.to_thread(self._write)
        if self._error:
            log.error("cannot spool a message in %s: %s", self._folder, self._error.strerror)
            raise Refusal(452, "4.3.1 No room for the message; try again later", Cause.STORAGE)
        if not self._file:
            return bytes(self._held)
        self._mapped = mmap.mmap(self._file.fileno(), 0, access=mmap.ACCESS_READ)
        return self._mapped

    def close(self) -> None:
        self._held.clear()
        if self._mapped is not None:
            with contextlib.suppress(BufferError):  # a view that the handler left behind closes it later
                self._mapped.close()
        if self._file:
            self._file.close()
        self._file = self._mapped = None


class CrlfSpool(Spool):
    """Makes every line end CRLF, wherever the pieces are cut, and ends the last line."""

    _carried, _ended = b"", True

    async def add(self, text: bytes) -> None:
        text = self._carried + text
        self._carried = b"\r" if text.endswith(b"\r") else b""
        if text := text.removesuffix(b"\r"):
            self._ended = text.endswith(b"\n")
            await super().add(with_crlf(text))

    async def content(self) -> Content:
        if self._carried or not self._ended:
            await self.add(b"\n")
        return await super().content()
