"""Both ends of the wire, sharing no code with filterd: a lock-step client and a scriptable, recording server."""

import contextlib
import itertools
import os
import random
import re
import socket
import socketserver
import ssl
import threading
import time
from dataclasses import dataclass
from pathlib import Path

import trustme

EXTENSIONS = ("PIPELINING", "SIZE 104857600", "8BITMIME", "SMTPUTF8", "DSN", "ENHANCEDSTATUSCODES")
HANG_UP = b""

# A port may stay unbound for long after it is handed out. So these lie below the range from which the kernel gives
# ports to other sockets, and each of the parallel test runners has its own.
_RUNNER = int(os.environ.get("PYTEST_XDIST_WORKER", "gw0").removeprefix("gw"))
_OWN_PORTS = range(12_000 + _RUNNER, 32_768, int(os.environ.get("PYTEST_XDIST_WORKER_COUNT", "1")))
_ports = itertools.cycle(random.Random().sample(_OWN_PORTS, len(_OWN_PORTS)))


def free_port():
    for port in itertools.islice(_ports, len(_OWN_PORTS)):
        with socket.socket() as probe, contextlib.suppress(OSError):
            probe.bind(("127.0.0.1", port))
            return port
    raise OSError("no port is free")


def wait_for(condition, seconds=20):
    """The first true value of `condition()`."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.02)
    return value


def message(body="See you at ten.\n", subject="Tomorrow", sender="ann@example.net", to="bob@example.org", headers=""):
    """A small message with CRLF line ends. `headers` go first, each with its line end."""
    head = f"{headers}From: <{sender}>\nTo: <{to}>\nSubject: {subject}\nDate: Mon, 4 Jan 2027 09:00:00 +0000\n\n"
    return re.sub(rb"\r?\n", b"\r\n", head.encode() + _bytes(body))


def stuffed(content):
    return re.sub(rb"(?m)^\.", b"..", content) + b".\r\n"


def certificate(folder, name="localhost"):
    """A chain for `name` and 127.0.0.1, which serves as its own CA file, and its key."""
    pem, key = Path(folder) / f"{name}.pem", Path(folder) / f"{name}.key"
    authority = trustme.CA()
    issued = authority.issue_cert(name, "127.0.0.1")
    pem.write_bytes(issued.cert_chain_pems[0].bytes() + authority.cert_pem.bytes())
    key.write_bytes(issued.private_key_pem.bytes())
    return pem, key


def _bytes(text):
    return text.encode("utf-8", "surrogateescape") if isinstance(text, str) else text


class Client:
    """Methods return reply codes; `text` is the last reply in full. `address` is a port or a Unix socket's path."""

    def __init__(self, address, hello="EHLO", source="127.0.0.1", prelude=b"", timeout=30):
        if isinstance(address, int):
            self.socket = socket.create_connection(("127.0.0.1", address), timeout, (source, 0))
            self.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        else:
            self.socket = socket.socket(socket.AF_UNIX)
            self.socket.settimeout(timeout)
            self.socket.connect(str(address))
        self._lines = self.socket.makefile("rb")
        self._hello = f"{hello} client.example.net"
        if prelude:
            self.write(prelude)
        self.greeting = self.reply()
        if hello and self.greeting == 220:
            self.say(self._hello)
        self.extensions = self.text

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.close()

    def close(self):
        self._lines.close()
        self.socket.close()

    def write(self, data):
        self.socket.sendall(_bytes(data))

    def reply(self):
        self.text = ""
        while line := self._lines.readline():
            self.text += line.decode()
            if line[3:4] != b"-":
                return int(line[:3])
        raise ConnectionError("the server closed the connection")

    def say(self, command):
        self.write(_bytes(command) + b"\r\n")
        return self.reply()

    def is_closed_by_server(self):
        with contextlib.suppress(ConnectionResetError):
            return self._lines.readline() == b""
        return True

    def starttls(self, ca_file):
        assert self.say("STARTTLS") == 220, self.text
        self.handshake(ca_file)
        self.say(self._hello)
        self.extensions = self.text

    def handshake(self, ca_file):
        self._lines.close()
        self.socket = ssl.create_default_context(cafile=ca_file).wrap_socket(self.socket, server_hostname="127.0.0.1")
        self._lines = self.socket.makefile("rb")

    def envelope(self, sender="ann@example.net", recipients=("bob@example.org",)):
        """Returns the first refusal, after resetting; else 250."""
        for command in [b"MAIL FROM:<%s>" % _bytes(sender), *(b"RCPT TO:<%s>" % _bytes(to) for to in recipients)]:
            if (code := self.say(command)) >= 400:
                if code != 421:
                    refusal = self.text
                    self.say("RSET")
                    self.text = refusal
                return code
        return 250

    def data(self, content):
        if (code := self.say("DATA")) != 354:
            return code
        self.write(stuffed(content))
        return self.reply()

    def send(self, content, sender="ann@example.net", recipients=("bob@example.org",)):
        """Returns the first refusal, or the reply to the data."""
        code = self.envelope(sender, recipients)
        return code if code != 250 else self.data(content)

    def send_lmtp(self, content, sender="ann@example.net", recipients=("bob@example.org",)):
        """Returns a code for each recipient, all of whom must be accepted. Connect with hello="LHLO"."""
        assert self.envelope(sender, recipients) == 250, self.text
        return [self.data(content), *(self.reply() for _ in recipients[1:])]


@dataclass
class Delivery:
    sender: str
    recipients: list[str]  # those who got it
    content: bytes
    commands: list[bytes]  # from XFORWARD to DATA, without line ends
    secure: bool


class Sink:
    """A next hop.

    `script` maps the start of a command to the reply to give instead of the usual one: bytes, HANG_UP, or a function
    that returns one of these or None. The key b"greeting" is for the greeting, b"." for the end of the data and, with
    LMTP, b".ADDRESS" for one recipient's reply to it. `tls` is a certificate and its key.
    """

    def __init__(self, lmtp=False, path=None, extensions=EXTENSIONS, tls=None, port=0):
        self.lmtp, self.extensions, self.script = lmtp, list(extensions), {}
        self.received, self.commands, self.open, self.connections = [], [], set(), 0
        self.tls = tls and ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        if tls:
            self.tls.load_cert_chain(*tls)
        self._server = (_UnixServer if path else _TcpServer)(str(path) if path else ("127.0.0.1", port), _Dialogue)
        self._server.sink = self
        self.port = None if path else self._server.server_address[1]
        scheme = "lmtp" if lmtp else "smtp"
        self.url = f"{scheme}+unix://{path}" if path else f"{scheme}://127.0.0.1:{self.port}"
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.close()

    def close(self):
        self._server.shutdown()
        self._server.server_close()
        self.drop_connections()

    def drop_connections(self):
        for dialogue in list(self.open):
            with contextlib.suppress(OSError):
                dialogue.request.shutdown(socket.SHUT_RDWR)

    def scripted(self, command, usual):
        reply = next((reply for start, reply in list(self.script.items()) if command.startswith(start)), None)
        reply = reply() if callable(reply) else reply
        return usual if reply is None else reply


class _TcpServer(socketserver.ThreadingTCPServer):
    allow_reuse_address = daemon_threads = True
    request_queue_size = 512


class _UnixServer(socketserver.ThreadingUnixStreamServer):
    daemon_threads = True


class _Dialogue(socketserver.BaseRequestHandler):
    def handle(self):
        self.sink, self.lines, self.secure = self.server.sink, self.request.makefile("rb"), False
        if self.request.family != socket.AF_UNIX:
            self.request.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self.sink.connections += 1
        self.sink.open.add(self)
        self.reset()
        with contextlib.suppress(OSError):  # clients that vanish are part of the tests
            self.answer(b"greeting", b"220 sink.example.org ready")
            while (line := self.lines.readline()) and not line.startswith(b"QUIT"):
                self.obey(line.removesuffix(b"\r\n"))
            self.request.sendall(b"221 2.0.0 Bye\r\n")
        self.sink.open.discard(self)
        self.lines.close()
        if self.secure:
            self.request.close()

    def reset(self):
        self.sender, self.recipients, self.commands = None, [], []

    def write(self, reply):
        if reply == HANG_UP:
            raise ConnectionAbortedError
        self.request.sendall(reply + b"\r\n")

    def answer(self, command, usual):
        self.write(reply := self.sink.scripted(command, usual))
        return reply[:1] in b"23"

    def obey(self, line):
        self.sink.commands.append(line)
        self.commands.append(line)
        verb = line.partition(b" ")[0].upper()
        path = re.match(rb'[^<]*<((?:"(?:[^"\\]|\\.)*"|[^>])*)>', line)
        address = path and path[1].decode("utf-8", "surrogateescape")
        if verb == (b"LHLO" if self.sink.lmtp else b"EHLO"):
            offers = ["sink.example.org", *self.sink.extensions, *["STARTTLS"] * bool(self.sink.tls)]
            self.answer(line, "".join(f"250-{offer}\r\n" for offer in offers).encode() + b"250 HELP")
            self.reset()
        elif verb == b"STARTTLS" and self.sink.tls:
            if self.answer(line, b"220 2.0.0 Go ahead"):
                self.request = self.sink.tls.wrap_socket(self.request, server_side=True)
                self.lines, self.secure = self.request.makefile("rb"), True
        elif verb == b"MAIL" and self.sender is None:
            self.sender = address if self.answer(line, b"250 2.1.0 Ok") else None
        elif verb == b"RCPT" and self.sender is not None:
            self.recipients += [address] * self.answer(line, b"250 2.1.5 Ok")
        elif verb == b"DATA" and self.recipients:
            if self.answer(line, b"354 Go ahead"):
                self.deliver(self.read_data())
        elif verb == b"BDAT" and self.recipients:
            content = self.lines.read(size := int(line.split()[1]))
            if len(content) == size:
                self.deliver(content)
        elif verb in (b"RSET", b"HELO"):
            self.answer(line, b"250 2.0.0 Ok")
            self.reset()
        else:
            self.answer(line, b"250 2.0.0 Ok" if verb == b"XFORWARD" else b"503 5.5.1 Not now")

    def read_data(self):
        """As lax as Dovecot: a dot after a bare LF ends the data too."""
        lines = []
        while (line := self.lines.readline()) not in (b".\r\n", b".\n"):
            if not line:
                raise ConnectionAbortedError
            lines.append(line.removeprefix(b"."))
        return b"".join(lines)

    def deliver(self, content):
        groups = [[recipient] for recipient in self.recipients] if self.sink.lmtp else [self.recipients]
        replies = [self.sink.scripted(b"." + _bytes(group[0]), b"250 2.0.0 Queued") for group in groups]
        served = [to for group, reply in zip(groups, replies, strict=True) if reply.startswith(b"2") for to in group]
        if served:
            self.sink.received.append(Delivery(self.sender, served, content, self.commands, self.secure))
        self.reset()
        for reply in replies:
            self.write(reply)
