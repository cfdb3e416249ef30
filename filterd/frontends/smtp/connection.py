"""aiosmtpd's command loop, made safe for a proxy: time limits, replies, failures, STARTTLS and closing.

The stock class cancels its task when the client leaves or a timer fires, which can fall between the next hop's commit
and our reply. Here the task is never cancelled: it learns that the connection has gone when it next reads.
"""

import asyncio
import logging
import math
import time
from collections.abc import Sequence
from typing import Any, cast

import aiosmtpd.smtp

from filterd.delivery.replies import INTERNAL_ERROR, Cause, Refusal, Reply
from filterd.frontends import received
from filterd.frontends.admission import Admission
from filterd.frontends.listener import ListenerContext
from filterd.frontends.refusals import Unhandled, log_refusal
from filterd.frontends.smtp.transaction import OpenTransaction
from filterd.frontends.state import ServerState

log = logging.getLogger(__name__)

_READ_AHEAD = 64 * 1024
_PROXY_TIME = 10.0
_CLOSING_TIME = 5.0
_SPARE_REPLIES = 1100  # besides one for each recipient; as in Postfix, a client may overshoot that limit by 1,000
_MOST_HELD = 8
_MOST_BAD_LINES = 4


class Connection(aiosmtpd.smtp.SMTP):
    command_size_limit = 2048  # Postfix's limit; DSN parameters need more than RFC 5321's 512
    line_length_limit = _READ_AHEAD

    def __init__(self, state: ServerState, context: ListenerContext) -> None:
        super().__init__(
            handler=None,
            hostname=context.config.hostname,
            ident=f"{'LMTP' if context.lmtp else 'ESMTP'} filterd",
            enable_SMTPUTF8=True,
            loop=asyncio.get_running_loop(),
        )
        self.state, self.context = state, context
        self.admission = Admission(state.counts)
        self.secure = False
        self.transaction: OpenTransaction | None = None
        self.replies_sent = 0  # since the last message
        self.waiting_since = self._opened = time.monotonic()
        self._closed_at = math.inf
        self._held: list[str] = []
        self._hung_up = self._greeted_client = False
        self._bad_lines = 0

    @property
    def in_transaction(self) -> bool:
        return self.transaction is not None

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        super().connection_made(transport)
        self._wire = cast(asyncio.Transport, transport)
        self.unread: bytearray = self._reader._buffer  # type: ignore[attr-defined]
        self.state.sessions.add(self)
        self.state.observer.connection_opened()

    def eof_received(self) -> bool | None:
        self._hung_up = True
        return asyncio.StreamReaderProtocol.eof_received(self) and not self.secure

    def connection_lost(self, error: Exception | None) -> None:
        self._hung_up, self.transport = True, None
        asyncio.StreamReaderProtocol.connection_lost(self, None)
        self._closed_at = -math.inf
        self._leave_when_over()

    def client_waits(self) -> bool:
        return not self._hung_up

    def abandon(self) -> None:
        """Drop the transaction, if there is one."""
        if self.transaction:
            self.transaction.abandon()
            self.transaction = None

    async def _handle_client(self) -> None:
        try:
            await self.admission.enter(self.context, self._wire, self._reader)
            await super()._handle_client()
        except Exception as error:
            await self.handle_exception(error)
        finally:
            self.abandon()
            self.close()
            self._handler_coroutine = self._client_connected_cb = None
            # Without these cycles, no garbage collection is needed to free a connection.
            self._smtp_methods.clear()
            self._auth_methods.clear()
            del self._writer
            self.admission.leave()
            self._leave_when_over()

    def _leave_when_over(self) -> None:
        if not self._handler_coroutine and self._closed_at < 0 and self in self.state.sessions:
            self.state.sessions.remove(self)
            self.state.observer.connection_closed()

    def _reset_timeout(self, duration: float | None = None) -> None:
        """The loop calls this as a command begins."""
        self.waiting_since = math.inf

    def check_time(self, now: float) -> None:
        if self.transport is None:
            if now - self._closed_at > _CLOSING_TIME:
                self._wire.abort()  # the client does not read what is left to send
        elif now - self.waiting_since > (_PROXY_TIME if self.admission.awaits_proxy else self.context.idle_time):
            self.refuse(Reply(421, "4.4.2 Idle for too long", Cause.TIMEOUT))
        elif self.waiting_since <= now > self._opened + self.context.session_time:
            self.refuse(Reply(421, "4.4.2 Connected for too long; connect again", Cause.TIMEOUT))

    def say(self, line: str, may_hold: bool = False) -> None:
        """Replies that RFC 2920 lets us hold go out in one write with those to the commands already waiting."""
        self.waiting_since = time.monotonic()
        self.replies_sent += 1
        if may_hold and len(self._held) < _MOST_HELD and b"\n" in self.unread:
            self._held.append(line)
        elif self.transport and not self._wire.is_closing():
            if self._held:
                line, self._held = "\r\n".join([*self._held, line]), []
            self._wire.write(f"{line}\r\n".encode())
            if self.replies_sent > _SPARE_REPLIES or self._paused:  # type: ignore[attr-defined]
                self._stop_a_flood()

    def _stop_a_flood(self) -> None:
        too_many = self.replies_sent > _SPARE_REPLIES + self.context.config.limits.recipients
        if too_many or self._wire.get_write_buffer_size() > 16 * _READ_AHEAD:
            self.state.observer.turned_away(Cause.PROTOCOL, True)
            self._wire.write(b"421 4.7.0 Too many commands\r\n")
            self.close()

    def refuse(self, reply: Reply, recipient: str = "") -> None:
        self.state.observer.turned_away(reply.cause, reply.temporary)
        if reply.cause not in (Cause.PROTOCOL, Cause.SHUTDOWN):
            self.log_refusal(reply, recipient)
        self.say(str(reply))
        if reply.code == 421:
            self.close()

    def dismiss(self, reply: Reply) -> None:
        if self.transport:
            self.refuse(reply)

    def log_refusal(self, reply: Reply, recipient: str = "", message_id: str = "") -> None:
        client, transaction = self.admission.peer.address, self.transaction
        if not transaction:
            return log_refusal(reply, client)
        recipients = [recipient] if recipient else [each.address for each in transaction.recipients]
        self.record(message_id or received.new_id(), transaction, recipients, reply)
        return log_refusal(reply, client, transaction.sender.address, recipients)

    def record(self, message_id: str, transaction: OpenTransaction, recipients: Sequence[str], reply: Reply) -> None:
        self.state.record(Unhandled(message_id, transaction.client, transaction.sender.address, recipients, reply))

    async def push(self, status: Any) -> None:
        """Only the command loop calls this: first to greet, and from then on to complain of a line.

        Its complaints have no enhanced code and may repeat what the client sent, so ours takes their place.
        """
        if not status:  # handle_exception has answered
            return
        if not self._greeted_client:
            self._greeted_client = True
            self.say(status)
            return
        self._bad_lines += 1
        if self._bad_lines > _MOST_BAD_LINES:
            raise Refusal(421, "4.7.0 Too many errors")
        raise Refusal(500, "5.5.2 Command not recognized, or too long")

    async def handle_exception(self, error: Exception) -> str:
        if isinstance(error, Refusal):
            self.refuse(error.reply)
        elif self._hung_up or isinstance(error, asyncio.IncompleteReadError):
            self.close()
        else:
            log.error("a session failed", exc_info=error)
            self.abandon()
            self.refuse(INTERNAL_ERROR._replace(code=421))
        return ""

    async def start_tls(self) -> None:
        assert self.context.tls
        self.say("220 2.0.0 Ready to start TLS")
        self.unread.clear()  # commands sent ahead of the handshake must not pass for encrypted ones (RFC 3207 4.2)
        self.waiting_since = math.inf
        self.secure = True
        try:
            secured = await self.loop.start_tls(
                self._wire,
                self,
                self.context.tls,
                server_side=True,
                ssl_handshake_timeout=min(self.context.idle_time, 30),
            )
        except (OSError, RuntimeError):  # uvloop raises the latter for a connection that has just closed
            secured = None
        if secured and self.transport:
            self.transport = self._wire = self._reader._transport = secured  # type: ignore[attr-defined]
            self._reader._paused = False  # type: ignore[attr-defined]
            self.waiting_since = time.monotonic()
        else:
            self._wire.abort()
            self.connection_lost(None)  # asyncio does not report a loss during the handshake

    def close(self) -> None:
        """End the command loop, once what has been said is sent."""
        if self.transport:
            self.transport, self._hung_up, self._closed_at = None, True, time.monotonic()
            self._wire.close()
