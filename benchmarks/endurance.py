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
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

from benchmarks.harness import describe_machine, discarding_hop, isolate, load, memory_mb, print_table, smtp_sender
from benchmarks.interfaces import sized
from tests.support.mailbox import prose
from tests.support.site import GTUBE, Site, header
from tests.support.wire import Client, Sink, message, stuffed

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


def ordinary(site, count):
    messages = [message(prose(number)) for number in range(count)]
    return load(partial(smtp_sender, site.port), messages, [site.process.pid])


def stalled_clients(site):
    with contextlib.ExitStack() as stack:
        clients = [stack.enter_context(Client(site.port)) for _ in range(1000)]
        with ThreadPoolExecutor(1) as pool:
            # Ordinary mail is timed both while the others arrive and once they all stall.
            arriving = pool.submit(lambda: [client.envelope() for client in clients[:950]])
            p99 = ordinary(site, 2000)["p99 ms"]
            assert set(arriving.result()) == {250}
        p99 = max(p99, ordinary(site, 2000)["p99 ms"])
        finished = sum(client.data(message()) == 250 for client in clients[:950])
    return f"ordinary mail's p99 {p99:.1f} ms; {finished} of the 950 then delivered"


def large_messages(site):
    def send(_):
        with Client(site.port, timeout=120) as client:
            assert (client.envelope(), client.say("DATA")) == (250, 354)
            together.wait()
            client.write(data)
            return client.reply()

    data, together = stuffed(sized(_WORDS, 25_000_000, 0)), threading.Barrier(20)
    before = peak = memory_mb(site.process.pid)
    with ThreadPoolExecutor(20) as pool:
        sending = [pool.submit(send, number) for number in range(20)]
        while not all(each.done() for each in sending):
            peak = max(peak, memory_mb(site.process.pid))
    return f"{sum(each.result() == 250 for each in sending)} delivered, in {peak - before:.0f} MB more"


def long_run(site):
    readings = []
    for lap in range(10):
        domains = (f"d{lap}-{number}.example" for number in range(20_000))
        messages = [message(f"{prose(name, lines=4)}https://www.{name}/\n", sender=f"a@{name}") for name in domains]
        load(partial(smtp_sender, site.port), messages, [site.process.pid])
        readings.append(memory_mb(site.process.pid))
    return f"{readings[0]:.0f} MB after 20,000, {readings[4]:.0f} after 100,000, {readings[-1]:.0f} after 200,000"


def slow_mail(site):
    times, waits = {}, []
    with Client(site.port) as client, smtp_sender(site.port, reconnect=True) as other, ThreadPoolExecutor(1) as pool:
        for name, build in _SLOW_MAIL.items():
            data = stuffed(build())
            assert (client.envelope(), client.say("DATA")) == (250, 354)
            started = time.perf_counter()
            sending = pool.submit(lambda data=data: (client.write(data), client.reply(), time.perf_counter()))
            while not sending.done():
                asked = time.perf_counter()
                other(message())
                waits.append(time.perf_counter() - asked)
            _, code, finished = sending.result()
            assert code in (250, 552), client.text
            times[name] = finished - started
    assert site.metric("filterd_judging_errors_total") == 0
    worst = max(times, key=times.get)
    return f"slowest of {len(times)}: {worst}, {times[worst]:.2f} s; other mail waited at most {max(waits):.2f} s"


def kills_and_a_full_disk(home):
    acknowledged, refusals, over = set(), [], threading.Event()

    def send(lane):
        for number in range(100_000):
            subject, body = f"{lane}-{number}", GTUBE if number % 4 == 0 else "Hello.\n"
            with contextlib.suppress(OSError), Client(site.port) as client:
                code = client.send(message(body + "filler\n" * (100_000 if number % 101 == 0 else 100), subject))
                acknowledged.add(subject) if code == 250 else refusals.append(code)
            if over.is_set():
                return

    (disk := home / "state").mkdir(parents=True)
    subprocess.run(["mount", "-t", "tmpfs", "-o", "size=400m", "tmpfs", disk], check=True)
    with (
        Sink() as sink,
        Site(home, sink, workers=2, actions={"divert": 50}).serving() as site,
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
        assert site.deliver(message(GTUBE)) is None
    found = {header(delivery.content[:2000], "Subject") for delivery in sink.received}
    found |= {held["subject"] for held in site.records("quarantine", "list")}
    subprocess.run(["umount", disk], check=True)
    permanent = sum(code >= 500 for code in refusals)
    deferred, lost = len(refusals) - permanent, len(acknowledged - found)
    return f"{len(acknowledged):,} acknowledged, {lost} of them lost; {deferred:,} deferred, {permanent} refused"


def main():
    argparse.ArgumentParser(description=__doc__).parse_args()
    isolate()
    resource.setrlimit(resource.RLIMIT_NOFILE, (4096, resource.getrlimit(resource.RLIMIT_NOFILE)[1]))
    trials = {
        "1,000 connections, 950 stalled after RCPT": stalled_clients,
        "Twenty 25 MB messages at once": large_messages,
        "Messages built to be slow": slow_mail,
        "200,000 messages, each from a new domain": long_run,
    }
    print(f"{describe_machine()}\n")
    with tempfile.TemporaryDirectory() as scratch, discarding_hop() as hop:
        with Site(scratch, next_hop=hop, workers="auto").serving() as site:
            results = {name: trial(site) for name, trial in trials.items()}
        results["20 processes killed and the disk filled, under load"] = kills_and_a_full_disk(Path(scratch) / "full")
    print_table("Trial", {name: {"Result": result} for name, result in results.items()})


if __name__ == "__main__":
    main()
