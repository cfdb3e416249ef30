"""Settings for SPF, DKIM, DMARC and block lists. Without a resolver, nothing is looked up."""

import ipaddress
import re
from typing import Annotated, Any, Self

from pydantic import PlainSerializer, PlainValidator, model_validator

from filterd.config.transport import Endpoint
from filterd.config.values import Domain, Duration, Listed, Section, default


def _resolver(value: Any) -> Endpoint:
    text = str(value).strip()
    parts = re.fullmatch(r"\[(.+)\](?::(\d+))?", text) or re.fullmatch(r"([^:]+):(\d+)", text)
    host, port = (parts[1], int(parts[2] or 53)) if parts else (text, 53)
    try:
        if 0 < port < 2**16:
            return Endpoint("dns", str(ipaddress.ip_address(host)), port)
    except ValueError:
        pass
    raise ValueError("write an IP address, with a port if it is not 53, such as 127.0.0.1 or [::1]:5353")


Resolver = Annotated[Endpoint, PlainValidator(_resolver), PlainSerializer(lambda endpoint: endpoint.address)]


class DnsSettings(Section):
    resolver: Resolver | None = None
    timeout: Duration = default("5s")
    address_lists: Annotated[tuple[Domain, ...], Listed] = ()
    domain_lists: Annotated[tuple[Domain, ...], Listed] = ()

    @model_validator(mode="after")
    def _lists_need_a_resolver(self) -> Self:
        if (self.address_lists or self.domain_lists) and not self.resolver:
            raise ValueError("block lists are looked up through a resolver; set dns.resolver")
        return self
