"""Each filter, trained and running with its network checks off."""

import contextlib
import http.client
import json
import re
import shutil
import socket
import subprocess
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import NamedTuple

from benchmarks.harness import discarding_hop, server, smtp_sender
from tests.support.site import Site
from tests.support.wire import free_port

WORKERS = 2
_RSPAMD_ONLINE = """arc asn dkim dkim_signing dmarc fuzzy_check greylist hfilter history_redis ratelimit rbl
    rspamd_update spf surbl"""


class Contender(NamedTuple):
    name: str
    pids: list[int]
    connect: Callable  # yields a function that puts one message through
    verdicts: Callable  # a folder of messages -> (score, flagged) for each, by name


def _asking_each(connect):
    def lane(paths):
        with connect() as scan:
            return [scan(path.read_bytes()) for path in paths]

    def verdicts(folder):
        paths = sorted(folder.iterdir())
        with ThreadPoolExecutor(2) as pool:
            first, second = pool.map(lane, (paths[: len(paths) // 2], paths[len(paths) // 2 :]))
        return first + second

    return verdicts


@contextlib.contextmanager
def filterd(home, ham, spam):
    with discarding_hop() as hop:
        site = Site(home, next_hop=hop, workers=WORKERS)
        site.run("learn", site.file("index", (ham.parent / "index").read_text()))
        site.run("retrain")

        def verdicts(folder):
            judged = sorted(site.records("check", folder), key=lambda record: record["source"])
            return [(record["score"], record["verdict"] == "spam") for record in judged]

        with site.serving():
            yield Contender("filterd", [site.process.pid], partial(smtp_sender, site.port), verdicts)


@contextlib.contextmanager
def _rspamd_client(port, path):
    def post(content):
        connection.request("POST", path, content)
        reply = json.loads(connection.getresponse().read() or "{}")
        return reply.get("score"), reply.get("action") not in ("no action", "greylist", "soft reject")

    with contextlib.closing(http.client.HTTPConnection("127.0.0.1", port)) as connection:
        yield post


@contextlib.contextmanager
def rspamd(home, ham, spam):
    scanner, controller, redis = free_port(), free_port(), free_port()
    overrides = dict.fromkeys((f"{name}.conf" for name in _RSPAMD_ONLINE.split()), "enabled = false;") | {
        "worker-proxy.inc": "enabled = false;",
        "worker-normal.inc": f'count = {WORKERS}; bind_socket = "127.0.0.1:{scanner}";',
        "worker-controller.inc": f'bind_socket = "127.0.0.1:{controller}";',
        "redis.conf": f'servers = "127.0.0.1:{redis}";',
        "logging.inc": 'level = "error";',
        "options.inc": 'filters = "chartable,regexp";'
        ' dns { timeout = 1ms; retransmits = 1; nameserver = "127.0.0.1:1"; }',
        # Any corpus is old, so this rule would hit every message.
        "groups.conf": "symbols { DATE_IN_PAST { weight = 0; } }",
    }
    (home / "override.d").mkdir()
    for name, text in overrides.items():
        (home / "override.d" / name).write_text(f"{text}\n")
    places = [f"--var={place}={home}" for place in ("DBDIR", "LOCAL_CONFDIR", "LOGDIR", "RUNDIR")]
    with (
        server(
            ["redis-server", "--bind", "127.0.0.1", "--port", str(redis), "--dir", home, "--save", ""], redis
        ) as store,
        server(["rspamd", "--no-fork", "--insecure", *places], controller) as process,
    ):
        # In the source's order: Rspamd skips a message that it already classes rightly, so the order matters.
        with _rspamd_client(controller, "/learnham") as as_ham, _rspamd_client(controller, "/learnspam") as as_spam:
            for path in sorted([*ham.iterdir(), *spam.iterdir()], key=lambda path: path.name):
                (as_spam if path.parent == spam else as_ham)(path.read_bytes())
        connect = partial(_rspamd_client, scanner, "/checkv2")
        version = subprocess.check_output(["rspamd", "--version"], text=True).split()[3]
        yield Contender(f"Rspamd {version}", [process.pid, store.pid], connect, _asking_each(connect))


def _ask_spamd(port, content):
    with socket.create_connection(("127.0.0.1", port)) as connection:
        connection.sendall(b"CHECK SPAMC/1.5\r\nContent-length: %d\r\n\r\n%s" % (len(content), content))
        connection.shutdown(socket.SHUT_WR)  # or it waits for the last line to end
        reply = re.search(rb"Spam: (\w+) ; (\S+)", connection.makefile("rb").read())
    return float(reply[2]), reply[1] == b"True"


@contextlib.contextmanager
def spamassassin(home, ham, spam):
    settings = [f"bayes_path {home}/bayes", "bayes_auto_learn 0", "bayes_auto_expire 0"]
    options, port = ["--local", *(f"--cf={setting}" for setting in settings)], free_port()
    for folder in (ham, spam):
        subprocess.run(["sa-learn", *options, f"--{folder.name}", folder], check=True, capture_output=True)
    for path in (home, *home.iterdir()):
        shutil.chown(path, "nobody")
    options += ["--nouser-config", "--username=nobody", "--syslog=null", f"--listen=127.0.0.1:{port}"]
    with server(["spamd", *options, f"--min-children={WORKERS}", f"--max-children={WORKERS}"], port) as process:
        connect = partial(contextlib.nullcontext, partial(_ask_spamd, port))
        yield Contender("SpamAssassin", [process.pid], connect, _asking_each(connect))


@contextlib.contextmanager
def bogofilter(home, ham, spam):
    """It has no daemon: a process starts for each message, under a shell whose children's time is counted."""
    for flag, folder in (("-n", ham), ("-s", spam)):
        subprocess.run(["bogofilter", "-d", home, flag, "-B", folder], check=True)
    loop = f'while read -r name; do score=$(bogofilter -d "{home}" -TT -I "$name"); echo "$? $score"; done'
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True, "bufsize": 1}

    @contextlib.contextmanager
    def connect():
        def scan(content):
            (file := home / f"message-{shell.pid}").write_bytes(content)
            print(file, file=shell.stdin)
            status, score = shell.stdout.readline().split()
            return float(score), status == "0"

        shell = idle.pop()
        yield scan
        idle.append(shell)

    with contextlib.ExitStack() as stack:
        idle = [stack.enter_context(subprocess.Popen(["sh", "-c", loop], **pipes)) for _ in range(4)]
        yield Contender("bogofilter", [shell.pid for shell in idle], connect, _asking_each(connect))


CONTENDERS = {"filterd": filterd, "Rspamd": rspamd, "SpamAssassin": spamassassin, "bogofilter": bogofilter}
