"""Settings for SPF, DKIM, DMARC and block lists. Without a resolver, nothing is looked up."""

from typing import Annotated

from filterd.config.values import Domain, Duration, Listed, Section, default


class DnsSettings(Section):
    resolver: str | None = None
    timeout: Duration = default("5s")
    address_lists: Annotated[tuple[Domain, ...], Listed] = ()
    domain_lists: Annotated[tuple[Domain, ...], Listed] = ()
