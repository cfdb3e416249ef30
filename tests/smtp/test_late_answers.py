"""A next hop that has the whole message, and answers after the client was told to try again."""

import asyncio
import threading
import time

import pytest

from filterd.delivery import connection, partial
from filterd.delivery.connection import ClientConnection
from filterd.delivery.next_hops import send
from tests.support.proxy import decided
from tests.support.wire import EXTENSIONS, HANG_UP, message, stuffed, wait_for

ANN, BOB = "ann@example.org", "bob@example.org"


class SlowAnswer:
    """Holds back the sink's answer to the first message. Time is up exactly then, however slow the machine."""

    def __init__(self):
        self.reached, self._given, self._reply = threading.Event(), threading.Event(), None

    def __call__(self):
        if self.reached.is_set():
            return None
        self.reached.set()
        self._given.wait(60)
        return self._reply

    def give(self, reply=None):
        self._reply = reply
        self._given.set()


@pytest.fixture
def slow(monkeypatch):
    slow, committed = SlowAnswer(), []

    def ask(self, *arguments, ask=ClientConnection.ask, commits=False):
        if commits and not committed:
            committed.append(self)
            self.deadline = 0
        return ask(self, *arguments, commits=commits)

    monkeypatch.setattr(ClientConnection, "ask", ask)
    yield slow
    slow.give()


def settled(proxy):
    wait_for(lambda: not proxy.state.late_answers)


@pytest.mark.parametrize("scheme", ["smtp", "lmtp"])
@pytest.mark.parametrize("extensions", [EXTENSIONS, ["CHUNKING"]], ids=["DATA", "BDAT"])
def test_the_retry_waits_for_the_answer_and_brings_no_second_copy(start, start_sink, slow, scheme, extensions):
    sink = start_sink(extensions=extensions)
    proxy, sink.script[b"."] = start(scheme=scheme, next_hop=sink.url, limits={"next_hop_connections": 1}), slow
    client = proxy.connect()
    assert [client.send(message()) for _ in range(2)] == [451, 451]
    assert slow.reached.wait(30)
    assert client.send(message(subject="Other mail flows")) == 250
    slow.give()
    settled(proxy)
    assert client.send(message(headers="Received: again\n")) == 250
    assert (len(sink.received), proxy.partial) == (2, {})


@pytest.mark.parametrize("answer", [b"452 4.3.1 No space", HANG_UP])
def test_after_a_late_failure_the_retry_is_delivered(proxy, client, sink, slow, answer):
    sink.script[b"."] = slow
    assert client.send(message()) == 451
    slow.give(answer)
    settled(proxy)
    assert (client.send(message()), len(sink.received)) == (250, 1)


def test_a_late_answer_is_recorded_under_the_id_that_was_deferred(proxy, client, sink, slow):
    sink.script[b"."], proxy.state.record = slow, (events := []).append
    assert client.send(message()) == 451
    slow.give()
    settled(proxy)
    assert [(each.id in client.text, each.recipients, each.reply.code) for each in events] == [(True, [BOB], 250)]


def test_an_answer_that_never_comes_is_given_up(proxy, client, sink, slow, monkeypatch):
    monkeypatch.setattr(connection, "LATE_ANSWER_SECONDS", 0)
    sink.script[b"."] = slow
    assert client.send(message()) == 451
    assert slow.reached.wait(30)
    settled(proxy)
    assert (client.send(message()), len(sink.received)) == (250, 1)


@pytest.mark.parametrize("clock", [partial.LATE_ANSWER_SECONDS + 60, -1e8], ids=["later", "set back"])
def test_a_worker_that_died_waiting_does_not_defer_the_retry_for_good(start, sink, slow, monkeypatch, clock):
    first, second, sink.script[b"."] = start(), start(), slow
    assert first.connect().send(message()) == 451
    assert slow.reached.wait(30)
    second.partial.update(first.partial)
    assert second.connect().send(message()) == 451
    monkeypatch.setattr(time, "time", lambda now=time.time() + clock: now)  # noqa: B008
    assert second.connect().send(message()) == 250


def test_each_of_an_lmtp_next_hops_late_answers_counts(start, start_sink, slow):
    sink = start_sink(lmtp=True)
    proxy, sink.script = start(next_hop=sink.url), {b".ann": slow, b".bob": b"452 4.2.2 Over quota"}
    client = proxy.connect()
    assert client.send(message(), recipients=[ANN, BOB]) == 451
    slow.give()
    settled(proxy)
    sink.script.clear()
    assert client.send(message(), recipients=[ANN, BOB]) == 250
    assert [delivery.recipients for delivery in sink.received] == [[ANN], [BOB]]


def test_a_late_answer_to_diverted_mail_counts_for_all_its_recipients(proxy, client, sink, slow):
    proxy.handler, sink.script[b"."] = lambda mail: decided(mail, 9, divert=9, divert_to="junk@example.org"), slow
    assert client.send(message(), recipients=[ANN, BOB]) == 451
    slow.give()
    settled(proxy)
    assert (client.send(message(), recipients=[ANN, BOB]), len(sink.received)) == (250, 1)


def test_a_client_that_gave_up_before_the_answer_brings_no_second_copy(proxy, client, sink):
    sink.script[b"."] = answer = SlowAnswer()
    assert (client.envelope(), client.say("DATA")) == (250, 354)
    client.write(stuffed(message()))
    assert answer.reached.wait(30)
    (session,) = proxy.state.sessions
    client.close()
    wait_for(lambda: not session.client_waits())
    answer.give()
    wait_for(lambda: proxy.partial)
    assert (proxy.connect().send(message()), len(sink.received)) == (250, 1)


@pytest.mark.parametrize(("drain_time", "holders"), [("30s", [{BOB}]), ("10ms", [])])
def test_a_stop_waits_for_the_answer_until_the_drain_time_is_over(start, sink, slow, drain_time, holders):
    proxy, sink.script[b"."] = start(limits={"drain_time": drain_time}), slow
    with proxy.connect() as client:
        assert client.send(message()) == 451
    drained = proxy.drain()
    if holders:
        wait_for(lambda: proxy.state.draining and not proxy.state.sessions)
        slow.give()
    drained.result(30)
    assert list(proxy.partial.values()) == holders


def test_a_release_waits_for_the_late_answer(proxy, sink, slow, monkeypatch):
    def time_out(self, time_out=ClientConnection.time_out):
        time_out(self)
        slow.give()

    monkeypatch.setattr(ClientConnection, "time_out", time_out)
    sink.script[b"."] = slow
    replies = asyncio.run(send(proxy.config, None, b"MAIL FROM:<>\r\nRCPT TO:<bob@example.org>\r\n", b"", message()))
    assert (replies[BOB].code, len(sink.received)) == (250, 1)
