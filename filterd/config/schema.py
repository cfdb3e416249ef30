"""The whole of config.yaml."""

import socket
from typing import Annotated, Any, Literal, Self

from pydantic import Field, PlainValidator, TypeAdapter, field_validator, model_validator

from filterd.config.dns import DnsSettings
from filterd.config.feedback import Feedback, Retention
from filterd.config.learning import ModelSettings
from filterd.config.transport import ClientTls, Endpoint, HttpAddress, Limits, Listener, NextHop
from filterd.config.values import (
    Address,
    Domain,
    Duration,
    FilePath,
    Listed,
    Network,
    Score,
    Section,
    Size,
    default,
    matching,
)

_HOST_NAME = matching(r"[A-Za-z0-9_.-]+", "write a host name in ASCII, such as mx.example.org")
_DATABASE_URL = matching(r"postgres(ql)?://.*", "write a postgresql:// URL, or leave the key out to use SQLite")


def _workers(value: Any) -> int | str:
    text = str(value).strip().lower()
    if text == "auto":
        return text
    if not (text.isdecimal() and 1 <= int(text) <= 256):
        raise ValueError("write auto or a number from 1 to 256")
    return int(text)


class Actions(Section):
    tag: Score = 5
    divert: Score | None = None
    divert_to: str = "quarantine"
    reject: Score | None = None
    subject_tag: (
        Annotated[str, matching(r"[ -~]{1,40}", 'write up to 40 ASCII characters in quotes, such as "[SPAM]"')] | None
    ) = None

    @field_validator("divert_to")
    @classmethod
    def _quarantine_or_address(cls, value: str) -> str:
        if value.strip().lower() == "quarantine":
            return "quarantine"
        try:
            return TypeAdapter[str](Address).validate_python(value)
        except ValueError:
            raise ValueError("write quarantine, or an address such as junk@example.org") from None

    @model_validator(mode="after")
    def _in_order(self) -> Self:
        scores = [score for score in (self.tag, self.divert, self.reject) if score is not None]
        if scores != sorted(scores):
            raise ValueError("the scores must not fall from tag to divert to reject; raise the later one")
        return self


class Config(Section):
    hostname: Annotated[str, _HOST_NAME, Field(default_factory=socket.gethostname)]
    listeners: Annotated[tuple[Listener, ...], Field(min_length=1)] = default([{"url": "smtp://127.0.0.1:10025"}])
    next_hop: NextHop = default("maildir:state/Maildir")
    next_hop_tls: ClientTls | None = None
    domains: Annotated[tuple[Domain, ...], Listed] = ()
    trusted_networks: Annotated[tuple[Network, ...], Listed] = default(["127.0.0.0/8", "::1"])
    http: HttpAddress = default("127.0.0.1:9825")
    state_dir: FilePath = default("state")
    database: Annotated[str, _DATABASE_URL] | None = None
    rules_dir: FilePath | None = None
    workers: Annotated[int | Literal["auto"], PlainValidator(_workers)] = "auto"
    max_message_size: Size = default("100MiB")
    authserv_ids: Annotated[tuple[Domain, ...], Listed] = ()
    actions: Actions = default({})
    limits: Limits = default({})
    dns: DnsSettings = default({})
    model: ModelSettings = default({})
    retrain_every: Duration | None = None
    feedback: Feedback = default({})
    retention: Retention = default({})

    def next_hop_of(self, listener: Listener) -> tuple[Endpoint, ClientTls | None]:
        if listener.next_hop:
            return listener.next_hop, listener.next_hop_tls
        return self.next_hop, self.next_hop_tls

    @model_validator(mode="after")
    def _routes_are_safe(self) -> Self:
        urls = [listener.url for listener in self.listeners]
        sockets = [(url.host, url.port, url.path) for url in urls]
        if (self.http.host, self.http.port, None) in sockets:
            raise ValueError(f"http: {self.http.address} is a listener's address too; give it its own port")
        for listener in self.listeners:
            url, (hop, _) = listener.url, self.next_hop_of(listener)
            if sockets.count((url.host, url.port, url.path)) > 1:
                raise ValueError(f"listeners: {url} is there twice; give each its own address")
            if (hop.host, hop.port, hop.path) in sockets:
                raise ValueError(f"next_hop: {hop} is one of the listeners, so mail would loop; name another server")
            if listener.role == "inbound" and not self.domains and not url.is_local:
                raise ValueError(f"domains: {url} is open to other machines, so list the recipient domains it serves")
            if listener.role == "outbound" and not listener.next_hop and hop.protocol != "smtp":
                raise ValueError(
                    f"listeners: the outbound {url} needs its own next_hop, an SMTP server that sends mail"
                )
        return self
