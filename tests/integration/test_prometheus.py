import contextlib
import json
import re
import subprocess
import urllib.parse
import urllib.request
from pathlib import Path

import yaml

from tests.support.dns import DnsServer
from tests.support.mailbox import prose
from tests.support.site import GTUBE
from tests.support.wire import HANG_UP, Client, free_port, message, wait_for

ROOT = Path(__file__).parents[2]
PROMETHEUS = ROOT / "deploy/prometheus"
DASHBOARD = ROOT / "deploy/grafana/dashboard.json"
VARIABLES = {"$instance": ".*", "$__rate_interval": "1m", "$__range": "1h"}


@contextlib.contextmanager
def prometheus(site):
    """Yields a function that runs a query."""
    shipped = (PROMETHEUS / "prometheus.yml").read_text()
    config = site.file("prometheus.yml", shipped.replace("127.0.0.1:9825", site.settings["http"]).replace("15s", "1s"))
    site.file("alerts.yml", (PROMETHEUS / "alerts.yml").read_text())
    address, direct = f"127.0.0.1:{free_port()}", urllib.request.build_opener(urllib.request.ProxyHandler({}))

    def query(expression):
        with contextlib.suppress(OSError):
            url = f"http://{address}/api/v1/query?{urllib.parse.urlencode({'query': expression})}"
            return json.load(direct.open(url))["data"]["result"]

    options = [f"--config.file={config}", f"--web.listen-address={address}", f"--storage.tsdb.path={site.home}/tsdb"]
    with subprocess.Popen(["prometheus", "--log.level=warn", *options]) as process:
        try:
            yield query
        finally:
            process.terminate()


def test_the_alerts_pass_their_cases():
    subprocess.run(["promtool", "test", "rules", "alerts.test.yml"], cwd=PROMETHEUS, check=True)
    alerts = {rule["alert"] for rule in yaml.safe_load((PROMETHEUS / "alerts.yml").read_text())["groups"][0]["rules"]}
    assert alerts == set(re.findall(r"^\| `(Filterd\w+)", (ROOT / "docs/monitoring.md").read_text(), re.M))
    assert alerts == set(re.findall(r"alertname: (\w+)", (PROMETHEUS / "alerts.test.yml").read_text()))


def test_every_metric_that_is_used_or_documented_is_exported_from_the_start(site):
    site.settings["dns"] = {"resolver": f"127.0.0.1:{free_port()}", "address_lists": ["bl.example"]}
    with site.serving():
        exported = site.request("/metrics")[1]
    subprocess.run(["promtool", "check", "metrics"], input=exported, text=True, check=True)
    used = set(re.findall(r"filterd_\w+", DASHBOARD.read_text() + (PROMETHEUS / "alerts.yml").read_text()))
    assert used <= set(re.findall(r"^filterd_\w+", exported, re.M))
    documented = set(re.findall(r"^\| `(filterd_\w+)", (ROOT / "docs/monitoring.md").read_text(), re.M))
    assert documented == set(re.findall(r"^# TYPE (\w+)", exported, re.M))
    assert documented == set(re.findall(r"(filterd_\w+?)(?:_bucket)?\b", DASHBOARD.read_text()))


def test_every_panel_has_data_from_a_loaded_daemon(site, stack):
    dns = {"resolver": stack.enter_context(DnsServer()).address, "address_lists": ["bl.example"]}
    site.settings |= {"workers": 2, "actions": {"divert": 50}, "dns": dns}
    site.sink.script |= {b"RCPT TO:<nobody": b"550 5.1.1 Unknown", b"RCPT TO:<broken": HANG_UP}
    with site.serving(), prometheus(site) as query:
        wait_for(lambda: query("filterd_store_up == 1"), 60)
        site.run("learn", "--spam", site.file("a.eml", message(prose(1))))
        for number in range(100):
            site.deliver(message(GTUBE if number % 4 == 0 else "Hello.\n"))
        with Client(site.port) as client:
            assert [client.envelope(recipients=[to]) // 100 for to in ("nobody@example.org", "broken@example.org")] == [
                5,
                4,
            ]
        wait_for(lambda: query("sum(filterd_messages_total) == 100 and sum(filterd_deferrals_total) == 1"))
        for panel in json.loads(DASHBOARD.read_text())["panels"]:
            for target in panel["targets"]:
                series = query(re.sub(r"\$\w+", lambda variable: VARIABLES[variable[0]], target["expr"]))
                assert series and all(each["value"][1] != "NaN" for each in series), panel["title"]
