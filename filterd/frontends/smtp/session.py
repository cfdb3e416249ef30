"""The SMTP and LMTP commands."""

import asyncio
import functools
import itertools
import logging
import math
import time
from collections.abc import Sequence

from filterd.delivery.content import Content
from filterd.delivery.envelope import EnvelopeAddress, parse_recipient, parse_sender
from filterd.delivery.partial import Attempt, LateAnswer
from filterd.delivery.replies import INTERNAL_ERROR, SHUTTING_DOWN, Cause, Refusal, Reply, combine
from filterd.delivery.transaction import CLIENT_GONE
from filterd.delivery.xforward import ATTRIBUTES, Origin, as_name, client_kind, parse_xforward
from filterd.frontends import received
from filterd.frontends.incoming import Incoming
from filterd.frontends.listener import ListenerContext
from filterd.frontends.smtp.connection import Connection
from filterd.frontends.smtp.data import DataDecoder
from filterd.frontends.smtp.transaction import OpenTransaction
from filterd.frontends.spool import Spool, check_size
from filterd.frontends.state import ServerState
from filterd.mail import Trust

log = logging.getLogger(__name__)

_CHUNK = 1 << 20
_EXTENSIONS = ("8BITMIME", "SMTPUTF8", "ENHANCEDSTATUSCODES")


class SmtpSession(Connection):
    def __init__(self, state: ServerState, context: ListenerContext) -> None:
        super().__init__(state, context)
        self._helo = ""
        self._protocol = ""
        self._origin: Origin = ()
        self._forwarded: dict[str, str] = {}
        self._has_sent_mail = False

    def abandon(self) -> None:
        super().abandon()
        self._forwarded = {}

    async def smtp_HELO(self, hostname: str | None) -> None:
        self._greeted(hostname, "SMTP")
        self.say(f"250 {self.hostname}")

    async def smtp_EHLO(self, hostname: str | None) -> None:
        self._greeted(hostname, "ESMTP")
        self._offer()

    async def smtp_LHLO(self, hostname: str | None) -> None:
        self._greeted(hostname, "LMTP")
        self._offer()

    def _greeted(self, hostname: str | None, protocol: str) -> None:
        if self.context.lmtp != (protocol == "LMTP"):
            raise Refusal(
                500, f"5.5.1 This listener speaks {'LMTP; send LHLO' if self.context.lmtp else 'SMTP; send EHLO'}"
            )
        if not hostname:
            raise Refusal(501, "5.5.4 Give your host name")
        self.abandon()
        self._helo, self._protocol = as_name(hostname), protocol
        self._origin = (("ADDR", self.admission.peer.address), ("PROTO", protocol), ("HELO", self._helo))
        if not self.admission.peer.trusted:
            self._origin += (("SOURCE", "REMOTE"),)  # or Postfix would complete its headers with local domains

    def _offer(self) -> None:
        lines = [self.hostname, "PIPELINING", f"SIZE {self.context.config.max_message_size}", *_EXTENSIONS]
        if self.context.offers_dsn:
            lines.append("DSN")
        if self.context.tls and not self.secure:
            lines.append("STARTTLS")
        if self.admission.peer.trusted:
            lines.append(f"XFORWARD {' '.join(ATTRIBUTES)}")
        self.say("250-" + "\r\n250-".join(lines[:-1]) + "\r\n250 " + lines[-1])

    async def smtp_STARTTLS(self, arg: str | None) -> None:
        if not self.transaction:
            self.context = self.admission.follow_reload(self.context)
        if not self.context.tls:
            raise Refusal(502, "5.5.1 This listener has no certificate")
        if self.secure or arg:
            raise Refusal(503, "5.5.1 Send STARTTLS once, and by itself")
        self.abandon()
        self._helo = ""
        await self.start_tls()

    async def smtp_XFORWARD(self, arg: str | None) -> None:
        if not self.admission.peer.trusted:
            raise Refusal(550, "5.7.0 Only trusted_networks may use XFORWARD", Cause.ACCESS)
        if self.transaction:
            raise Refusal(503, "5.5.1 Send XFORWARD before MAIL")
        self._forwarded |= parse_xforward(arg or "")
        self.say("250 2.0.0 Ok", may_hold=True)

    async def smtp_MAIL(self, arg: str | None) -> None:
        if not self._helo:
            raise Refusal(503, f"5.5.1 Send {'LHLO' if self.context.lmtp else 'EHLO'} first")
        if self.transaction:
            raise Refusal(503, "5.5.1 The sender is already given")
        if self.state.draining and self._has_sent_mail:
            raise Refusal(*SHUTTING_DOWN)
        self.context = self.admission.follow_reload(self.context)
        tls = self.context.listener.tls
        if tls and tls.required and not self.secure:
            raise Refusal(530, "5.7.0 Send STARTTLS first", Cause.ACCESS)
        sender = parse_sender(arg or "")
        origin = tuple(self._forwarded.items()) or self._origin
        transaction = OpenTransaction(self.context, self.state.observer, sender, origin)
        try:
            size = int(sender.parameters.get("SIZE", "=0").partition("=")[2])
            check_size(size, self.context.config.max_message_size)
        except Refusal as refusal:
            self.record(received.new_id(), transaction, (), refusal.reply)
            raise
        self.transaction = transaction
        self.say("250 2.1.0 Ok", may_hold=True)

    async def smtp_RCPT(self, arg: str | None) -> None:
        transaction, context = self.transaction, self.context
        if not transaction:
            raise Refusal(503, "5.5.1 Send MAIL first")
        recipient = parse_recipient(arg or "")
        try:
            context.check_room(transaction.accepted)
            if not context.serves(recipient.written):
                raise Refusal(550, "5.7.1 Relaying denied: that address is not served here", Cause.ACCESS)
            if context.outbound and (report_address := context.report_address(recipient.written)):
                transaction.reports[transaction.accepted] = report_address
            elif reply := await transaction.add(recipient):
                raise Refusal(*reply)
        except Refusal as refusal:
            self.refuse(refusal.reply, recipient.address)
        else:
            self.say("250 2.1.5 Ok", may_hold=True)

    async def smtp_DATA(self, arg: str | None) -> None:
        transaction, config = self.transaction, self.context.config
        if not transaction or not transaction.accepted:
            raise Refusal(503, "5.5.1 No recipient was accepted")
        if arg:
            raise Refusal(501, "5.5.4 Send DATA by itself")
        self.say("354 End the data with <CR><LF>.<CR><LF>")
        message_id = received.new_id()
        try:
            with Spool(config.state_dir, config.max_message_size) as spool:
                content = await self._read_content(spool)
                if received.hop_count(content) >= received.MOST_HOPS:
                    raise Refusal(554, f"5.4.6 Mail loop: {received.MOST_HOPS} or more Received headers", Cause.LOOP)
                if not self.client_waits():
                    raise Refusal(*CLIENT_GONE)
                replies = await self._hand_over(message_id, transaction, content)
        except Refusal as refusal:
            self.log_refusal(refusal.reply, message_id=message_id)
            replies = [refusal.reply] * (transaction.accepted if self.context.lmtp else 1)
        finally:
            self.abandon()
        self.replies_sent, self._has_sent_mail = 0, True
        for reply in replies:
            if not reply.ok:
                self.state.observer.turned_away(reply.cause, reply.temporary)
        self.say("\r\n".join([f"{reply} (filterd id {message_id})" for reply in replies]))

    async def _read_content(self, spool: Spool) -> Content:
        decoder = DataDecoder()
        while decoder.rest is None:
            self.waiting_since = time.monotonic()
            if not (chunk := await self._reader.read(_CHUNK)):
                raise asyncio.IncompleteReadError(b"", None)
            self.waiting_since = math.inf
            await spool.add(decoder.feed(chunk))
        self.unread[:0] = decoder.rest
        return await spool.content()

    async def _hand_over(self, message_id: str, transaction: OpenTransaction, content: Content) -> list[Reply]:
        """Returns the replies to the data. Those who have the message from an earlier attempt are left out."""
        attempt = Attempt(self.state.partial_deliveries, message_id, transaction.sender.address, content)
        earlier = await attempt.earlier_replies()
        owed = [recipient for recipient in transaction.recipients if recipient.address not in earlier]
        fresh = iter(await self._handle(message_id, transaction, owed, content) if owed or transaction.reports else ())
        names = [recipient.address for recipient in transaction.recipients]
        results = [earlier.get(name) or next(fresh) for name in names]
        if self.context.lmtp:
            replies, heard = results.copy(), results
            for position, reply in zip(transaction.reports, fresh, strict=True):
                replies.insert(position, reply)
        else:
            replies = [combine([*names, *transaction.reports.values()], [*results, *fresh])]
            heard = replies * len(names)
        if not self.client_waits():
            heard = [CLIENT_GONE] * len(names)
        for name in filter(earlier.__contains__, names):
            self.record(message_id, transaction, [name], earlier[name])
        await attempt.finish(names, results, heard, transaction.late)
        for late in transaction.late:
            self.state.late_answers.add(
                waiting := asyncio.create_task(self._hear_late(message_id, transaction, attempt, late))
            )
            waiting.add_done_callback(self.state.late_answers.discard)
        return replies

    async def _hear_late(
        self, message_id: str, transaction: OpenTransaction, attempt: Attempt, late: LateAnswer
    ) -> None:
        await attempt.finish_late(late)
        for recipient, reply in zip(late.recipients, itertools.cycle(await late.replies)):
            self.record(message_id, transaction, [recipient], reply)

    async def _handle(
        self, message_id: str, transaction: OpenTransaction, recipients: list[EnvelopeAddress], content: Content
    ) -> Sequence[Reply]:
        context, forwarded, peer = self.context, self._forwarded, self.admission.peer
        protocol = received.protocol_name(self._protocol, "SMTPUTF8" in transaction.sender.parameters, self.secure)
        mail = Incoming(
            id=message_id,
            listener=context.listener,
            trust=Trust.RELAY if peer.trusted else Trust.STRANGER,
            sender=transaction.sender,
            recipients=recipients,
            client_address=transaction.client,
            helo=forwarded.get("HELO", "") if forwarded else self._helo,
            received=received.header(self._helo, peer.address, context.config.hostname, protocol, message_id),
            content=content,
            forward=functools.partial(transaction.forward, recipients, content, self.client_waits),
            outgoing=context.outbound,
            reported_to=tuple(transaction.reports.values()),
            may_refuse=not context.listener.is_after_queue and len(recipients) == len(transaction.recipients),
            client_kind=client_kind(forwarded),
        )
        try:
            return await self.state.handler.handle(mail)
        except Exception:
            log.exception("%s: the message could not be handled", mail.id)
            raise Refusal(*INTERNAL_ERROR) from None

    async def smtp_RSET(self, arg: str | None) -> None:
        self.abandon()
        self.say("250 2.0.0 Ok", may_hold=True)

    async def smtp_NOOP(self, arg: str | None) -> None:
        self.say("250 2.0.0 Ok")

    async def smtp_VRFY(self, arg: str | None) -> None:
        self.say("252 2.1.5 Send the message, and RCPT will tell")

    async def smtp_AUTH(self, arg: str | None) -> None:
        raise Refusal(502, "5.5.1 Command not implemented")

    smtp_EXPN = smtp_HELP = smtp_AUTH

    async def smtp_QUIT(self, arg: str | None) -> None:
        self.say("221 2.0.0 Bye")
        self.close()
