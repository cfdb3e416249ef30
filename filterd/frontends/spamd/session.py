"""One request and its response."""

import asyncio
import re
import zlib
from collections.abc import AsyncIterator

from filterd.delivery.content import PIECE, Content, drop_pages, pieces
from filterd.delivery.envelope import EnvelopeAddress
from filterd.delivery.replies import Cause, Refusal, Reply
from filterd.frontends import received
from filterd.frontends.incoming import Copy, Incoming, Returned
from filterd.frontends.spamd import wire
from filterd.frontends.spamd.envelope import recorded_envelope
from filterd.frontends.spamd.wire import Request, malformed
from filterd.frontends.spool import CrlfSpool, Spool, check_size
from filterd.frontends.stream import StreamSession
from filterd.mail import Trust
from filterd.mail.edits import apply_edits

# Exim and procmail put this line first, and procmail needs it to stay there.
_MAILBOX_LINE = re.compile(rb"From [^:\s].*\n(?![\r\n])")
# After the headers that it gets back, spamc appends all of the original that follows this.
_WHERE_SPAMC_RESUMES = re.compile(rb"\r\n\r\n|\n\n|\Z")


class SpamdSession(StreamSession):
    def last_words(self, reply: Reply) -> bytes:
        return wire.failure(reply)

    async def converse(self) -> None:
        request = await self.from_client(self._read_request())
        if request.command in ("PING", "SKIP"):
            await self.send(wire.PONG if request.command == "PING" else b"")
            return
        self.in_transaction = True
        config, returns_message = self.context.config, request.command in ("PROCESS", "HEADERS")
        limits = (config.state_dir, config.max_message_size)
        with CrlfSpool(*limits) as spool, Spool(*limits) as untouched:
            mailbox_line = await self._read_message(request, [spool, untouched] if returns_message else [spool])
            content = await spool.content()
            if request.command == "TELL":
                await self._tell(request, content)
                return
            copy = await self._judge(request, content)
            required = (copy.decision or config).actions.tag
            if returns_message:
                drop_pages(content)  # recording the outcome may have read it, and the client may be slow
                await self._return_message(request, copy, required, mailbox_line, await untouched.content())
            else:
                body = wire.explanation(request.command, copy.decision)
                await self.send(wire.verdict(request, copy.decision, required, len(body)) + body)

    async def _read_request(self) -> Request:
        try:
            request, room = wire.read_first_line(await self.reader.readuntil()), wire.LONGEST_HEAD
            # Before version 1.5, these two came without the empty line.
            if request.command in ("PING", "SKIP") and request.version < (1, 5):
                return request
            while (line := await self.reader.readuntil()).strip():
                if (room := room - len(line)) < 0:
                    raise malformed("the headers are too long")
                request.headers.update([wire.read_header(line)])
        except asyncio.LimitOverrunError:
            raise malformed("a line is too long") from None
        return request

    async def _read_message(self, request: Request, spools: list[Spool]) -> bytes:
        """Returns the mailbox line, if one comes first. It is no part of the message."""
        mailbox_line, size, limit = None, 0, self.context.config.max_message_size
        check_size(request.length or 0, limit)
        chunks = self._chunks(request.length)
        async for chunk in _inflated(chunks) if request.is_compressed else chunks:
            check_size(size := size + len(chunk), limit)
            if mailbox_line is None:
                mailbox_line = chunk[: found.end()] if (found := _MAILBOX_LINE.match(chunk)) else b""
                chunk = chunk[len(mailbox_line) :]
            for spool in spools:
                await spool.add(chunk)
        return mailbox_line or b""

    async def _chunks(self, length: int | None) -> AsyncIterator[bytes]:
        while length != 0:
            try:
                chunk = await self.from_client(self.reader.readexactly(min(length or PIECE, PIECE)))
            except asyncio.IncompleteReadError as end:
                if length:
                    raise malformed("the message is shorter than its Content-length") from None
                chunk, length = end.partial, len(end.partial)
            length = length and length - len(chunk)
            yield chunk

    async def _tell(self, request: Request, content: Content) -> None:
        if not self.context.listener.allow_tell:
            raise Refusal(550, "5.7.1 TELL is not enabled; set allow_tell on this listener", Cause.ACCESS)
        label = request.label
        changed = await self.state.handler.learn(content, label, request.headers.get("user", ""))
        await self.send(wire.success([f"{'DidRemove' if label is None else 'DidSet'}: local"] if changed else []))

    async def _judge(self, request: Request, content: Content) -> Copy:
        envelope = recorded_envelope(content, request.headers.get("user", ""), self.context.config.domains)
        message_id, copies, hostname = received.new_id(), Returned(), self.context.config.hostname
        mail = Incoming(
            id=message_id,
            listener=self.context.listener,
            trust=Trust.RELAY,
            sender=EnvelopeAddress(envelope.sender, {}),
            recipients=[EnvelopeAddress(recipient, {}) for recipient in envelope.recipients],
            client_address=envelope.client_address,
            helo=envelope.helo,
            received=received.header(envelope.helo, envelope.client_address, hostname, "SPAMC", message_id),
            content=content,
            forward=copies,
        )
        (reply,) = await self.state.handler.handle(mail)
        if not reply.ok:
            raise Refusal(*reply)
        return copies[0]

    async def _return_message(
        self, request: Request, copy: Copy, required: float, mailbox_line: bytes, original: Content
    ) -> None:
        """With its own line ends, and its body byte for byte."""
        first_line = original[: original.find(b"\n") + 1]
        head, offset = apply_edits(original, copy.edits, b"\r\n" if first_line.endswith(b"\r\n") else b"\n")
        if request.command == "HEADERS" and (resumption := _WHERE_SPAMC_RESUMES.search(original)):
            original = original[: resumption.end()]
        length = len(mailbox_line) + len(head) + len(original) - offset
        for piece in pieces(
            wire.verdict(request, copy.decision, required, length) + mailbox_line + head, original, offset
        ):
            await self.send(piece)


async def _inflated(chunks: AsyncIterator[bytes]) -> AsyncIterator[bytes]:
    """In pieces, so that the size limit stops a small request that stands for a huge message."""
    stream = zlib.decompressobj()
    try:
        async for chunk in chunks:
            if stream.eof and chunk:
                raise malformed("more follows the compressed message")
            while text := stream.decompress(chunk, PIECE):
                yield text
                chunk = stream.unconsumed_tail
    except zlib.error:
        raise malformed("the message is not zlib's") from None
    if not stream.eof:
        raise malformed("the compressed message is cut short")
