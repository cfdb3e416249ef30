"""What the benchmarks share: isolation, a discarding next hop, load, and measuring a process tree."""

import contextlib
import os
import platform
import socket
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import psutil

from filterd.sources import read_source
from tests.support.wire import Client, free_port, wait_for


def isolate():
    """Start over in namespaces of our own, where loopback is the only network."""
    if os.geteuid() != 0:
        sys.exit("run this as root: it makes a network namespace")
    if not os.environ.pop("FILTERD_BENCHMARK_UNSHARED", ""):
        os.environ["FILTERD_BENCHMARK_UNSHARED"] = "1"
        os.execvp("unshare", ["unshare", "--net", "--mount", *sys.orig_argv])
    subprocess.run(["ip", "link", "set", "lo", "up"], check=True)


def describe_machine():
    model = next((line for line in Path("/proc/cpuinfo").read_text().splitlines() if "model name" in line), "")
    return (
        f"{os.cpu_count()} cores, {model.partition(': ')[2] or platform.machine()}, Python {platform.python_version()}"
    )


def labelled(*sources):
    return [item for source in sources for item in read_source(source) if item.spam is not None]


def on_the_wire(data):
    return b"".join(line + b"\r\n" for line in data.splitlines())


@contextlib.contextmanager
def server(command, port):
    def accepts():
        assert process.poll() is None, f"{command[0]} ended with status {process.returncode}"
        with contextlib.suppress(OSError), socket.create_connection(("127.0.0.1", port)):
            return True

    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        try:
            wait_for(accepts, 120)
            yield process
        finally:
            process.terminate()
            with contextlib.suppress(subprocess.TimeoutExpired):
                process.wait(20)
            process.kill()  # Rspamd does not always end when asked


@contextlib.contextmanager
def discarding_hop(protocol="smtp"):
    """Postfix's smtp-sink. Yields its URL."""
    port, options = free_port(), ["-L"] if protocol == "lmtp" else []
    with server(["smtp-sink", *options, "-u", "nobody", f"127.0.0.1:{port}", "1024"], port):
        yield f"{protocol}://127.0.0.1:{port}"


@contextlib.contextmanager
def smtp_sender(port, hello="EHLO", reconnect=False):
    """Yields a function that sends one message, which must be accepted."""

    def send(content):
        with Client(port, hello, timeout=120) if reconnect else contextlib.nullcontext(kept) as client:
            assert client.send(content) == 250, client.text

    with contextlib.nullcontext() if reconnect else Client(port, hello, timeout=120) as kept:
        yield send


def _tree(pids):
    return [each for pid in pids for each in (psutil.Process(pid), *psutil.Process(pid).children(recursive=True))]


def cpu_seconds(*pids):
    return sum(sum(process.cpu_times()[:4]) for process in _tree(pids))


def memory_mb(*pids):
    """Proportional set size: pages that processes share count once."""
    return sum(process.memory_full_info().pss for process in _tree(pids)) / 2**20


def load(connect, messages, pids, clients=4):
    """Send the messages over `clients` lanes, each of which waits for its reply. `connect()` yields a sender."""

    def lane(first):
        latencies = []
        with connect() as send:
            for content in messages[first::clients]:
                started = time.perf_counter()
                send(content)
                latencies.append(time.perf_counter() - started)
        return latencies

    cpu, started = cpu_seconds(*pids), time.perf_counter()
    with ThreadPoolExecutor(clients) as pool:
        latencies = np.concatenate(list(pool.map(lane, range(clients))))
    elapsed = time.perf_counter() - started
    time.sleep(1)  # so that writes made after the reply are counted
    return {
        "CPU ms": 1000 * (cpu_seconds(*pids) - cpu) / len(messages),
        "Messages/s": len(messages) / elapsed,
        "p50 ms": 1000 * np.percentile(latencies, 50),
        "p99 ms": 1000 * np.percentile(latencies, 99),
    }


def print_table(corner, rows):
    """Markdown, from {row name: {column: figure}}."""
    columns = list(dict.fromkeys(column for row in rows.values() for column in row))
    lines = [[corner, *columns], ["---", *["---:"] * len(columns)]]
    lines += [[name, *(figure(row.get(column, "")) for column in columns)] for name, row in rows.items()]
    print(*(f"| {' | '.join(line)} |" for line in lines), "", sep="\n", flush=True)


def figure(value):
    if isinstance(value, str):
        return value
    return f"{value:,.0f}" if value >= 100 or isinstance(value, int) else f"{value:.3g}"
