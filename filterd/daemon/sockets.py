"""The listening sockets. The supervisor holds them, so connections queue while a worker is replaced."""

import contextlib
import os
import socket

from filterd.config import Config
from filterd.config.transport import Endpoint, Listener
from filterd.frontends.sockets import bind

_Place = tuple[str, int, object]


class Sockets:
    def __init__(self) -> None:
        self._open: dict[_Place, tuple[Endpoint, socket.socket]] = {}

    def __getitem__(self, endpoint: Endpoint) -> socket.socket:
        return self._open[_place(endpoint)][1]

    def all_but(self, kept: list[socket.socket]) -> list[socket.socket]:
        return [each for _, each in self._open.values() if each not in kept]

    def match(self, config: Config) -> None:
        """Open what `config` needs and close the rest; on failure, leave all as it was."""
        web = [Listener.model_construct(url=address) for address in config.web_addresses]
        wanted = {_place(each.url): each for each in (*config.listeners, *web)}
        before = set(self._open)
        try:
            for place, listener in wanted.items():
                if place not in before:
                    self._open[place] = listener.url, bind(listener)
                elif listener.url.path:
                    os.chmod(listener.url.path, int(listener.socket_mode, 8))
        except Exception:
            self._close(set(self._open) - before)
            raise
        self._close(before - wanted.keys())

    def close(self, keep: Endpoint | None = None) -> None:
        self._close(set(self._open) - {keep and _place(keep)})

    def _close(self, places: set[_Place]) -> None:
        for place in places:
            endpoint, listening = self._open.pop(place)
            listening.close()
            if endpoint.path:
                with contextlib.suppress(OSError):
                    endpoint.path.unlink()


def _place(endpoint: Endpoint) -> _Place:
    return endpoint.host, endpoint.port, endpoint.path
