"""All the checks, in the order in which they are reported."""

import contextlib
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from filterd.config import Config, ConfigError
from filterd.config.transport import Endpoint, Listener
from filterd.daemon.preflight import preflight
from filterd.doctor.arrivals import check_feedback, check_outgoing
from filterd.doctor.files import check_disk, check_permissions
from filterd.doctor.http_address import check_http
from filterd.doctor.listeners import check_listener
from filterd.doctor.mail_path import check_mail_path
from filterd.doctor.next_hops import check_next_hop, used_next_hops
from filterd.doctor.resolver import check_dns
from filterd.doctor.result import CheckResult, from_error
from filterd.doctor.store import check_jobs, check_model, check_store
from filterd.store import Database, StoreError

_AT_ONCE = 32


def run_checks(config_file: Path | None, recipient: str = "", via: Endpoint | None = None) -> Iterator[CheckResult]:
    try:
        config, _ = preflight(config_file)
    except ConfigError as error:
        yield from_error("config", error)
        return
    if config_file:
        yield CheckResult("config", "ok", f"{config_file} and the rules are valid")
    else:
        yield CheckResult("config", "note", "there is no file, so the defaults apply", "name yours with -c")
    yield from _finished("permissions", check_permissions(config, config_file))
    yield from _finished("disk", check_disk(config))
    # All at once, so that several silent servers take no longer than one.
    with ThreadPoolExecutor(_AT_ONCE) as threads:
        http = threads.submit(check_http, config)
        probes = [threads.submit(_finished, name, check) for name, check in _probes(config)]
        for probe in probes:
            yield from probe.result()
        http_result, metrics = http.result()
        yield http_result
    with contextlib.closing(Database.of(config, migrate=False)) as database:
        yield (store := check_store(database))
        if store.status != "ok":
            if recipient:
                detail = "not sent, since the history could not show where it went"
                yield CheckResult("good mail", "warning", detail, "mend the store first")
            return
        yield from _finished("model", check_model(config, database))
        yield from _finished("schedule", check_jobs(database))
        yield from _finished("feedback", check_feedback(database, metrics))
        yield from _finished("outgoing", check_outgoing(config, database, metrics))
        if recipient:
            yield from _send_mail(config, database, recipient, via)


def _probes(config: Config) -> Iterator[tuple[str, Iterable[CheckResult]]]:
    for listener in config.listeners:
        yield "listener", check_listener(config, listener)
    for hop, carries_mail in used_next_hops(config).items():
        if hop.endpoint.protocol != "maildir":
            yield "next hop", check_next_hop(config, hop, carries_mail)
    yield "resolver", check_dns(config)


def _send_mail(config: Config, database: Database, recipient: str, via: Endpoint | None) -> Iterator[CheckResult]:
    # Never through an outbound listener, which would send GTUBE to the world in the site's name.
    inbound = [listener for listener in config.listeners if listener.role == "inbound"]
    ways_in: list[Listener | Endpoint] = [via] if via else [*inbound]
    if not ways_in:
        yield CheckResult("good mail", "warning", "not sent, since no listener is inbound", "leave out the address")
    for way_in in ways_in:
        yield from _finished("good mail", check_mail_path(config, database, way_in, recipient))


def _finished(name: str, check: Iterable[CheckResult]) -> list[CheckResult]:
    """A check that cannot be made has failed, and the others go on."""
    results: list[CheckResult] = []
    try:
        results.extend(check)
    except StoreError as error:
        results.append(from_error(name, error))
    except OSError as error:
        results.append(CheckResult(name, "failed", str(error), "run this as root, and check that path"))
    return results
