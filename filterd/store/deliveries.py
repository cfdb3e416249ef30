"""Who already has a message that its sender will retry."""

from collections.abc import Iterable

from filterd.store.changes import Kind, changing, look_up
from filterd.store.database import Database

_KEPT_SECONDS = 7 * 86400  # mail servers give up after five days


def record_delivery(database: Database, key: str, recipients: Iterable[str], now: float) -> None:
    with changing(database) as log:
        earlier = look_up(log.connection, Kind.DELIVERY, [key]).get(key, ())
        log.publish(Kind.DELIVERY, key, sorted({*earlier, *recipients}), until=now + _KEPT_SECONDS)
