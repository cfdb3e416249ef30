"""The SMTP and LMTP commands."""

import asyncio
import contextlib
import logging
import math
import mmap
import time
from typing import TYPE_CHECKING

from filterd.smtp import trace
from filterd.smtp.connection import INTERNAL_ERROR, Connection
from filterd.smtp.content import PIECE, Content, DataDecoder, Spool
from filterd.smtp.incoming import Draft, Incoming
from filterd.smtp.paths import parse_recipient, parse_sender
from filterd.smtp.replies import Cause, Refusal, Reply, Result
from filterd.smtp.route import Route
from filterd.smtp.transaction import CLIENT_GONE
from filterd.smtp.xforward import ATTRIBUTES, Origin, as_name, parse_xforward

if TYPE_CHECKING:
    from filterd.smtp.server import Server

log = logging.getLogger("filterd.smtp")

SHUTTING_DOWN = Reply(421, "4.3.2 Shutting down; try again", Cause.SHUTDOWN)
_CHUNK = 1 << 20


class Session(Connection):
    verbs = ("EHLO", "LHLO", "HELO", "STARTTLS", "XFORWARD", "MAIL", "RCPT", "DATA", "RSET", "NOOP", "VRFY", "QUIT")

    def __init__(self, server: "Server", route: Route) -> None:
        super().__init__(server, route)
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
        if self.route.lmtp != (protocol == "LMTP"):
            raise Refusal(
                500, f"5.5.1 This listener speaks {'LMTP; send LHLO' if self.route.lmtp else 'SMTP; send EHLO'}"
            )
        if not hostname:
            raise Refusal(501, "5.5.4 Give your host name")
        self.abandon()
        self._helo, self._protocol = as_name(hostname), protocol
        self._origin = (("ADDR", self.admission.peer.address), ("PROTO", protocol), ("HELO", self._helo))
        if not self.admission.peer.trusted:
            self._origin += (("SOURCE", "REMOTE"),)  # or Postfix would complete its headers with local domains

    def _offer(self) -> None:
        lines = [self.hostname, *self.route.extensions]
        if self.route.tls and not self.secure:
            lines.append("STARTTLS")
        if self.admission.peer.trusted:
            lines.append(f"XFORWARD {' '.join(ATTRIBUTES)}")
        self.say("250-" + "\r\n250-".join(lines[:-1]) + "\r\n250 " + lines[-1])

    async def smtp_STARTTLS(self, arg: str | None) -> None:
        if not self.draft:
            self._follow_reload()
        if not self.route.tls:
            raise Refusal(502, "5.5.1 This listener has no certificate")
        if self.secure or arg:
            raise Refusal(503, "5.5.1 Send STARTTLS once, and by itself")
        self.abandon()
        self._helo = ""
        await self.start_tls()

    async def smtp_XFORWARD(self, arg: str | None) -> None:
        if not self.admission.peer.trusted:
            raise Refusal(550, "5.7.0 Only trusted_networks may use XFORWARD", Cause.ACCESS)
        if self.draft:
            raise Refusal(503, "5.5.1 Send XFORWARD before MAIL")
        self._forwarded |= parse_xforward(arg or "")
        self.say("250 2.0.0 Ok", may_hold=True)

    async def smtp_MAIL(self, arg: str | None) -> None:
        if not self._helo:
            raise Refusal(503, f"5.5.1 Send {'LHLO' if self.route.lmtp else 'EHLO'} first")
        if self.draft:
            raise Refusal(503, "5.5.1 The sender is already given")
        if self.server.draining and self._has_sent_mail:
            raise Refusal(*SHUTTING_DOWN)
        self._follow_reload()
        tls = self.route.listener.tls
        if tls and tls.required and not self.secure:
            raise Refusal(530, "5.7.0 Send STARTTLS first", Cause.ACCESS)
        sender = parse_sender(arg or "")
        if "SIZE" in sender.parameters:
            self._check_size(int(sender.parameters["SIZE"].partition("=")[2]))
        origin = tuple(self._forwarded.items()) or self._origin
        self.draft = Draft(sender, self.route.next_hop.begin(sender, origin))
        self.say("250 2.1.0 Ok", may_hold=True)

    def _follow_reload(self) -> None:
        if not self.route.successor:
            return
        while self.route.successor:
            self.route = self.route.successor
        self.admission.review(self.route)

    def _check_size(self, size: int) -> None:
        if size > (limit := self.route.config.max_message_size):
            raise Refusal(552, f"5.3.4 The message is larger than the limit of {limit} bytes", Cause.SIZE)

    async def smtp_RCPT(self, arg: str | None) -> None:
        draft, route = self.draft, self.route
        if not draft:
            raise Refusal(503, "5.5.1 Send MAIL first")
        recipient = parse_recipient(arg or "")
        refusal = None
        if draft.accepted >= route.config.limits.recipients:
            refusal = Reply(452, "4.5.3 Too many recipients; send the rest separately", Cause.RECIPIENTS)
        elif not route.serves(recipient.written):
            refusal = Reply(550, "5.7.1 Relaying denied: that address is not served here", Cause.ACCESS)
        elif report_address := route.report_address(recipient.written):
            draft.reports[draft.accepted] = report_address
        elif not (refusal := await draft.onward.check(recipient)):
            draft.recipients.append(recipient)
        if refusal:
            self.refuse(refusal, recipient.address)
        else:
            self.say("250 2.1.5 Ok", may_hold=True)

    async def smtp_DATA(self, arg: str | None) -> None:
        draft = self.draft
        if not draft or not draft.accepted:
            raise Refusal(503, "5.5.1 No recipient was accepted")
        if arg:
            raise Refusal(501, "5.5.4 Send DATA by itself")
        self.say("354 End the data with <CR><LF>.<CR><LF>")
        message_id = trace.new_id()
        content: Content = b""
        try:
            content = await self._read_content()
            if trace.hop_count(content) >= trace.MOST_HOPS:
                raise Refusal(554, f"5.4.6 Mail loop: {trace.MOST_HOPS} or more Received headers", Cause.LOOP)
            if not self.client_waits():
                raise Refusal(*CLIENT_GONE)
            result = await self._handle(self._incoming(message_id, draft, content))
        except Refusal as refusal:
            self.log_refusal(refusal.reply)
            result = Result(refusal.reply, [refusal.reply] * len(draft.recipients))
        finally:
            self.abandon()
            if isinstance(content, mmap.mmap):
                with contextlib.suppress(BufferError):  # a view that the handler left behind closes it later
                    content.close()
        self._answer(message_id, draft, result)

    async def _read_content(self) -> Content:
        config, decoder = self.route.config, DataDecoder()
        text = await self._read_some(decoder)
        if decoder.rest is not None and len(text) < PIECE:  # most mail arrives in one read
            self._check_size(len(text))
            return text
        spool = Spool(config.state_dir, config.max_message_size)
        try:
            await spool.add(text)
            while decoder.rest is None:
                await spool.add(await self._read_some(decoder))
            self._check_size(spool.size)
            return await spool.content()
        except OSError as error:
            log.error("cannot spool a message in %s: %s", config.state_dir, error.strerror)
            raise Refusal(452, "4.3.1 No room for the message; try again later", Cause.STORAGE) from None
        finally:
            spool.close()

    async def _read_some(self, decoder: DataDecoder) -> bytes:
        self.waiting_since = time.monotonic()
        if not (chunk := await self._reader.read(_CHUNK)):
            raise asyncio.IncompleteReadError(b"", None)
        self.waiting_since = math.inf
        text = decoder.feed(chunk)
        if decoder.rest:
            self.unread[:0] = decoder.rest
        return text

    def _incoming(self, message_id: str, draft: Draft, content: Content) -> Incoming:
        route, forwarded, peer = self.route, self._forwarded, self.admission.peer
        protocol = trace.protocol_name(self._protocol, "SMTPUTF8" in draft.sender.parameters, self.secure)
        return Incoming(
            message_id,
            route.listener,
            peer.trusted,
            bool(forwarded),
            forwarded.get("ADDR", "") if forwarded else peer.address,
            forwarded.get("HELO", "") if forwarded else self._helo,
            draft.sender.address,
            tuple([recipient.address for recipient in draft.recipients]),
            trace.received(self._helo, peer.address, route.config.hostname, protocol, message_id),
            content,
            draft,
            self.server.ledger if route.merges_replies else None,
            self.server.observer,
            self.client_waits,
        )

    async def _handle(self, mail: Incoming) -> Result:
        try:
            return await self.server.handler(mail)
        except Exception:
            log.exception("%s: the message could not be handled", mail.id)
            raise Refusal(*INTERNAL_ERROR) from None

    def _answer(self, message_id: str, draft: Draft, result: Result) -> None:
        replies = [result.reply]
        if self.route.lmtp:
            replies = list(result.replies)
            for position in draft.reports:
                replies.insert(position, Reply(250, "2.0.0 Accepted") if result.delivered else result.reply)
        self.replies_sent, self._has_sent_mail = 0, True
        for reply in replies:
            if not reply.ok:
                self.server.observer.turned_away(reply.cause, reply.temporary)
        self.say("\r\n".join([f"{reply} (filterd id {message_id})" for reply in replies]))

    async def smtp_RSET(self, arg: str | None) -> None:
        self.abandon()
        self.say("250 2.0.0 Ok", may_hold=True)

    async def smtp_NOOP(self, arg: str | None) -> None:
        self.say("250 2.0.0 Ok")

    async def smtp_VRFY(self, arg: str | None) -> None:
        self.say("252 2.1.5 Send the message, and RCPT will tell")

    async def smtp_QUIT(self, arg: str | None) -> None:
        self.say("221 2.0.0 Bye")
        self.close()
