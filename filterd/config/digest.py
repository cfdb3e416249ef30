"""Settings for the digest of held mail, and for the pages that it links to."""

from typing import Annotated, Any, ClassVar, Self

from pydantic import PlainValidator, model_validator

from filterd.config.transport import HttpAddress
from filterd.config.values import Address, Duration, Section, default, matching

_URL = matching(
    r"(?ai)https?://[\w.:\[\]-]+(/[\w./~%-]*)?",
    "write the address that users open, such as https://mail.example.org/held/",
)


def _hour(value: Any) -> int:
    if not (str(value).isdecimal() and int(value) < 24):
        raise ValueError("write a whole hour from 0 to 23, without minutes")
    return int(value)


class Digest(Section):
    null_is_a_value: ClassVar[tuple[str, ...]] = ("every",)

    every: Duration | None = default("1d")
    hour: Annotated[int, PlainValidator(_hour)] = 7
    sender: Address | None = None
    contact: (
        Annotated[str, matching(r"[^\x00-\x1f\x7f]{1,200}", "write an address or a few words, on one line")] | None
    ) = None
    http: HttpAddress | None = None
    url: Annotated[str, _URL] | None = None
    link_time: Duration = default("14d")

    @model_validator(mode="after")
    def _pages_can_be_reached(self) -> Self:
        if bool(self.http) != bool(self.url):
            raise ValueError("give both http, where filterd serves the users' pages, and url, where users open them")
        return self
