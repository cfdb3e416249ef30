"""One connection from a mail server, which tells of its own client's session step by step."""

import logging
import socket
from collections.abc import Sequence
from dataclasses import dataclass, field

from filterd.delivery.content import Content
from filterd.delivery.envelope import EnvelopeAddress, divert_address, parse_recipient, parse_sender
from filterd.delivery.replies import INTERNAL_ERROR, Refusal, Reply
from filterd.delivery.xforward import as_name
from filterd.frontends import received
from filterd.frontends.incoming import Copy, Incoming, Returned
from filterd.frontends.listener import ListenerContext
from filterd.frontends.milter import packets
from filterd.frontends.milter.packets import ACCEPT, CONTINUE, DISCARD, Options, malformed
from filterd.frontends.refusals import Unhandled, log_refusal
from filterd.frontends.spool import CrlfSpool
from filterd.frontends.state import ServerState
from filterd.frontends.stream import StreamSession
from filterd.mail import ClientKind, Trust
from filterd.mail.headers import head_end

log = logging.getLogger(__name__)


@dataclass(slots=True)
class _Transaction:
    sender: EnvelopeAddress
    outgoing: bool
    spool: CrlfSpool
    recipients: list[EnvelopeAddress] = field(default_factory=list)
    as_given: list[bytes] = field(default_factory=list)  # the mail server knows a recipient by these very bytes
    reports: dict[bytes, str] = field(default_factory=dict)  # report addresses, by how they were given
    in_body: bool = False


class MilterSession(StreamSession):
    def __init__(self, state: ServerState, context: ListenerContext) -> None:
        super().__init__(state, context)
        self._client = self._helo = self._login = ""
        self._tcp: socket.socket | None = None
        self._transaction: _Transaction | None = None

    @property
    def idle_time(self) -> float:
        """The mail server says nothing for as long as its client is uploading."""
        return self.context.session_time if self._transaction else self.context.idle_time

    def data_received(self, data: bytes) -> None:
        # Most packets get no answer. A mail server without TCP_NODELAY would wait 40 ms for each delayed ACK.
        if self._tcp:
            self._tcp.setsockopt(socket.IPPROTO_TCP, socket.TCP_QUICKACK, 1)
        super().data_received(data)

    async def converse(self) -> None:
        if (own := self.writer.get_extra_info("socket")).family != socket.AF_UNIX:
            self._tcp = own
        letter, data = await self.from_client(self._read_packet())
        if letter != b"O":
            raise malformed("the options must come first")
        self._options = Options(data)
        await self.send(self._options.answer)
        try:
            while (command := await self.from_client(self._read_packet()))[0] != b"Q":
                if (answer := await self._obey(*command)) and command[0] not in self._options.unanswered:
                    await self.send(answer)
        finally:
            self._begin(None)

    async def _read_packet(self) -> tuple[bytes, bytes]:
        (length,) = packets.LENGTH.unpack(await self.reader.readexactly(packets.LENGTH.size))
        if not 0 < length <= packets.LONGEST_PACKET:
            raise malformed(f"its length is {length}")
        data = await self.reader.readexactly(length)
        return data[:1], data[1:]

    async def _obey(self, letter: bytes, data: bytes) -> bytes:
        """Returns the answer, for the commands that have one."""
        match letter:
            case b"L":
                await self._open().spool.add(packets.read_header(data, self._options))
            case b"N" | b"B":
                await self._add_body(data)
            case b"E":
                await self._add_body(data)
                return await self._end_of_message(self._open())
            case b"D":
                if (login := packets.read_macros(data).get(b"auth_authen")) is not None:
                    self._login = login.decode(errors="replace")
                return b""
            case b"C":
                self._client, self._helo, self._login = packets.read_client(data), "", ""
            case b"H":
                self._helo = as_name(packets.strings(data)[0].decode("latin-1"))
            case b"M" | b"R":
                return self._envelope_step(letter, packets.strings(data))
            case b"A" | b"K":  # the message is given up, or the connection is kept for another client
                self._begin(None)
                return b""
            case b"T" | b"U":
                pass
            case _:
                raise malformed(f"there is no command {letter!r}")
        return CONTINUE

    def _begin(self, transaction: _Transaction | None) -> None:
        if self._transaction:
            self._transaction.spool.close()
        self._transaction, self.in_transaction = transaction, bool(transaction)

    def _open(self) -> _Transaction:
        if not self._transaction:
            raise malformed("the sender must come first")
        return self._transaction

    def _envelope_step(self, letter: bytes, words: list[bytes]) -> bytes:
        argument = b" ".join(words).decode("utf-8", "surrogateescape")
        if letter == b"M":
            self._begin(None)
            self.context = self.admission.follow_reload(self.context)
        transaction = None if letter == b"M" else self._open()
        try:
            if transaction:
                self._add_recipient(transaction, parse_recipient(f"TO:{argument}", strict=False), words[0])
            else:
                self._start_message(parse_sender(f"FROM:{argument}", strict=False))
        except Refusal as refusal:
            return self._refuse_unread(refusal.reply)
        return CONTINUE

    def _start_message(self, sender: EnvelopeAddress) -> None:
        config = self.context.config
        spool = CrlfSpool(config.state_dir, config.max_message_size)
        self._begin(_Transaction(sender, self.context.outbound or bool(self._login), spool))

    def _add_recipient(self, transaction: _Transaction, recipient: EnvelopeAddress, as_given: bytes) -> None:
        self.context.check_room(len(transaction.recipients) + len(transaction.reports))
        if transaction.outgoing and (report_address := self.context.report_address(recipient.written)):
            transaction.reports[as_given] = report_address
        else:
            transaction.recipients.append(recipient)
            transaction.as_given.append(as_given)

    async def _add_body(self, data: bytes) -> None:
        transaction = self._open()
        await transaction.spool.add(data if transaction.in_body else b"\r\n" + data)
        transaction.in_body = True

    async def _end_of_message(self, transaction: _Transaction) -> bytes:
        if not (transaction.recipients or transaction.reports):
            raise malformed("the message has no recipient")
        message_id, copies = received.new_id(), Returned()
        try:
            content = await transaction.spool.content()
            replies = await self._handle(message_id, transaction, content, copies)
            if refusal := next((reply for reply in replies if not reply.ok), None):
                return self._refuse(refusal._replace(text=f"{refusal.text} (filterd id {message_id})"))
            return self._changes(transaction, content, copies)
        except Refusal as error:
            return self._refuse_unread(error.reply, message_id)
        finally:
            self._begin(None)

    async def _handle(self, id: str, transaction: _Transaction, content: Content, copies: Returned) -> Sequence[Reply]:
        listener, hostname = self.context.listener, self.context.config.hostname
        mail = Incoming(
            id=id,
            listener=listener,
            trust=Trust.RELAY,
            sender=transaction.sender,
            recipients=transaction.recipients,
            client_address=self._client,
            helo=self._helo,
            received=received.header(self._helo, self._client, hostname, "ESMTP", id),
            content=content,
            forward=copies,
            outgoing=transaction.outgoing,
            reported_to=tuple(transaction.reports.values()),
            may_refuse=not listener.is_after_queue,
            client_kind=ClientKind.LOGGED_IN if self._login else ClientKind.ANONYMOUS,
            login=self._login,
        )
        try:
            return await self.state.handler.handle(mail)
        except Exception:
            log.exception("%s: the message could not be handled", id)
            raise Refusal(*INTERNAL_ERROR) from None

    def _changes(self, transaction: _Transaction, content: Content, copies: Sequence[Copy]) -> bytes:
        """The mail server's one copy goes to those who stay, and to the addresses that others are diverted to."""
        if not copies:
            return DISCARD
        staying = {
            transaction.as_given[position] for copy in copies if not copy.divert_to for position in copy.positions
        }
        leaving = [each for each in dict.fromkeys([*transaction.as_given, *transaction.reports]) if each not in staying]
        diverts = dict.fromkeys(filter(None, [copy.divert_to for copy in copies]))
        edits = min(copies, key=lambda copy: bool(copy.divert_to)).edits
        return b"".join(
            [
                *map(packets.delete_recipient, leaving),
                *[packets.add_recipient(divert_address(address)) for address in diverts],
                *packets.header_packets(content[: head_end(content)], edits, self._options),
                CONTINUE,
            ]
        )

    def _refuse(self, reply: Reply) -> bytes:
        self.state.observer.turned_away(reply.cause, reply.temporary)
        return packets.reply_packet(reply)

    def _refuse_unread(self, reply: Reply, message_id: str = "") -> bytes:
        """With an id, it is the whole message that is refused."""
        if self.context.config.compare:
            return ACCEPT
        transaction = self._transaction
        recipients = [recipient.address for recipient in transaction.recipients] if transaction else []
        log_refusal(reply, self._client, transaction.sender.address if transaction else None, recipients)
        if transaction and message_id:
            self.state.record(Unhandled(message_id, self._client, transaction.sender.address, recipients, reply))
        return self._refuse(reply)
