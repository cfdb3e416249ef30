"""The kinds of value that settings take."""

import ipaddress
import re
from collections.abc import Callable, Mapping
from datetime import timedelta
from pathlib import Path
from typing import Annotated, Any, ClassVar

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    PlainSerializer,
    PlainValidator,
    ValidationInfo,
    model_validator,
)

from filterd.mail.addresses import addresses, user_key
from filterd.mail.domains import ascii_host

_BYTES = {"b": 1, "kb": 10**3, "mb": 10**6, "gb": 10**9, "kib": 2**10, "mib": 2**20, "gib": 2**30}
_SECONDS = {"ms": 0.001, "s": 1, "m": 60, "h": 3600, "d": 86400, "w": 604800}
_MOST_DAYS = 1_000_000
_HOST_NAME = re.compile(r"(?:(?!-)[a-z0-9-]{1,63}+(?<!-)(?:\.|$))+")


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, validate_default=True, defer_build=True, allow_inf_nan=False)
    null_is_a_value: ClassVar[tuple[str, ...]] = ()

    @model_validator(mode="before")
    @classmethod
    def _tidy(cls, given: Any) -> Any:
        """Keys may be in any letter case, and one with nothing after it keeps its default."""
        if given is None:
            return {}
        if not isinstance(given, dict):
            return given
        tidy = {str(key).strip().lower(): value for key, value in given.items()}
        defaulted = cls.model_fields.keys() - cls.null_is_a_value
        return {key: value for key, value in tidy.items() if value is not None or key not in defaulted}


def _quantity(units: Mapping[str, float], example: str) -> Callable[[Any], float]:
    def read(value: Any) -> float:
        found = re.fullmatch(r"(\d{1,15}(?:\.\d+)?) *([a-z]+)", str(value).strip().lower())
        if not found or found[2] not in units or not float(found[1]):
            raise ValueError(f"write a positive number and its unit, such as {example}")
        return float(found[1]) * units[found[2]]

    return read


def _size(value: Any) -> int:
    return int(_quantity(_BYTES, "100MiB")(f"{value}b" if isinstance(value, int) else value))


def _duration(value: Any) -> timedelta:
    seconds = _quantity(_SECONDS, "30s, 5m, 12h or 14d")(value)
    if seconds > _MOST_DAYS * _SECONDS["d"]:
        raise ValueError(f"write at most {_MOST_DAYS}d")
    return timedelta(seconds=seconds)


def _not_a_switch(value: Any) -> Any:
    """YAML reads `off` as false, which would pass for the number 0."""
    if isinstance(value, bool):
        raise ValueError("write a number, or leave the key out")
    return value


def matching(pattern: str, advice: str) -> BeforeValidator:
    """For Annotated[str, ...]: text of this form, or else an error that gives the advice."""

    def check(value: Any) -> str:
        if not (isinstance(value, str) and re.fullmatch(pattern, value)):
            raise ValueError(advice)
        return value

    return BeforeValidator(check)


def size_text(size: int) -> str:
    return next(
        f"{size // n}{unit}" for unit, n in (("GiB", 2**30), ("MiB", 2**20), ("KiB", 2**10), ("B", 1)) if not size % n
    )


def duration_text(duration: timedelta) -> str:
    seconds = duration.total_seconds()
    unit = next((unit for unit in "dhm" if not seconds % _SECONDS[unit]), "s")
    return f"{seconds / _SECONDS[unit]:.15g}{unit}"


def anchored(path: Path, info: ValidationInfo) -> Path:
    """Relative paths start at the config file's folder."""
    folder: Path = (info.context or {}).get("folder") or Path.cwd()
    try:
        return folder / path.expanduser()
    except RuntimeError:
        raise ValueError(f"{path.parts[0]} is nobody's home folder; write the path in full") from None


def _domain(name: str) -> str:
    if not _HOST_NAME.fullmatch(domain := ascii_host(name.strip())):
        raise ValueError("write a domain name, such as example.org")
    return domain


def _address(address: str) -> str:
    local, _, domain = address.strip().rpartition("@")
    if not re.fullmatch(r"[\w.!#$%&'*+/=?^`{|}~-]+", local):
        raise ValueError("write a mail address, such as junk@example.org")
    return f"{local}@{_domain(domain)}"


def address_or_domain(text: str) -> str:
    """In the form in which filterd compares them. A domain may be written with @ or *@ before it."""
    name = re.sub(r"^\*?[@.]", "", text.strip())
    try:
        return user_key(_address(name)) if "@" in name else _domain(name)
    except ValueError:
        raise ValueError(f"{text!r} is not an address or a domain; write user@example.org or example.org") from None


def pasted_address(text: str) -> str:
    """Addresses get pasted from headers and logs, with a name or brackets."""
    if len(found := addresses(text)) > 1:
        raise ValueError(f"{text!r} is several addresses; give one")
    return found[0] if found else text.strip(" <>")


def _person(written: str) -> str:
    """One word would match too many strangers, except in the scripts that put no space in a name."""
    name = " ".join(written.split())
    if "@" in name or not (" " in name or re.search("[\u3040-\ud7af].", name)):
        raise ValueError("write a given name and a family name, with a space between them")
    return name


def _network(value: Any) -> ipaddress.IPv4Network | ipaddress.IPv6Network:
    try:
        return ipaddress.ip_network(str(value).strip().replace("[", "").replace("]", ""))
    except ValueError:
        raise ValueError("write an address or a network, such as 192.0.2.0/24") from None


Size = Annotated[int, PlainValidator(_size), PlainSerializer(size_text)]
Duration = Annotated[timedelta, PlainValidator(_duration), PlainSerializer(duration_text)]
Count = Annotated[int, Field(gt=0), BeforeValidator(_not_a_switch)]
Score = Annotated[float, BeforeValidator(_not_a_switch)]
FilePath = Annotated[Path, AfterValidator(anchored)]
Domain = Annotated[str, AfterValidator(_domain)]
Address = Annotated[str, AfterValidator(_address)]
Network = Annotated[ipaddress.IPv4Network | ipaddress.IPv6Network, PlainValidator(_network), PlainSerializer(str)]

# For Annotated[...]: a word in any letter case, and a list that may be written as `a, b` or as one item.
AnyCase = BeforeValidator(lambda value: value.strip().lower() if isinstance(value, str) else value)
Listed = BeforeValidator(lambda value: re.findall(r"[^\s,;]+", value) if isinstance(value, str) else value)
People = Annotated[
    tuple[Annotated[str, AfterValidator(_person)], ...],
    BeforeValidator(lambda value: re.findall(r"[^\s,;][^\n,;]*", value) if isinstance(value, str) else value),
]


def default(written: Any) -> Any:
    """A default written as in config.yaml."""
    return Field(default=written)
