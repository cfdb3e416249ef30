"""Reaching an address from this machine."""

import contextlib
import socket

from filterd.config.transport import Endpoint

ANSWER_SECONDS = 8.0  # longer than the pause with which some servers greet, and shorter than a monitor's patience
UNREACHABLE = (OSError, UnicodeError)  # the latter for a malformed host name

_LOOPBACK = {"0.0.0.0": "127.0.0.1", "::": "::1"}


def reachable_host(endpoint: Endpoint) -> str:
    return _LOOPBACK.get(endpoint.host, endpoint.host)


def connect(endpoint: Endpoint) -> socket.socket:
    if not endpoint.path:
        return socket.create_connection((reachable_host(endpoint), endpoint.port), ANSWER_SECONDS)
    with contextlib.ExitStack() as on_failure:
        connection = on_failure.enter_context(socket.socket(socket.AF_UNIX))
        connection.settimeout(ANSWER_SECONDS)
        connection.connect(str(endpoint.path))
        on_failure.pop_all()
    return connection


def own_address(connection: socket.socket) -> str:
    return "127.0.0.1" if connection.family == socket.AF_UNIX else connection.getsockname()[0]
