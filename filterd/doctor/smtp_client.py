"""One short SMTP or LMTP session, held by the client that carries real mail."""

import asyncio
import socket
import ssl
from typing import Any, NamedTuple

from filterd.config import Config
from filterd.config.transport import Listener
from filterd.delivery.connection import ClientConnection, ServerAddress, WireReply
from filterd.delivery.content import stuffed
from filterd.doctor.sockets import own_address


class Session(NamedTuple):
    greeting: str
    certificate: dict[str, Any] | None
    reply: str  # to the message, or the refusal that came before it


class _Client(ClientConnection):
    """Raises where the pool's client logs, since the cause is what the operator needs."""

    async def converse(
        self, connection: socket.socket, address: ServerAddress, recipient: str, content: bytes
    ) -> Session:
        await asyncio.get_running_loop().create_connection(lambda: self, sock=connection)
        (greeting,) = await self.pending
        await self._greet(address)
        certificate = self._transport.get_extra_info("peercert") if self._transport else None
        reply = await self._send(recipient, content) if content else None
        return Session(greeting.text, certificate, f"{reply.code} {reply.text}" if reply else "")

    async def _send(self, recipient: str, content: bytes) -> WireReply:
        # The null sender, so that nobody can get a bounce.
        mail = "MAIL FROM:<>" if recipient.isascii() else "MAIL FROM:<> SMTPUTF8"
        commands = [f"{command}\r\n".encode() for command in (mail, f"RCPT TO:<{recipient}>", "DATA")]
        for step in (*commands, stuffed(content, starts_line=True) + b".\r\n"):
            (reply,) = await self.ask(step)
            if not reply.code:
                raise ConnectionError(f"it {reply.text}")
            if reply.code >= 400:
                break
        return reply


def converse(connection: socket.socket, address: ServerAddress, recipient: str = "", content: bytes = b"") -> Session:
    """Without content, it only greets. The whole session gets the connection's time-out."""
    seconds = connection.gettimeout()

    async def session() -> Session:
        client = _Client()
        try:
            return await asyncio.wait_for(client.converse(connection, address, recipient, content), seconds)
        finally:
            client.quit()

    return asyncio.run(session())


def converse_with_listener(
    connection: socket.socket, config: Config, listener: Listener, recipient: str = "", content: bytes = b""
) -> Session:
    if listener.proxy_protocol:
        own = own_address(connection)
        connection.sendall(f"PROXY TCP{6 if ':' in own else 4} {own} {own} 1024 25\r\n".encode())
    context = None
    if listener.tls:
        # Whoever issued it and for whatever name, the certificate must be the configured one, and still valid.
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        context.load_verify_locations(listener.tls.certificate)
        context.check_hostname, context.verify_flags = False, ssl.VERIFY_X509_PARTIAL_CHAIN
    return converse(connection, ServerAddress(listener.url, config.hostname, context, "localhost"), recipient, content)
