"""spamc's side of the spamd protocol."""

import socket

from filterd.frontends.spamd.wire import LONGEST_HEAD, PONG


def greet(connection: socket.socket) -> None:
    if (line := _ask(connection, b"PING SPAMC/1.5\r\n\r\n")) != PONG.decode().strip():
        raise ConnectionError(f"it answered {line}")


def send(connection: socket.socket, recipient: str, content: bytes) -> str:
    """The outcome, in the form of an SMTP reply."""
    head = f"CHECK SPAMC/1.5\r\nUser: {recipient}\r\nContent-length: {len(content)}\r\n\r\n"
    line = _ask(connection, head.encode() + content)
    return "250 Answered" if line.endswith(" 0 EX_OK") else f"451 {line}"


def _ask(connection: socket.socket, request: bytes) -> str:
    connection.sendall(request)
    with connection.makefile("rb") as stream:
        if not (line := stream.readline(LONGEST_HEAD)):
            raise ConnectionError("it closed the connection")
    return line.decode(errors="replace").strip()
