"""What the daemon says of itself on its HTTP address."""

import contextlib
import http.client
from collections import Counter

from prometheus_client.parser import text_string_to_metric_families

from filterd.config import Config
from filterd.doctor import sockets
from filterd.doctor.listeners import START_IT
from filterd.doctor.result import CheckResult, cause_of

_LONGEST_PAGE = 2**22


def check_http(config: Config) -> tuple[CheckResult, Counter[str]]:
    """Also returns each metric's sum since the daemon started."""
    url, sums = str(config.http), Counter[str]()
    try:
        is_ready = _get(config, "/readyz")[0] == 200
        status, page = _get(config, "/metrics")
        for family in text_string_to_metric_families(page) if status == 200 else ():
            for sample in family.samples:
                if sample.name.endswith(("_total", "_up")):
                    sums[sample.name] += int(sample.value)
    except (*sockets.UNREACHABLE, http.client.HTTPException, ValueError) as error:
        return CheckResult("http", "failed", f"{url}: {cause_of(error)}", START_IT), sums
    if "filterd_store_up" not in sums:
        return CheckResult("http", "failed", f"another program answers on {url}", "give `http` a port of its own"), sums
    if not is_ready:
        remedy = "try again in a moment; if it lasts, read filterd's log"
        return CheckResult("http", "failed", f"{url} says that filterd is starting or stopping", remedy), sums
    if not sums["filterd_store_up"]:
        remedy = "read filterd's log, which gives the database's error"
        return CheckResult("http", "failed", f"{url} says that the daemon cannot read its store", remedy), sums
    return CheckResult("http", "ok", f"{url} answers, and the daemon is ready"), sums


def _get(config: Config, path: str) -> tuple[int, str]:
    host = sockets.reachable_host(config.http)
    with contextlib.closing(http.client.HTTPConnection(host, config.http.port, sockets.ANSWER_SECONDS)) as connection:
        connection.request("GET", path)
        response = connection.getresponse()
        return response.status, response.read(_LONGEST_PAGE).decode(errors="replace")
