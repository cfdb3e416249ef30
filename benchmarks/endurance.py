"""Put a daemon with default settings under abuse, on loopback and for a bounded time."""

import argparse
import contextlib
import os
import random
import resource
import signal
import subprocess
import tempfile
import threading
import time
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

from benchmarks.clients import CLIENTS, sender
from benchmarks.harness import describe_machine, discarding_hop, isolate, load, memory_mb, print_table
from benchmarks.interfaces import sized
from tests.support.mailbox import prose
from tests.support.site import GTUBE, Site, header
from tests.support.wire import Sink, message

_WORDS = prose(0).split()
_HTML, _MULTIPART = "Content-Type: text/html\n", "Content-Type: multipart/mixed; boundary=b\n"
_SLOW_MAIL = {
    "MIME 10,000 deep": lambda: message(
        "".join(f"--b{n or ''}\nContent-Type: multipart/mixed; boundary=b{n + 1}\n\n" for n in range(10_000)),
        headers=_MULTIPART,
    ),
    "HTML 200,000 deep": lambda: message("<div>" * 200_000 + "x\n", headers=_HTML),
    "10,000 parts": lambda: message("--b\n\nword\n" * 10_000, headers=_MULTIPART),
    "10,000 links": lambda: message(
        "".join(f'<a href="https://h{n}.example/">www.t{n}.example</a>\n' for n in range(10_000)), headers=_HTML
    ),
    "10,000 headers": lambda: message(headers="".join(f"X-Field-{n}: value\n" for n in range(10_000))),
    "a 25 MB line": lambda: message("word " * 5_000_000 + "\n"),
    "25 MB of empty lines": lambda: message("") + b"\r\n" * 12_500_000,
    "25 MB of digits": lambda: message("1 2-3." * 4_000_000 + "\n"),
}


def protocol_of(site):
    return site.settings["listeners"][0]["url"].partition(":")[0]


def connected(site):
    return contextlib.closing(CLIENTS[protocol_of(site)](site.port))


def send_all(site, messages):
    return load(partial(sender, protocol_of(site), site.port), messages, [site.process.pid])


def stalled_clients(site):
    messages = [message(prose(number)) for number in range(2000)]
    with contextlib.ExitStack() as stack:
        clients = [stack.enter_context(connected(site)) for _ in range(1000)][:950]
        with ThreadPoolExecutor(1) as pool:
            # Ordinary mail is timed both while the others arrive and once they all stall.
            arriving = pool.submit(lambda: [client.begin() for client in clients])
            p99 = send_all(site, messages)["p99 ms"]
            arriving.result()
        p99 = max(p99, send_all(site, messages)["p99 ms"])
        finished = sum(client.finish(client.prepared(message())).code == 250 for client in clients)
    return f"others' p99 {p99:.1f} ms; {finished} then accepted"


def large_messages(site):
    def send(_):
        with connected(site) as client:
            client.begin()
            together.wait()
            return client.finish(data).code

    data, together = CLIENTS[protocol_of(site)].prepared(sized(_WORDS, 25_000_000, 0)), threading.Barrier(20)
    before = peak = memory_mb(site.process.pid)
    with ThreadPoolExecutor(20) as pool:
        sending = [pool.submit(send, number) for number in range(20)]
        while not all(each.done() for each in sending):
            peak = max(peak, memory_mb(site.process.pid))
    return f"{sum(each.result() == 250 for each in sending)} accepted, in {peak - before:.0f} MB more"


def long_run(site, count):
    readings = []
    for lap in range(10):
        domains = (f"d{lap}-{number}.example" for number in range(count // 10))
        messages = [message(f"{prose(name, lines=4)}https://www.{name}/\n", sender=f"a@{name}") for name in domains]
        send_all(site, messages)
        readings.append(memory_mb(site.process.pid))
    return f"{readings[0]:.0f} MB after a tenth, {readings[4]:.0f} after half, {readings[-1]:.0f} after all"


def slow_mail(site):
    times, waits = {}, []
    with connected(site) as client, ThreadPoolExecutor(1) as pool:
        for name, build in _SLOW_MAIL.items():
            data = client.prepared(build())
            client.begin()
            started = time.perf_counter()
            sending = pool.submit(lambda data=data: (client.finish(data).code, time.perf_counter()))
            while not sending.done():
                asked = time.perf_counter()
                with sender(protocol_of(site), site.port) as send:
                    send(message())
                waits.append(time.perf_counter() - asked)
            code, finished = sending.result()
            assert code in (250, 552), (name, code)
            times[name] = finished - started
    assert site.metric("filterd_judging_errors_total") == 0
    worst = max(times, key=times.get)
    return f"slowest: {worst}, {times[worst]:.2f} s; others waited {max(waits):.2f} s"


def listening(site, protocol):
    site.settings["listeners"] = [{"url": f"{protocol}://127.0.0.1:{site.port}"}]
    return site.serving()


def kills_and_a_full_disk(home, protocol):
    """An acknowledged message must be with the next hop, in the quarantine, or back with the client."""
    acknowledged, returned, refusals, over = set(), set(), [], threading.Event()

    def send(lane):
        for number in range(100_000):
            subject, body = f"{lane}-{number}", GTUBE if number % 4 == 0 else "Hello.\n"
            content = message(body + "filler\n" * (100_000 if number % 101 == 0 else 100), subject)
            with contextlib.suppress(OSError), connected(site) as client:
                client.begin()
                answer = client.finish(client.prepared(content))
                acknowledged.add(subject) if answer.code == 250 else refusals.append(answer.code)
                if answer.returned.endswith(content):
                    returned.add(subject)
            if over.is_set():
                return

    (disk := home / "state").mkdir(parents=True)
    subprocess.run(["mount", "-t", "tmpfs", "-o", "size=400m", "tmpfs", disk], check=True)
    with (
        Sink() as sink,
        listening(Site(home, sink, workers=2, actions={"divert": 50}), protocol) as site,
        ThreadPoolExecutor(6) as pool,
    ):
        lanes, chance = [pool.submit(send, lane) for lane in range(6)], random.Random(0)
        try:
            for step in range(20):
                time.sleep(1)
                os.kill(chance.choice(sorted(site.children())), signal.SIGKILL)
                if step == 5:
                    subprocess.run(["dd", "if=/dev/zero", f"of={disk}/filler", "bs=1M"], capture_output=True)
                if step == 14:
                    (disk / "filler").unlink()
        finally:
            over.set()
        for lane in lanes:
            lane.result()
        send_all(site, [message(GTUBE)])
    found = returned | {header(delivery.content[:2000], "Subject") for delivery in sink.received}
    found |= {held["subject"] for held in site.records("quarantine", "list")}
    subprocess.run(["umount", disk], check=True)
    permanent = sum(code >= 500 for code in refusals)
    deferred, lost = len(refusals) - permanent, len(acknowledged - found)
    return f"{len(acknowledged):,} acknowledged, {lost} of them lost; {deferred:,} deferred, {permanent} refused"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=CLIENTS, default=list(CLIENTS))
    parser.add_argument("--count", type=int, default=200_000, help="messages in the long run")
    arguments = parser.parse_args()
    isolate()
    resource.setrlimit(resource.RLIMIT_NOFILE, (4096, resource.getrlimit(resource.RLIMIT_NOFILE)[1]))
    trials = {
        "1,000 connections, 950 stalled before the content": stalled_clients,
        "Twenty 25 MB messages at once": large_messages,
        f"{len(_SLOW_MAIL)} messages built to be slow": slow_mail,
        f"{arguments.count:,} messages, each from a new domain": partial(long_run, count=arguments.count),
    }
    print(f"{describe_machine()}\n")
    rows = defaultdict(dict)
    for protocol in arguments.only:
        with tempfile.TemporaryDirectory() as scratch, discarding_hop() as hop:
            with listening(Site(scratch, next_hop=hop, workers="auto"), protocol) as site:
                for name, trial in trials.items():
                    rows[name][protocol] = trial(site)
            outcome = kills_and_a_full_disk(Path(scratch) / "full", protocol)
            rows["20 processes killed and the disk filled, under load"][protocol] = outcome
    print_table("Trial", rows)


if __name__ == "__main__":
    main()
