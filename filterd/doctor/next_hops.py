"""Whether the servers that filterd hands mail to answer."""

import ssl
from collections.abc import Iterator

from filterd.config import Config
from filterd.config.transport import NextHopSettings
from filterd.delivery.connection import ServerAddress
from filterd.delivery.tls import client_context
from filterd.doctor import smtp_client
from filterd.doctor.result import CheckResult, cause_of
from filterd.doctor.sockets import UNREACHABLE, connect


def used_next_hops(config: Config) -> dict[NextHopSettings, bool]:
    """Each with whether mail flows through it. Behind a milter only released mail does, and behind spamd none."""
    used: dict[NextHopSettings, bool] = {}
    for listener in config.listeners:
        for hop in sorted(config.next_hops_of(listener), key=str):
            if listener.is_proxy or (listener.url.protocol == "milter" and hop.endpoint.protocol != "maildir"):
                used[hop] = used.get(hop, False) or listener.is_proxy
    return used


def check_next_hop(config: Config, hop: NextHopSettings, carries_mail: bool) -> Iterator[CheckResult]:
    endpoint, tls = hop
    server_name = (tls and tls.server_name) or endpoint.host or "localhost"
    try:
        with connect(endpoint) as connection:
            smtp_client.converse(connection, ServerAddress(endpoint, config.hostname, client_context(tls), server_name))
    except UNREACHABLE as error:
        remedy = "start that server, or correct next_hop"
        if isinstance(error, ssl.SSLError) or "STARTTLS" in str(error):
            remedy = "give that server a valid certificate, or correct ca_file and server_name in next_hop_tls"
        effect = "mail is deferred" if carries_mail else "held mail cannot be released"
        detail = f"{endpoint}: {cause_of(error)}, so {effect}"
        yield CheckResult("next hop", "failed" if carries_mail else "warning", detail, remedy)
    else:
        yield CheckResult("next hop", "ok", f"{endpoint} answers" + " over TLS" * bool(tls))
