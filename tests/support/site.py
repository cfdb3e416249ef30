"""A scratch installation, driven through the `filterd` command as a user would."""

import contextlib
import json
import os
import re
import signal
import subprocess
import sys
import urllib.error
import urllib.request
from email import message_from_bytes
from pathlib import Path

import yaml
from prometheus_client.parser import text_string_to_metric_families

from tests.support.forked import run_forked
from tests.support.wire import Client, free_port, wait_for

GTUBE = "XJS*C4JDBQADN1.NSBN3*2IDNEN*GTUBE-STANDARD-ANTI-UBE-TEST-EMAIL*C.34X\n"
FILTERD = str(Path(sys.executable).with_name("filterd"))
_DIRECT = urllib.request.build_opener(urllib.request.ProxyHandler({}))


def header(content, name):
    value = message_from_bytes(content)[name]
    return value and " ".join(value.split())


def reasons(content):
    return set(re.findall(r"\w+", header(content, "X-Spam-Status").partition("tests=")[2]))


class Site:
    """`settings` are config.yaml's; they are written before each command. With a `sink`, it is the next hop."""

    def __init__(self, home, sink=None, **settings):
        self.home, self.sink, self.port, self.process = Path(home), sink, free_port(), None
        self.home.mkdir(parents=True, exist_ok=True)
        self.settings = {"listeners": [{"url": f"smtp://127.0.0.1:{self.port}"}], "workers": 1}
        self.settings |= {"http": f"127.0.0.1:{free_port()}"} | ({"next_hop": sink.url} if sink else {}) | settings

    @property
    def url(self):
        return f"http://{self.settings['http']}"

    @property
    def log(self):
        return (self.home / "log").read_text()

    def file(self, name, content):
        path = self.home / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    def command(self, *words):
        config = self.file("config.yaml", yaml.safe_dump(self.settings))
        return [FILTERD, *map(str, words), "-c", str(config)]

    def attempt(self, *words, stdin=""):
        return run_forked(self.command(*words), self.home, stdin)

    def run(self, *words, stdin=""):
        done = self.attempt(*words, stdin=stdin)
        assert done.returncode == 0, done.stderr
        return done.stdout

    def records(self, *words):
        return [json.loads(line) for line in self.run(*words, "--json").splitlines()]

    def token(self, scope="admin"):
        return self.run("token", scope).strip()

    def request(self, path, data=None, headers=None):
        """The status and the text."""
        try:
            with _DIRECT.open(urllib.request.Request(self.url + path, data, headers or {}), timeout=60) as response:
                return response.status, response.read().decode()
        except urllib.error.HTTPError as error:
            with error:
                return error.code, error.read().decode()

    def metric(self, name, **labels):
        """The sum of the series that have these labels; None if there is none."""
        families = text_string_to_metric_families(self.request("/metrics")[1])
        found = [s.value for f in families for s in f.samples if s.name == name and labels.items() <= s.labels.items()]
        return sum(found) if found else None

    def is_ready(self):
        assert self.process.poll() is None, self.log
        with contextlib.suppress(OSError):
            return self.request("/readyz")[0] == 200

    def children(self):
        pid = self.process.pid
        return set(map(int, Path(f"/proc/{pid}/task/{pid}/children").read_text().split()))

    def reload(self, **settings):
        self.settings |= settings
        self.command()
        self.process.send_signal(signal.SIGHUP)

    @contextlib.contextmanager
    def serving(self, **environment):
        with (self.home / "log").open("ab") as log:
            options = {"stdout": log, "stderr": log, "start_new_session": True, "env": os.environ | environment}
            self.process = subprocess.Popen(self.command("serve"), cwd=self.home, **options)
        try:
            wait_for(self.is_ready, 60)
            yield self
        finally:
            self.process.terminate()
            with contextlib.suppress(subprocess.TimeoutExpired):
                self.process.wait(20)
            with contextlib.suppress(ProcessLookupError):
                os.killpg(self.process.pid, signal.SIGKILL)
            self.process.wait()

    def deliver(self, content, *envelope, port=None, **named):
        """Send one message, which must be accepted. Returns what the sink got, or None."""
        before = len(self.sink.received)
        with Client(port or self.port) as client:
            assert client.send(content, *envelope, **named) == 250, client.text
        return self.sink.received[-1].content if len(self.sink.received) > before else None
