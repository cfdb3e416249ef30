"""Whether filterd answers on a listener."""

import socket
import ssl
import time
from collections.abc import Iterator
from typing import Any

from filterd.config import Config
from filterd.config.times import local_time
from filterd.config.transport import Listener
from filterd.doctor import milter_client, smtp_client, spamd_client
from filterd.doctor.result import CheckResult, cause_of
from filterd.doctor.sockets import UNREACHABLE, connect, own_address
from filterd.frontends.listener import ListenerContext

START_IT = "start filterd and read its log; if it is running, reload it, or name its configuration with -c"
_RENEW = "renew the certificate, and reload filterd"
_RENEWAL_SECONDS = 14 * 86400


def check_listener(config: Config, listener: Listener) -> Iterator[CheckResult]:
    url = listener.url
    try:
        with connect(url) as connection:
            if not is_served(config, listener, connection):
                yield _turned_away(config, listener, own_address(connection))
                return
            certificate = _greet(config, listener, connection)
    except ssl.SSLCertVerificationError as error:
        detail = f"{url} shows an expired certificate, or not the configured one: {cause_of(error)}"
        yield CheckResult("listener", "failed", detail, _RENEW)
    except PermissionError:
        remedy = "run this as root, or as a user whom the listener's socket_mode admits"
        yield CheckResult("listener", "failed", f"{url} is closed to this user", remedy)
    except UNREACHABLE as error:
        yield CheckResult("listener", "failed", f"{url}: {cause_of(error)}", START_IT)
    else:
        yield CheckResult("listener", "ok", f"{url} answers" + " over TLS" * bool(certificate))
        if certificate and (ends := _near_end(certificate)):
            yield CheckResult("listener", "warning", f"the certificate of {url} expires at {local_time(ends)}", _RENEW)


def is_served(config: Config, listener: Listener, connection: socket.socket) -> bool:
    """Whether the settings admit this connection. A site may well trust its mail servers alone."""
    is_public = ListenerContext(config, listener, {}).public
    if config.trusts(own_address(connection)):
        return True
    if listener.url.path:
        return is_public or not listener.proxy_protocol
    return is_public and not listener.proxy_protocol


def _turned_away(config: Config, listener: Listener, address: str) -> CheckResult:
    url, remedy = listener.url, f"add {address} to trusted_networks"
    if url.is_local and not url.path and not any(network.is_loopback for network in config.trusted_networks):
        return CheckResult("listener", "failed", f"only this machine can reach {url}, and it is not trusted", remedy)
    detail = f"{url} takes connections, but does not serve this machine"
    return CheckResult("listener", "note", detail, f"to test it in full, {remedy}")


def _greet(config: Config, listener: Listener, connection: socket.socket) -> dict[str, Any] | None:
    """Returns the certificate, if there is one."""
    if not listener.is_proxy:
        (milter_client if listener.url.protocol == "milter" else spamd_client).greet(connection)
        return None
    session = smtp_client.converse_with_listener(connection, config, listener)
    if not session.greeting.endswith("MTP filterd"):
        raise ConnectionError(f"another program answers there, with {session.greeting}")
    return session.certificate


def _near_end(certificate: dict[str, Any]) -> float | None:
    """A certificate that lasts only days is not late until its last fifth."""
    starts, ends = (ssl.cert_time_to_seconds(certificate[name]) for name in ("notBefore", "notAfter"))
    return ends if ends - time.time() < min(_RENEWAL_SECONDS, (ends - starts) / 5) else None
