"""The whole of config.yaml."""

import socket
from functools import cached_property, lru_cache, reduce
from ipaddress import IPv4Network, IPv6Network, ip_address
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import Field, PlainValidator, model_validator

from filterd.config.digest import Digest
from filterd.config.dns import DnsSettings
from filterd.config.feedback import Feedback, Retention
from filterd.config.learning import ModelSettings
from filterd.config.outgoing import Outgoing
from filterd.config.policy import Actions, Policies
from filterd.config.transport import ClientTls, Endpoint, HttpAddress, Limits, Listener, NextHop, NextHopSettings
from filterd.config.values import (
    Domain,
    Duration,
    FilePath,
    Listed,
    Network,
    People,
    Section,
    Size,
    default,
    matching,
)
from filterd.mail.addresses import domain_of, user_key

_HOST_NAME = matching(r"[A-Za-z0-9_.-]+", "write a host name in ASCII, such as mx.example.org")
_DATABASE_URL = matching(r"postgres(ql)?://.*", "write a postgresql:// URL, or leave the key out to use SQLite")


def _workers(value: Any) -> int | str:
    text = str(value).strip().lower()
    if text == "auto":
        return text
    if not (text.isdecimal() and 1 <= int(text) <= 256):
        raise ValueError("write auto or a number from 1 to 256")
    return int(text)


@lru_cache(maxsize=1024)
def _is_within(address: str, networks: tuple[IPv4Network | IPv6Network, ...]) -> bool:
    return any(ip_address(address) in network for network in networks)


class Config(Section):
    null_is_a_value: ClassVar[tuple[str, ...]] = ("retrain_every",)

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
    forwarders: Annotated[tuple[Domain, ...], Listed] = ()
    people: People = ()
    compare: bool = False
    actions: Actions = default({})
    policies: Policies = default({})
    digest: Digest = default({})
    outgoing: Outgoing = default({})
    limits: Limits = default({})
    dns: DnsSettings = default({})
    model: ModelSettings = default({})
    retrain_every: Duration | None = default("1d")
    feedback: Feedback = default({})
    retention: Retention = default({})

    def trusts(self, address: str) -> bool:
        return bool(address) and _is_within(address, self.trusted_networks)

    @property
    def web_addresses(self) -> list[Endpoint]:
        """The console's, and the users' pages' if they have one."""
        return [self.http, self.digest.http] if self.digest.http else [self.http]

    def actions_for(self, recipient: str) -> Actions:
        """The site's, then those of the recipient's domain, then the recipient's own."""
        keys = self._policy_keys(recipient)
        return self._merged_actions[keys[-1]] if keys else self.actions

    @cached_property
    def _merged_actions(self) -> dict[str, Actions]:
        return {
            key: reduce(
                lambda wider, each: self.policies[each].actions.over(wider), self._policy_keys(key), self.actions
            )
            for key in self.policies
        }

    def _policy_keys(self, recipient: str) -> list[str]:
        """Widest first."""
        return [key for key in (domain_of(recipient), user_key(recipient)) if key in self.policies]

    def next_hop_of(self, listener: Listener | None, recipient: str = "") -> NextHopSettings:
        """The recipient's own, or else the listener's, or else the site's. Outgoing mail follows no policy."""
        keys = () if listener and listener.role == "outbound" else self._policy_keys(recipient)
        for owner in (*(self.policies[key] for key in reversed(keys)), listener):
            if owner and owner.next_hop:
                return NextHopSettings(owner.next_hop, owner.next_hop_tls)
        return NextHopSettings(self.next_hop, self.next_hop_tls)

    def next_hops_of(self, listener: Listener) -> set[NextHopSettings]:
        return {self.next_hop_of(listener, recipient) for recipient in ("", *self.policies)}

    def can_divert(self, listener: Listener, recipient: str) -> bool:
        """Behind a milter, the built-in Maildir is nobody's mailbox, so mail released to it would be lost."""
        if listener.url.protocol != "milter":
            return listener.is_proxy
        holds = self.actions_for(recipient).divert_to == "quarantine"
        return not holds or self.next_hop_of(listener, recipient).endpoint.protocol != "maildir"

    @model_validator(mode="after")
    def _routes_are_safe(self) -> Self:
        urls = [listener.url for listener in self.listeners]
        sockets = [(url.host, url.port, url.path) for url in urls]
        for key, web in zip(("http", "digest.http"), self.web_addresses, strict=False):
            if (web.host, web.port, None) in sockets:
                raise ValueError(f"{key}: {web.address} is a listener's address too; give it its own port")
        if self.digest.http and self.digest.http.port == self.http.port:
            raise ValueError(f"digest.http: port {self.http.port} is the console's; give the users' pages their own")
        for listener in self.listeners:
            url = listener.url
            if sockets.count((url.host, url.port, url.path)) > 1:
                raise ValueError(f"listeners: {url} is there twice; give each its own address")
            for hop, _ in self.next_hops_of(listener):
                if (hop.host, hop.port, hop.path) in sockets:
                    raise ValueError(
                        f"next_hop: {hop} is one of the listeners, so mail would loop; name another server"
                    )
            if self.outgoing.hold is not None and (url.protocol == "milter" or listener.role == "outbound"):
                self._check_holding_outgoing(listener)
            if listener.is_proxy:
                self._check_proxy(listener)
            elif url.protocol == "milter" and listener.role == "inbound":
                self._check_milter(listener)
        return self

    @model_validator(mode="after")
    def _comparing_changes_nothing(self) -> Self:
        if not self.compare:
            return self
        if self.outgoing.hold is not None or self.outgoing.recipients_per_hour:
            raise ValueError("compare: outgoing.hold and outgoing.recipients_per_hour would stop mail; leave them out")
        if any(listener.url.protocol == "spamd" for listener in self.listeners):
            raise ValueError("compare: a spamd listener must give a verdict; use a milter, SMTP or LMTP")
        return self

    def _check_proxy(self, listener: Listener) -> None:
        url = listener.url
        # Without domains only trusted_networks are served, which must then be some other machines, but not all.
        others = [network for network in self.trusted_networks if not network.is_loopback]
        has_clients = url.is_local or (others and all(network.prefixlen for network in others))
        if listener.role == "inbound" and not self.domains and not has_clients:
            raise ValueError(
                f"domains: {url} is open to other machines, so list the recipient domains it serves, "
                "or list the mail servers that use it in trusted_networks"
            )
        if listener.role == "outbound" and not listener.next_hop and self.next_hop.protocol != "smtp":
            raise ValueError(f"listeners: the outbound {url} needs its own next_hop, an SMTP server that sends mail")

    def _check_holding_outgoing(self, listener: Listener) -> None:
        if self.next_hop_of(listener).endpoint.protocol != "smtp":
            raise ValueError(
                f"next_hop: outgoing mail that {listener.url} holds must be released to a server that sends mail; "
                "name an SMTP port that does not call filterd, or leave out outgoing.hold"
            )

    def _check_milter(self, listener: Listener) -> None:
        for recipient in ("", *self.policies):
            if self.actions_for(recipient).divert is not None and not self.can_divert(listener, recipient):
                raise ValueError(
                    f"next_hop: mail that {listener.url} holds must be released to a mail server; "
                    "name an SMTP or LMTP port that does not call the milter, or leave out actions.divert"
                )
