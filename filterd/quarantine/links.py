"""The keys in a digest's links. Each names one user and a time, and is signed with a secret that all nodes share."""

import hmac
import secrets
import time
from base64 import urlsafe_b64decode, urlsafe_b64encode
from typing import NamedTuple

from filterd.config import Config
from filterd.store import Database
from filterd.store.changes import changing
from filterd.store.notes import read_note, write_note

_NOTE = "link secret"


class Holder(NamedTuple):
    user: str
    until: int


def make_key(database: Database, config: Config, user: str) -> str:
    claim = f"{int(time.time() + config.digest.link_time.total_seconds())}.{_encode(user.encode())}"
    return f"{claim}.{_sign(_read_secret(database) or renew_secret(database, only_if_none=True), claim)}"


def read_key(database: Database, key: str) -> Holder | None:
    """None unless filterd made it. It may have expired."""
    claim, _, signature = key.rpartition(".")
    if not (
        key.isascii() and (secret := _read_secret(database)) and hmac.compare_digest(signature, _sign(secret, claim))
    ):
        return None
    until, _, user = claim.partition(".")
    return Holder(urlsafe_b64decode(user + "==").decode(), int(until))


def renew_secret(database: Database, *, only_if_none: bool = False) -> str:
    """This ends every link that was ever sent."""
    with changing(database) as log:
        secret: str = (only_if_none and read_note(log.connection, _NOTE)) or secrets.token_hex(32)
        write_note(log.connection, _NOTE, secret)
    return secret


def _read_secret(database: Database) -> str | None:
    with database.transaction() as connection:
        secret: str | None = read_note(connection, _NOTE)
    return secret


def _sign(secret: str, claim: str) -> str:
    # In hex, since mail programs take a final - or _ for punctuation.
    return hmac.new(secret.encode(), claim.encode(), "sha256").hexdigest()[:32]


def _encode(data: bytes) -> str:
    return urlsafe_b64encode(data).decode().rstrip("=")
