"""Hold everything that is stored to its retention."""

import logging
import math
import time

from filterd.config import Config
from filterd.config.times import local_time
from filterd.scan.model_files import remove_unused_files
from filterd.store import (
    Database,
    colleagues,
    delivered,
    history,
    mail_counts,
    quarantine,
    recipient_counts,
    samples,
    sender_domains,
    senders,
)
from filterd.store.changes import changing, expire_facts
from filterd.store.redating import redate
from filterd.store.trusted_time import JUMP_SECONDS, check_clock

_log = logging.getLogger(__name__)


def expire(database: Database, config: Config) -> None:
    now, retention = _expiry_time(database), config.retention
    history.expire_history(database, now - retention.history.total_seconds())
    mail_counts.expire_counts(database, now)
    counts = (
        quarantine.expire_quarantine(database, now - retention.quarantine.total_seconds()),
        samples.drop_older(database, now - retention.feedback.total_seconds()),
        senders.expire_senders(database, now - retention.senders.total_seconds()),
    )
    if any(counts):
        _log.info("expired %d held messages, %d samples and %d whitelist entries", *counts)
    sender_domains.expire_domains(database, now - retention.senders.total_seconds())
    colleagues.expire_names(database, now - retention.senders.total_seconds())
    recipient_counts.expire_counts(database, time.time())
    delivered.expire_delivered(database, now - retention.delivered.total_seconds() if retention.delivered else math.inf)
    expire_facts(database, now)
    remove_unused_files(config, database, before=now - 3600)


def _expiry_time(database: Database) -> float:
    with changing(database) as log:
        check = check_clock(log.connection, now := time.time())
        if check.doubted_until is None:
            redate(log, later_than=check.highest + JUMP_SECONDS, to=now)
        else:
            _log.warning(
                "the clock says %s, but the store was last in use at %s; if the clock is wrong, set it before %s, "
                "when expiry starts to trust it",
                *map(local_time, (now, check.trusted, check.doubted_until)),
            )
    return now - check.lead
