"""A client for each front end. Each can stop between the envelope and the content."""

import contextlib
import socket
from typing import NamedTuple

from tests.support.milter import MailServer
from tests.support.wire import Client, stuffed


class Answer(NamedTuple):
    code: int  # as SMTP would give it
    returned: bytes = b""  # the message, where it stays with the client


class Smtp:
    prepared = staticmethod(stuffed)

    def __init__(self, port):
        self._client = Client(port, timeout=120)
        self.close = self._client.close

    def begin(self):
        self._code = self._client.envelope()

    def finish(self, prepared):
        if (code := self._client.say("DATA") if self._code == 250 else self._code) != 354:
            return Answer(code)
        self._client.write(prepared)
        return Answer(self._client.reply())


class Milter:
    prepared = bytes

    def __init__(self, port):
        self._server = MailServer(port)
        self.close = self._server.__exit__

    def begin(self):
        self._server.begin()

    def finish(self, prepared):
        edited = self._server.finish(prepared)
        if edited.reply == "accept":
            return Answer(250, edited.content)
        return Answer(250 if edited.reply == "discard" else int(edited.reply[:3]))


class Spamd:
    """The protocol takes a connection for each message."""

    prepared = bytes

    def __init__(self, port):
        self._port, self._socket = port, None

    def begin(self):
        self._socket = socket.create_connection(("127.0.0.1", self._port), 120)
        self._socket.sendall(b"PROCESS SPAMC/1.5\r\n")

    def finish(self, prepared):
        with self._socket, self._socket.makefile("rb") as stream:
            self._socket.sendall(b"Content-length: %d\r\n\r\n" % len(prepared))
            self._socket.sendall(prepared)
            head, _, returned = stream.read().partition(b"\r\n\r\n")
        is_whole = head.split()[1:2] == [b"0"] and b"Content-length: %d" % len(returned) in head.split(b"\r\n")
        return Answer(250, returned) if is_whole else Answer(451)

    def close(self):
        if self._socket:
            self._socket.close()


CLIENTS = {"smtp": Smtp, "milter": Milter, "spamd": Spamd}


@contextlib.contextmanager
def sender(protocol, port):
    """Yields a function that sends one message, which must be accepted."""

    def send(content):
        client.begin()
        assert client.finish(client.prepared(content)).code == 250

    with contextlib.closing(CLIENTS[protocol](port)) as client:
        yield send
