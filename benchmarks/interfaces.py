"""Time each way of calling filterd, on small and large inputs made from a labelled source."""

import argparse
import base64
import contextlib
import http.client
import itertools
import random
import re
import statistics
import subprocess
import tempfile
import time
from functools import partial
from pathlib import Path

from benchmarks.clients import sender
from benchmarks.harness import (
    describe_machine,
    discarding_hop,
    figure,
    isolate,
    labelled,
    load,
    on_the_wire,
    print_table,
    smtp_sender,
)
from filterd.mail import parse
from tests.support.files import carrying, pdf
from tests.support.site import FILTERD, Site
from tests.support.wire import Client, free_port, message

_SIZES = {"2 KB": (2_000, 2000), "100 KB": (100_000, 400), "25 MB": (25_000_000, 12)}
_REAL, _WITH_PDF = 600, 200  # messages


def sized(words, size, seed):
    """Real words in a new order, as text and HTML. Past 100 KB, the rest is an attachment."""
    chance, text_size = random.Random(seed), min(size, 100_000)
    lines = [" ".join(chance.choices(words, k=10)) for _ in range(text_size // 50)]
    text, html = ("\n".join(form.format(line) for line in lines)[: text_size // 2] for form in ("{}", "<p>{}</p>"))
    body = f"--m\nContent-Type: multipart/alternative; boundary=a\n\n--a\n\n{text}\n--a\nContent-Type: text/html\n\n{html}\n--a--\n"  # noqa: E501
    if size > text_size:
        body += "--m\nContent-Type: application/pdf\nContent-Transfer-Encoding: base64\n\n"
        body += base64.encodebytes(chance.randbytes(size * 57 // 78)).decode()
    return message(body + "--m--\n", lines[0], headers="Content-Type: multipart/mixed; boundary=m\n")


def with_pdf(words, seed):
    """A page of forty lines and a link."""
    chance = random.Random(seed)
    lines = [" ".join(chance.choices(words, k=10)).encode() for _ in range(40)]
    drawing = b"".join(b"BT /F 10 Tf 50 %d Td (%s) Tj ET\n" % (680 - 15 * n, line) for n, line in enumerate(lines))
    return on_the_wire(carrying(("statement.pdf", pdf("Statement", "https://example.net/", drawing)), text=lines[0]))


def inputs(items):
    """Each column's name and messages."""
    words = [word for item in items[::20] for word in re.findall(r"[A-Za-z]+", parse(item.data).text[:2000])]
    yield "The source's", [on_the_wire(item.data) for item in random.Random(0).sample(items, min(_REAL, len(items)))]
    yield "With a PDF", [with_pdf(words, seed) for seed in range(_WITH_PDF)]
    for label, (size, count) in _SIZES.items():
        yield label, [sized(words, size, seed) for seed in range(count)]


@contextlib.contextmanager
def http_sender(site, token):
    def send(content):
        connection.request("POST", "/api/check", content, {"Authorization": f"Bearer {token}"})
        response = connection.getresponse()
        assert response.read() and response.status == 200

    with contextlib.closing(http.client.HTTPConnection(site.settings["http"])) as connection:
        yield send


@contextlib.contextmanager
def list_sender(port):
    def send(content):
        assert client.send(content, recipients=[f"u{number}@example.org" for number in range(100)]) == 250

    with Client(port) as client:
        yield send


def time_mail_path(site, items):
    rows, ports = {}, {name: free_port() for name in ("smtp", "lmtp", "maildir", "milter", "spamd")}
    with discarding_hop() as smtp, discarding_hop("lmtp") as lmtp:
        site.settings["listeners"] = [
            {"url": f"smtp://127.0.0.1:{ports['smtp']}", "next_hop": smtp},
            {"url": f"lmtp://127.0.0.1:{ports['lmtp']}", "next_hop": lmtp},
            {"url": f"smtp://127.0.0.1:{ports['maildir']}"},
            *({"url": f"{protocol}://127.0.0.1:{ports[protocol]}"} for protocol in ("milter", "spamd")),
        ]
        ways = {
            "SMTP": partial(smtp_sender, ports["smtp"]),
            "SMTP, a connection each": partial(smtp_sender, ports["smtp"], reconnect=True),
            "LMTP": partial(smtp_sender, ports["lmtp"], "LHLO"),
            "SMTP to Maildir": partial(smtp_sender, ports["maildir"]),
            "SMTP, 100 recipients": partial(list_sender, ports["smtp"]),
            "Milter": partial(sender, "milter", ports["milter"]),
            "spamd, `PROCESS`": partial(sender, "spamd", ports["spamd"]),
            "`POST /api/check`": partial(http_sender, site, site.token("check")),
        }
        with site.serving():
            for label, messages in inputs(items):
                load(
                    ways["SMTP"], messages[:100], [site.process.pid]
                )  # the first messages import code, and start readers
                for way, connect in ways.items():
                    figures = load(connect, messages, [site.process.pid])
                    rows.setdefault(way, {})[label] = f"{figure(figures['CPU ms'])} / {figure(figures['p50 ms'])}"
    print_table("CPU / median latency, ms", rows)


def run_timed(command):
    """Seconds, and the peak memory of its largest process in MB."""
    started = time.perf_counter()
    timer = subprocess.run(
        ["time", "-f", "%M", *command], stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, check=True
    )
    return time.perf_counter() - started, int(timer.stderr.split()[-1]) / 1024


def start_up(command):
    return f"{statistics.median(run_timed(command)[0] for _ in range(7)):.2f} s"


def multiplied(items, count, folder):
    """An index of `count` distinct messages: the source's own, over and over, with a fifth of the words reversed."""
    chance, rows = random.Random(0), []
    folder.mkdir(parents=True)
    for number, item in enumerate(itertools.islice(itertools.cycle(chance.sample(items, len(items))), count)):
        data = item.data
        if number >= len(items):
            head, gap, body = data.replace(b"\r\n", b"\n").partition(b"\n\n")
            body = b" ".join(
                word[::-1] if word.isalpha() and chance.random() < 0.2 else word for word in body.split(b" ")
            )
            data = re.sub(rb"(?im)^message-id: *<", b"Message-ID: <%d." % number, head) + gap + body
        (folder / str(number)).write_bytes(data)
        rows.append(f"{'spam' if item.spam else 'ham'} {number}\n")
    (folder / "index").write_text("".join(rows))
    return folder / "index"


def time_commands(home, items, counts):
    rows = {}
    for count in counts:
        site = Site(home / str(count))
        index, column = multiplied(items, count, site.home / "mail"), f"{count:,} messages"
        for words in (["learn", index], ["retrain"], ["check", "--json", index], ["evaluate", "--holdout", index]):
            rows.setdefault(f"`{words[0]}`", {})[column] = "{:.1f} s, {:,.0f} MB".format(
                *run_timed(site.command(*words))
            )
        one = site.command("check", index.with_name("0"))
        rows.setdefault("`check` on one message, after that", {})[column] = start_up(one)
    print_table("Command", rows)


def time_start_up(site, items):
    commands = {"`--help`": [FILTERD, "--help"]}
    commands["`check` on one message"] = site.command("check", site.file("one.eml", items[0].data))
    print_table("Command", {name: {"Time": start_up(command)} for name, command in commands.items()})


def main():
    parts = {"start-up": time_start_up, "mail": time_mail_path}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sources", nargs="+", help="labelled SOURCEs")
    parser.add_argument("--only", nargs="+", choices=[*parts, "commands"], default=[*parts, "commands"])
    parser.add_argument("--counts", nargs="+", type=int, default=[10_000, 100_000])
    arguments = parser.parse_args()
    isolate()
    items = labelled(*arguments.sources)
    print(f"{describe_machine()}\n")
    with tempfile.TemporaryDirectory() as scratch:
        site = Site(Path(scratch) / "site", workers=2)
        if chosen := [parts[name] for name in parts if name in arguments.only]:
            site.run("learn", multiplied(items, 3000, site.home / "mail"))
            site.run("retrain")
        for part in chosen:
            part(site, items)
        if "commands" in arguments.only:
            time_commands(Path(scratch), items, arguments.counts)


if __name__ == "__main__":
    main()
