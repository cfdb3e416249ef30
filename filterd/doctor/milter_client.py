"""The mail server's side of the milter protocol, as far as one test message needs it."""

import socket
import struct
from typing import BinaryIO

from filterd.doctor.sockets import own_address
from filterd.frontends.milter.packets import LENGTH, LONGEST_PACKET, VERSION, Actions, Options, Steps, packet

# No step may go unanswered, so that each packet has its reply.
_OFFER = struct.pack(">III", VERSION, sum(Actions), Steps.LEADING_SPACE)
_LAST_WORDS = {b"c": "250 Accepted", b"d": "250 Discarded"}


def greet(connection: socket.socket) -> None:
    with connection.makefile("rb") as stream:
        connection.sendall(packet(b"O", _OFFER))
        if packet(*_read_packet(stream)) != Options(_OFFER).answer:
            raise ConnectionError("another milter answers there")


def send(connection: socket.socket, own_name: str, recipient: str, content: bytes) -> str:
    """What the mail server would tell its client."""
    greet(connection)
    head, _, body = content.partition(b"\r\n\r\n")
    name, address = own_name.encode(), own_address(connection).encode()
    steps = [
        packet(b"C", b"%s\0%s\0\0%s\0" % (name, b"6" if b":" in address else b"4", address)),
        packet(b"H", name + b"\0"),
        packet(b"M", b"<>\0"),
        packet(b"R", b"<%s>\0" % recipient.encode()),
        *(packet(b"L", line.replace(b":", b"\0", 1) + b"\0") for line in head.split(b"\r\n")),
        packet(b"N"),
        packet(b"B", body),
        packet(b"E"),
    ]
    with connection.makefile("rb") as stream:
        for step in steps:
            connection.sendall(step)
            letter, data = _read_packet(stream)
            while letter not in (b"y", *_LAST_WORDS):  # changes to the headers and the recipients
                letter, data = _read_packet(stream)
            if letter == b"y":
                return data.rstrip(b"\0").decode(errors="replace")
    return _LAST_WORDS[letter]


def _read_packet(stream: BinaryIO) -> tuple[bytes, bytes]:
    if len(start := stream.read(LENGTH.size)) < LENGTH.size:
        raise ConnectionError("it closed the connection")
    if not 0 < (length := LENGTH.unpack(start)[0]) <= LONGEST_PACKET:
        raise ConnectionError("what answers there is no milter")
    data = stream.read(length)
    return data[:1], data[1:]
