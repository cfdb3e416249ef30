"""Settings for where feedback comes from and how long things are kept."""

from typing import Annotated

from pydantic import Field

from filterd.config.values import Address, Duration, FilePath, Listed, Section, Size, default


class ImapAccount(Section):
    url: Annotated[str, Field(pattern=r"(?i)^imaps?://[^:/]+@")]
    password_file: FilePath | None = None
    ca_file: FilePath | None = None
    user: Address | None = None
    every: Duration = default("5m")


class Feedback(Section):
    spam_addresses: Annotated[tuple[Address, ...], Listed] = ()
    ham_addresses: Annotated[tuple[Address, ...], Listed] = ()
    imap: tuple[ImapAccount, ...] = ()
    max_size: Size = default("2GiB")


class Retention(Section):
    feedback: Duration = default("730d")
    senders: Duration = default("365d")
    quarantine: Duration = default("30d")
    history: Duration = default("14d")
