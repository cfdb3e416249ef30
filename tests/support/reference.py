"""Slow and obvious versions of the SMTP parsers, for the property tests and the fuzzers to compare against."""

import re


def decode_data(wire):
    """The content and whatever follows it; None if the data has not ended."""
    lines = wire.split(b"\r\n")
    if b"." not in lines[:-1]:
        return None
    end = lines.index(b".")
    cleaned = (line.removeprefix(b".").replace(b"\r", b" ").replace(b"\n", b"\r\n") for line in lines[:end])
    return b"".join(line + b"\r\n" for line in cleaned), b"\r\n".join(lines[end + 1 :])


def split_path(command):
    """The address and the parameters of a MAIL or RCPT command, as a strict server reads them."""
    assert not re.search(r"[\x00-\x1f\x7f]", command)
    rest, quoted, position = command.partition("<")[2], False, 0
    while quoted or rest[position] != ">":
        quoted ^= rest[position] == '"'
        position += 2 if rest[position] == "\\" else 1
    return rest[:position], [word for word in rest[position + 1 :].split(" ") if word]
