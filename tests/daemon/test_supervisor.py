import os
import signal
import socket
import threading
from pathlib import Path

import pytest

from tests.store.test_released import released
from tests.support.site import GTUBE, header
from tests.support.wire import Client, Sink, free_port, message, stuffed, wait_for


def is_running(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][0] != "Z"
    except OSError:
        return False


def test_dead_processes_are_replaced_and_the_counts_go_on(site):
    site.settings["workers"] = 2
    with site.serving():
        site.deliver(message())
        for pid in (killed := site.children()):
            os.kill(pid, signal.SIGKILL)
        wait_for(lambda: len(site.children() - killed) == 3)
        site.deliver(message())
        assert site.metric("filterd_messages_total") == 2


def test_workers_load_no_training_library(site):
    with site.serving():
        site.deliver(message())
        mapped = "".join(Path(f"/proc/{pid}/maps").read_text() for pid in site.children())
    assert "/numpy/" in mapped
    assert not any(f"/{name}/" in mapped for name in ("sklearn", "scipy", "pandas"))


def test_sigterm_lets_a_message_under_way_finish(site):
    with site.serving(), Client(site.port) as client:
        assert (client.envelope(), client.say("DATA")) == (250, 354)
        site.process.terminate()
        wait_for(lambda: site.request("/readyz")[0] == 503)
        client.write(stuffed(message()))
        assert client.reply() == 250
        assert site.process.wait(60) == 0
    assert len(site.sink.received) == 1


def test_workers_do_not_outlive_a_killed_supervisor(site):
    with site.serving():
        children = site.children()
        site.process.kill()
        assert wait_for(lambda: not any(map(is_running, children)))


def test_a_reload_changes_the_settings_without_dropping_sessions(site):
    with site.serving(), Client(site.port) as client, Sink() as other:
        site.reload(next_hop=other.url, actions={"subject_tag": "[SPAM]"})
        wait_for(lambda: client.send(message(GTUBE)) == 250 and other.received)
    assert header(other.received[0].content, "Subject") == "[SPAM] Tomorrow"
    assert f"to {other.url} in place of {site.sink.url}" in site.log


def test_a_reload_can_add_a_listener_and_workers(site):
    with site.serving():
        before, added = site.children(), free_port()
        site.reload(listeners=[*site.settings["listeners"], {"url": f"smtp://127.0.0.1:{added}"}], workers=2)
        wait_for(lambda: len(site.children()) == 3 and not site.children() & before)
        assert site.deliver(message()) and site.deliver(message(), port=added)


@pytest.mark.parametrize("fault", ["key", "rules", "port"])
def test_an_invalid_reload_keeps_the_old_settings(site, fault):
    with site.serving():
        taken = [{"url": site.sink.url.replace("smtp", "lmtp")}]
        faults = {
            "key": {"acions": {}},
            "rules": {"rules_dir": "none"},
            "port": {"listeners": taken, "next_hop": "maildir:Mail"},
        }
        site.reload(**faults[fault])
        wait_for(lambda: "keeping the old settings" in site.log)
        assert site.deliver(message())


@pytest.mark.parametrize("text", ["workers: " + "[" * 5000, ""], ids=["breaks the parser", "emptied"])
def test_a_ruined_file_keeps_the_old_settings(site, text):
    with site.serving():
        site.file("config.yaml", text)
        site.process.send_signal(signal.SIGHUP)
        wait_for(lambda: "keeping the old settings" in site.log)
        assert site.deliver(message())


def test_mail_flows_and_is_counted_when_the_state_folder_takes_no_metrics(site):
    site.file(f"state/metrics-{site.url.rpartition(':')[2]}", "in the way")
    with site.serving():
        site.deliver(message())
        assert site.metric("filterd_messages_total") == 1


def test_a_port_in_use_is_one_clear_line(site):
    with socket.create_server(("127.0.0.1", site.port)):
        done = site.attempt("serve")
    assert done.returncode == 1
    assert done.stderr.count("\n") == 1 and "Address already in use" in done.stderr


@pytest.mark.parametrize("upgrading", [False, True])
def test_systemd_is_told_when_it_is_ready_and_stopping(site, upgrading):
    if upgrading:
        site.file("state/filterd.sqlite", released("0002"))
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd:
        systemd.bind(f"\0filterd-test-{site.port}")
        systemd.settimeout(30)
        with site.serving(NOTIFY_SOCKET=f"@filterd-test-{site.port}"):
            assert not upgrading or systemd.recv(100).startswith(b"EXTEND_TIMEOUT_USEC=")
            assert systemd.recv(100) == b"READY=1"
        assert systemd.recv(100) == b"STOPPING=1"


def test_every_acknowledged_message_survives_killed_workers(site):
    site.settings |= {"workers": 2, "actions": {"divert": 50}}
    acknowledged, done = set(), threading.Event()

    def send(lane):
        for number in range(20_000):
            subject = f"{lane}-{number}"
            try:
                with Client(site.port) as client:
                    if client.send(message(GTUBE if number % 3 else "Hello.\n", subject)) == 250:
                        acknowledged.add(subject)
            except OSError:
                pass
            if done.is_set():
                return

    with site.serving():
        lanes = [threading.Thread(target=send, args=(lane,)) for lane in range(4)]
        for lane in lanes:
            lane.start()
        for _ in range(3):
            goal = len(acknowledged) + 30
            wait_for(lambda goal=goal: len(acknowledged) > goal)
            for pid in site.children():
                os.kill(pid, signal.SIGKILL)
        done.set()
        for lane in lanes:
            lane.join()
    arrived = {header(delivery.content, "Subject") for delivery in site.sink.received}
    assert acknowledged <= arrived | {held["subject"] for held in site.records("quarantine", "list")}
